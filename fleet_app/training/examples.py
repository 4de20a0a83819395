"""Turns one split's runs into the arrays that the network learns from."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from random import Random
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.core import features, following
from edge_app.core.alerts.kinematics import FORECAST_S
from edge_app.core.observer import FORECAST_WITHIN_S
from edge_app.core.rules import is_segment_aggressive
from edge_app.core.units import KMH_PER_MPS
from fleet_app.training.corpus import LabelledDrive, Run, reimagined_runs, shifted_runs
from fleet_app.training.splits import Split

# Every length that rules.segment_s allows, with more of the short ones, which units mostly use.
LENGTHS_S = (1, 2, 2, 2, 2, *range(1, features.WINDOW_STEPS + 1))
CUTS = 2  # Each run is cut this many ways.
# Corrections are few, and the rules' look-alike labels outvote them unless they are repeated.
CORRECTED_SHARE = 0.1

Floats: TypeAlias = NDArray[np.float32]
Int8s: TypeAlias = NDArray[np.int8]


class Examples(NamedTuple):
    windows: Int8s
    targets: Floats


def segment_examples(drives: Sequence[LabelledDrive], split: Split, seed: int) -> Examples:
    rng = Random(f"{seed} {split}")
    labelled = []
    for drive in drives:
        if drive.split != split:
            continue
        for run in (drive.as_recorded, drive.refitted, drive.damaged) * CUTS:
            for span in cut(run, (rng.choice(LENGTHS_S) for _ in count())):
                label = is_segment_aggressive(run.labels[span.start : span.stop])
                if label is not None and drive.corrected.keys().isdisjoint(span):
                    labelled.append((window_of(run, span), label))
    # In validation too, or early stopping would keep an epoch that has not yet learnt them.
    if corrected := [each for drive in drives for each in corrected_segments(drive, LENGTHS_S)]:
        repeats = max(1, round(CORRECTED_SHARE * len(labelled) / len(corrected)))
        labelled += corrected * repeats
    labels = np.array([label for _, label in labelled], np.float32).reshape(-1, 1)
    return Examples(as_segments(window for window, _ in labelled), labels)


def corrected_segments(
    drive: LabelledDrive, lengths_s: Iterable[int]
) -> Iterator[tuple[bytes, bool]]:
    """Every segment that lies wholly in corrected time, and so owes nothing to the rules."""
    for length_s in lengths_s:
        for first in drive.corrected:
            span = range(first, first + length_s)
            if all(place in drive.corrected for place in span):
                label = is_segment_aggressive(drive.corrected[place] for place in span)
                yield window_of(drive.as_recorded, span), bool(label)


def forecast_examples(drives: Sequence[LabelledDrive], split: Split, seed: int) -> Examples:
    recorded = [drive.as_recorded for drive in drives if drive.split == split and drive.path]
    shifted = shifted_runs(drives, split) if split == "train" else []
    return forecasts_of([*recorded, *shifted, *reimagined_runs(drives, split, seed)])


def forecasts_of(runs: Iterable[Run]) -> Examples:
    """The targets are the guessed gap and our speed, then the true headway and speed."""
    windows, targets = [], []
    for run in runs:
        for window, now, then in zip(
            run.windows, run.rows, run.rows[round(FORECAST_S) :], strict=False
        ):
            if window.guessed_gap_m is None or not (now.speed_kmh and then.speed_kmh):
                continue
            if then.headway_s is not None and then.headway_s < FORECAST_WITHIN_S:
                now_mps, then_mps = now.speed_kmh / KMH_PER_MPS, then.speed_kmh / KMH_PER_MPS
                windows.append(window.following)
                targets.append((window.guessed_gap_m, now_mps, then.headway_s, then_mps))
    values = np.frombuffer(b"".join(windows), np.int8).reshape(-1, following.VALUES)
    return Examples(values, np.array(targets, np.float32).reshape(-1, 4))


def cut(run: Run, lengths_s: Iterable[int]) -> Iterator[range]:
    """The places of each segment's rows, end to end."""
    first = 0
    for length_s in lengths_s:
        if first + length_s > len(run.rows):
            return
        yield range(first, first + length_s)
        first += length_s


def window_of(run: Run, span: range) -> bytes:
    """What the engine shows the model when its segments are as long as this one."""
    newest_steps = [run.windows[place].segment[-features.CHANNELS :] for place in span]
    return features.segment_window(newest_steps)


def as_segments(windows: Iterable[bytes]) -> Int8s:
    values = np.frombuffer(b"".join(windows), np.int8)
    return values.reshape(-1, features.WINDOW_STEPS * features.CHANNELS)
