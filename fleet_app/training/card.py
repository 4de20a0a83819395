"""The manifest in words: the model card, and the summary that `safegap train` prints."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from edge_app.model import MANIFEST_FILE, MODEL_FILE
from fleet_app.training.credits import CREDITS, SYNTHETIC

CARD_FILE = "MODEL_CARD.md"
# Each table's columns: the heading, the figure's key in the manifest, and its format.
SEGMENTS, ACCURACY, F1 = (
    ("Segments", "segments", ","),
    ("int8", "int8_accuracy", ".2%"),
    ("F1", "int8_f1", ".4f"),
)
SCORES = (SEGMENTS, ("Aggressive", "aggressive_share", ".2%"), ACCURACY, F1)
TABLES = {
    "agreement": (("Drives", "drives", ""), *SCORES, ("Float", "float_accuracy", ".2%")),
    "forecast": (
        ("Drives", "drives", ""),
        ("Seconds", "seconds", ","),
        ("No change", "no_change_mae_s", ".4f"),
        ("Constant speed", "constant_speed_mae_s", ".4f"),
        ("Hindsight", "best_window_mae_s", ".4f"),
        ("int8", "mae_s", ".4f"),
        ("Gain", "gain", ".1%"),
    ),
    "drop_outs": (
        ("Where", "case", ""),
        ("Answered", "answered_share", ".1%"),
        *(SEGMENTS, ACCURACY, F1),
        ("Held rules", "held_rules_accuracy", ".2%"),
        ("Their F1", "held_rules_f1", ".4f"),
    ),
    "by_case": (("The rules say", "case", ""), SEGMENTS, ACCURACY),
    "by_length": (("`segment_s`", "segment_s", ""), *SCORES),
}
ENTRIES = (
    ("Drives", "drives", ""),
    ("Entries", "entries", ","),
    ("Forecast", "entries_forecast", ","),
    ("Forecast rightly", "entries_forecast_rightly", ","),
)

CARD = """\
# Model card: the segment and headway CNN

`{model_file}` gives the probability that a segment of 1 to 10 s of driving is aggressive, and
the headway 2 s from now. It has {parameters:,} parameters in {size_bytes:,} bytes, int8 throughout.
`safegap train --seed {seed}` wrote it, `{manifest_file}` and this card.

SHA-256: `{sha256}`

## Limits

- **Its segment labels are the rules' own, so agreement with them proves little.** It shows that the
  model copies the rules, not that it recognises dangerous driving. The inputs are scaled around the
  default thresholds, which makes the copying easier still.
- The forecast cannot foresee a cut-in, or a brake that has not begun. It never sounds an alert.
  It expects drivers to brake, so on a steady, fast approach the unit caps it by extrapolation.
- As with the rules' label, a segment with speed but no gap counts as safe unless something else is
  wrong. The lights show blind then; the probability does not.
- It has seen only recorded and synthetic data, and no forecast was scored on a lidar. Nothing here
  was measured on a Raspberry Pi or in a car.
- Speed limits in training are random, and harsh acceleration and braking are mostly synthetic.
- The probability is not calibrated. Read 0.5 or more as aggressive.
- It holds for the thresholds below. The unit says so when its config has others; retrain with
  `--config`. The speed limit is an input, and needs no retraining.

{thresholds}

## Input

Two branches, with no weights in common. Masks say which signals are known, the manifest gives their
scaling, and the rules' flags are never inputs.

- **Segment** (convolutions over a step a second): {segment_signals}.
- **Following** (dense layers): the gap's rate and our change of speed at {taps} moments in the last
  {history_s:g} s, and {following_signals}.

## Data

{data}

{credits}

A group (a driver, day or run) lies wholly in one split. Each branch stops early on the validation
groups. Drives go through the unit's engine as recorded, and again with other speed limits, sensors,
drop-outs, speeds, spacings and range-sensor faults. {corrections}

## Figures

All are from groups that played no part in training or early stopping. The first two tables come
from the files that `safegap replay` writes with this int8 file.

### Segments of {segment_s} s

Agreement with the rules. F1 is that of the aggressive class; "Float" is before conversion.

{agreement}

### Headway in 2 s

Mean absolute error in seconds on ordinary drives, above 15 km/h, with the headway under 4 s now and
under 6 s then. "Constant speed" takes the gap's rate over the window that was best on the training
drives, and "Hindsight" over the one that is best on the drives scored. "Gain" is over the better of
"No change" and "Constant speed".

{forecast}

Of those seconds, the ones at 2.0 s of headway or more, and whether it was under 2.0 s two seconds
later. "No change" foresees no entry.

{entries}

### Missing and added sensors

The same drives, with sensors silenced at random for 1 to 4 s at a time, against the labels of the
undamaged drive. "Held rules" repeats the rules' last answer where they have none.

{drop_outs}

{gyro}

### Each rule and length

The test groups, synthetic ones included, with random speed limits and sensors.

{by_case}

{by_length}
"""


def model_card(manifest: dict[str, Any]) -> str:
    figures, data, features = manifest["figures"], manifest["data"], manifest["features"]
    taps_s = features["following"]["taps_s"]
    return CARD.format(
        model_file=MODEL_FILE,
        manifest_file=MANIFEST_FILE,
        parameters=manifest["training"]["parameters"],
        size_bytes=manifest["size_bytes"],
        seed=manifest["seed"],
        sha256=manifest["sha256"],
        thresholds=_table(("`[rules]` key", "Trained for"), manifest["thresholds"].items()),
        segment_signals=_names(features["segment"]["signals"]),
        following_signals=_names(features["following"]["signals"]),
        taps=len(taps_s),
        history_s=taps_s[-1],
        data=_table(
            ("Dataset", "Split", "Groups", "Drives", "Hours"),
            (
                (p["dataset"], p["split"].replace("_", " "), p["groups"], p["drives"], p["hours"])
                for p in data
            ),
        ),
        credits=_credits(dict.fromkeys(part["dataset"] for part in data)),
        corrections=_corrections(figures),
        segment_s=figures["segment_s"],
        entries=_scores(figures["forecast"], ENTRIES),
        gyro=_gyro(figures["added_gyro"]),
        **{name: _scores(figures[name], columns) for name, columns in TABLES.items()},
    )


def summary(manifest: dict[str, Any], out: Path) -> str:
    figures = manifest["figures"]
    return (
        f"Agreement with the rules on {figures['segment_s']} s segments never trained on:\n\n"
        f"{_scores(figures['agreement'], TABLES['agreement'])}\n\n"
        f"Mean error of the headway forecast, in seconds:\n\n"
        f"{_scores(figures['forecast'], TABLES['forecast'])}\n\n"
        f"{_corrections(figures)}\n"
        f"Wrote {MODEL_FILE} ({manifest['size_bytes']:,} bytes), {MANIFEST_FILE} and {CARD_FILE} "
        f"to {out}.\nTo use the model, set model.dir in the config to that folder."
    )


def _names(signals: Iterable[dict[str, Any]]) -> str:
    return ", ".join(f"`{signal['name']}`" for signal in signals)


def _corrections(figures: dict[str, Any]) -> str:
    if not (learnt := figures["corrections"]):
        return "No label was corrected."
    return "Of {seconds:,} corrected seconds, the model follows {followed_share:.1%}.".format(
        **learnt
    )


def _gyro(shift: dict[str, Any] | None) -> str:
    if not shift:
        return "No held-out drive lacked a gyro, so the effect of adding one was not measured."
    return (
        "Adding a quiet gyro to the drives without one moves the probability by {mean_shift:+.4f} "
        "on average,\nand changes the class of {class_changed_share:.2%} of {segments:,} segments."
    ).format(**shift)


def _credits(datasets: Iterable[str]) -> str:
    known = CREDITS | {SYNTHETIC: "Generated by SafeGap, to cover both sides of every threshold."}
    unknown = "No credit or licence is on record; add them before you share this model."
    text = "\n".join(f"- **{name}**: {known.get(name, unknown)}" for name in datasets)
    if "(reported)" in text:
        text += (
            "\n\nThe recordings are extracts converted to drive CSVs, with speed in whole km/h. "
            "Their copies state\nno licence; a reported one is what other public repositories "
            "quote for the original."
        )
    return text


def _scores(rows: Sequence[dict[str, Any]], columns: Sequence[tuple[str, str, str]]) -> str:
    if not rows:
        return "Not measured: no recorded drive that was held out shows this."
    return _table(
        [heading for heading, _, _ in columns],
        (
            [
                "undefined" if row[key] is None else format(row[key], spec)
                for _, key, spec in columns
            ]
            for row in rows
        ),
    )


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown, padded so that it also reads well in a terminal."""
    lines = [[str(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
