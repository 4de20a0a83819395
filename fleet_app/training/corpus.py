"""Runs drives through the engine, as recorded and varied, and keeps what the CNN would be shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge_app.core.engine import run_drive
from edge_app.core.observer import Prediction, Window
from edge_app.core.outputs import Row
from edge_app.core.samples import Sample, Start
from edge_app.core.settings import Rules, Settings
from edge_app.drives.files import read_drive
from edge_app.drives.search import describe
from edge_app.errors import SafeGapError
from fleet_app.progress import track
from fleet_app.training import traffic, variation
from fleet_app.training.credits import NEAR_CRASHES, SYNTHETIC
from fleet_app.training.splits import Origin, Split, assign_splits, find_origins
from fleet_app.training.synthetic import synthetic_drive

SYNTHETIC_DRIVES = 160
# Each dataset gives the same time of reimagined following, so that the longest does not rule.
REIMAGINED_HOURS: dict[Split, float] = {"train": 10.0, "validation": 1.5}
MOST_COPIES = 4
SHIFTED_HOURS = 20.0


class Run(NamedTuple):
    """One pass through the engine. Each list has an item for each second."""

    rows: list[Row]
    windows: list[Window]
    labels: list[bool | None]


@dataclass
class LabelledDrive:
    origin: Origin
    split: Split
    path: Path | None
    as_recorded: Run
    refitted: Run
    damaged: Run  # `refitted` with drop-outs, and still with its labels.
    trace: traffic.Trace
    corrected: dict[int, bool] = field(default_factory=dict)  # By the row's place.


def run(start: Start, samples: Iterable[Sample], rules: Rules) -> Run:
    windows = []

    def keep(window: Window) -> Prediction:
        windows.append(window)
        return Prediction(0.0)

    outputs = run_drive(start, samples, Settings(without_fallback_limit(rules)), keep)
    rows = [output for output in outputs if type(output) is Row]
    return Run(rows, windows, [row.aggressive for row in rows])


def without_fallback_limit(rules: Rules) -> Rules:
    """One unit's fallback limit says nothing about the roads these drives were on."""
    return replace(rules, speed_limit_kmh=None)


def label_recorded(
    paths: Sequence[Path], rules: Rules, seed: int, leave_out: Callable[[str], None]
) -> list[LabelledDrive]:
    """`leave_out` hears of each file that cannot be read."""
    # Sorted, so that the model does not depend on where the files are or the order they are named.
    listed = sorted(zip(find_origins(paths), (path.name for path in paths), paths, strict=True))
    splits = assign_splits(origin for origin, _, _ in listed)
    drives = []
    for origin, name, path in track(listed, "Reading drives"):
        try:
            drive = read_drive(path)
            samples = list(drive.samples)
        except SafeGapError as error:
            leave_out(str(error))
        except OSError as error:
            leave_out(describe(error, path))
        else:
            runs = _runs(drive.start, samples, rules, Random(f"{seed} {origin.group} {name}"))
            trace = traffic.trace_of(samples, drive.start.t_ns)
            drives.append(LabelledDrive(origin, splits[origin], path, *runs, trace))
    return drives


def label_synthetic(rules: Rules, seed: int) -> list[LabelledDrive]:
    origins = [Origin(SYNTHETIC, f"{SYNTHETIC}-{n}") for n in range(SYNTHETIC_DRIVES)]
    splits = assign_splits(origins)
    drives = []
    for origin in track(origins, "Making synthetic drives"):
        rng = Random(f"{seed} {origin.group}")
        runs = _runs(Start(0), list(synthetic_drive(rules, rng)), rules, rng)
        trace = traffic.simulated_following(rng)
        drives.append(LabelledDrive(origin, splits[origin], None, *runs, trace))
    return drives


def reimagined_runs(drives: Sequence[LabelledDrive], split: Split, seed: int) -> list[Run]:
    rng = np.random.default_rng([seed, *split.encode()])
    chosen = []
    for dataset, traces in _traces(drives, split).items():
        lengths_s = np.array([len(trace.gap_m) / traffic.RATE_HZ for trace in traces])
        copies = 1 if dataset == SYNTHETIC else MOST_COPIES
        wanted_s = min(REIMAGINED_HOURS[split] * 3600, copies * lengths_s.sum())
        while wanted_s > 0:
            place = rng.choice(len(traces), p=lengths_s / lengths_s.sum())
            chosen.append(traces[place])
            wanted_s -= min(lengths_s[place], traffic.PIECE_S)
    pieces = track(chosen, f"Reimagining pieces of the {split} drives")
    return [run(Start(0), traffic.reimagined(trace, rng), Rules()) for trace in pieces]


def shifted_runs(drives: Sequence[LabelledDrive], split: Split) -> list[Run]:
    """The engine looks once a second, so one pass shows a tenth of a recording's moments."""
    passes = []
    for dataset, traces in _traces(drives, split).items():
        if dataset != SYNTHETIC and dataset.lower() not in NEAR_CRASHES:
            hours = sum(len(trace.gap_m) for trace in traces) / traffic.RATE_HZ / 3600
            count = min(traffic.RATE_HZ, round(SHIFTED_HOURS / hours))
            passes += [
                (trace, n * traffic.RATE_HZ // count) for trace in traces for n in range(1, count)
            ]
    shifted = track(passes, f"Shifting the {split} drives")
    return [run(Start(0), traffic.begun_later(*each), Rules()) for each in shifted]


def _traces(drives: Sequence[LabelledDrive], split: Split) -> dict[str, list[traffic.Trace]]:
    datasets: defaultdict[str, list[traffic.Trace]] = defaultdict(list)
    for drive in drives:
        if drive.split == split and np.isfinite(drive.trace.gap_m).any():
            datasets[drive.origin.dataset].append(drive.trace)
    return datasets


def _runs(start: Start, samples: list[Sample], rules: Rules, rng: Random) -> tuple[Run, Run, Run]:
    other = list(variation.refitted(variation.at_whole_seconds(samples, start.t_ns), rng))
    refitted = run(start, other, rules)
    damaged = run(start, variation.with_drop_outs(other, rng), rules)
    return run(start, samples, rules), refitted, damaged._replace(labels=refitted.labels)
