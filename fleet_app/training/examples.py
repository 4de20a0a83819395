"""Turns one split's rows into the arrays that the network learns from."""

from array import array
from collections.abc import Sequence
from itertools import count
from random import Random
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.core import features
from fleet_app.training.corpus import LabelledDrive, segments
from fleet_app.training.splits import Split

# Every length that rules.segment_s allows, with more of the short ones, which units mostly use.
LENGTHS_S = (1, 2, 2, 2, 2, *range(1, features.WINDOW_STEPS + 1))
CUTS = 2  # Each drive is cut this many ways.

Floats: TypeAlias = NDArray[np.float32]


class Examples(NamedTuple):
    windows: Floats
    labels: Floats


def examples(drives: Sequence[LabelledDrive], split: Split, seed: int) -> Examples:
    rng = Random(f"{seed} {split}")
    values, labels = array("f"), array("f")
    for drive in drives:
        if drive.split != split:
            continue
        for rows in [drive.as_recorded, *drive.varied] * CUTS:
            for segment, aggressive in segments(rows, (rng.choice(LENGTHS_S) for _ in count())):
                values.extend(features.window(segment))
                labels.append(aggressive)
    return Examples(as_windows(values), np.asarray(labels, np.float32))


def as_windows(values: Sequence[float] | Sequence[list[float]]) -> Floats:
    return np.asarray(values, np.float32).reshape(-1, features.WINDOW_STEPS, features.CHANNELS)
