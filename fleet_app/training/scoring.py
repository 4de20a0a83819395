"""How well the int8 file agrees with the rules, on drives that it never trained on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from edge_app.core import features
from edge_app.core.labels import Classifier
from edge_app.core.outputs import Row
from edge_app.core.settings import Rules
from fleet_app.training.corpus import LabelledDrive, segments
from fleet_app.training.credits import SYNTHETIC
from fleet_app.training.examples import Floats, as_windows

FLAGS = ("speeding", "tailgating", "harsh_accel", "harsh_brake", "harsh_steering")
OTHER_LENGTHS_S = (1, 5, 10)

Labelled: TypeAlias = list[tuple[list[Row], bool]]


def score(
    drives: Sequence[LabelledDrive],
    rules: Rules,
    int8: Classifier,
    unquantised: Callable[[Floats], Floats],
) -> dict[str, Any]:
    tested = [drive for drive in drives if drive.split == "test"]
    agreement = [
        {"drives": name, **_agreement(labelled, int8, unquantised)}
        for name, versions in _test_sets(drives)
        if (labelled := _cut(versions, rules.segment_s))
    ]
    every_version = [rows for drive in tested for rows in (drive.as_recorded, *drive.varied)]
    by_length = [
        {"segment_s": length_s, **_agreement(_cut(every_version, length_s), int8, unquantised)}
        for length_s in sorted({*OTHER_LENGTHS_S, rules.segment_s})
    ]
    by_case = [
        {"case": name, "segments": len(labelled), "int8_accuracy": _share(_right(labelled, int8))}
        for name, labelled in _cases(_cut(every_version, rules.segment_s), rules)
        if labelled
    ]
    return {
        "segment_s": rules.segment_s,
        "agreement": agreement,
        "by_length": by_length,
        "by_case": by_case,
    }


def _test_sets(drives: Sequence[LabelledDrive]) -> Iterator[tuple[str, list[list[Row]]]]:
    sets: dict[str, list[LabelledDrive]] = {"test groups": []}
    for drive in drives:
        dataset = drive.origin.dataset
        if drive.split == "evaluation_only":
            sets.setdefault(dataset, []).append(drive)
        elif drive.split == "test":
            sets.setdefault(SYNTHETIC if dataset == SYNTHETIC else "test groups", []).append(drive)
    for name, members in sets.items():
        if name != SYNTHETIC:
            yield f"{name}, as recorded", [drive.as_recorded for drive in members]
        yield f"{name}, varied", [drive.varied[0] for drive in members]


def _cut(versions: Iterable[list[Row]], length_s: int) -> Labelled:
    return [segment for rows in versions for segment in segments(rows, repeat(length_s))]


def _cases(labelled: Labelled, rules: Rules) -> Iterator[tuple[str, Labelled]]:
    """Overall accuracy would hide a rare rule that the model ignores."""
    aggressive: Labelled = [(rows, label) for rows, label in labelled if label]
    safe: Labelled = [(rows, label) for rows, label in labelled if not label]
    for flag in FLAGS:
        yield f"aggressive by {flag} alone", [s for s in aggressive if _raised(s[0]) == {flag}]
    empty = [s for s in safe if all(row.gap_valid and row.gap_m is None for row in s[0])]
    yield "safe on an empty road", empty
    yield "safe in a queue", [s for s in safe if all(_queueing(row, rules) for row in s[0])]


def _raised(rows: list[Row]) -> set[str]:
    return {flag for flag in FLAGS for row in rows if getattr(row, flag)}


def _queueing(row: Row, rules: Rules) -> bool:
    return row.gap_m is not None and row.speed_kmh is not None and row.speed_kmh < rules.crawl_kmh


def _agreement(
    labelled: Labelled, int8: Classifier, unquantised: Callable[[Floats], Floats]
) -> dict[str, Any]:
    truth = np.array([label for _, label in labelled])
    right = np.array(_right(labelled, int8))
    by_float = unquantised(as_windows([features.window(rows) for rows, _ in labelled])) >= 0.5
    found, errors = int((right & truth).sum()), int((~right).sum())
    return {
        "segments": len(labelled),
        "aggressive_share": _share(truth),
        "majority_accuracy": max(_share(truth), _share(~truth)),
        "float_accuracy": _share(by_float == truth),
        "int8_accuracy": _share(right),
        "int8_f1": round(2 * found / (2 * found + errors), 4) if found or errors else None,
    }


def _right(labelled: Labelled, classify: Classifier) -> list[bool]:
    return [(classify(rows) >= 0.5) == label for rows, label in labelled]


def _share(flags: Any) -> float:
    return round(float(np.mean(flags)), 4)
