"""A vehicle's track, the trajectories cut from it, and their means over steps (section 4.1)."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fleet_app.studies.scaling import Floats

Doubles: TypeAlias = NDArray[np.float64]

# The columns of `motion`: speed in m/s, then these. Forward and right are positive.
ACTIONS = ("accel_long_mps2", "accel_lat_mps2", "yaw_rate_dps")
LONGEST_S, SHORTEST_S, FEWEST_MESSAGES = 120, 30, 60
LONGEST_GAP_S = 5
MOVING_MPS = 0.5


@dataclass(frozen=True)
class Trajectory:
    name: str
    group: str  # A driver, or a temporary id.
    track: str  # The trip, or the unbroken run of messages, that it is part of.
    month: str | None
    time_s: Doubles  # From the track's start.
    motion: Floats  # NaN is unknown.
    places: Doubles  # Latitude and longitude; NaN where unknown or hidden.

    @property
    def interval_s(self) -> float:
        return float(np.median(np.diff(self.time_s)))

    def part(self, rows: NDArray[np.intp]) -> Self:
        return replace(
            self, time_s=self.time_s[rows], motion=self.motion[rows], places=self.places[rows]
        )

    def steps(self, step_s: float) -> Floats:
        """The mean motion in each whole step. A step with no reading is unknown, not filled in."""
        elapsed_s = self.time_s - self.time_s[0] + 1e-4  # Rounding must not move a step's first.
        count = int((elapsed_s[-1] + self.interval_s) / step_s)
        step = (elapsed_s / step_s).astype(np.intp)
        means = np.full((count, self.motion.shape[1]), np.nan, np.float32)
        for mean, values in zip(means.T, self.motion.T, strict=True):
            known = ~np.isnan(values) & (step < count)
            readings = np.bincount(step[known], minlength=count)
            sums = np.bincount(step[known], values[known], count)
            np.divide(sums, readings, out=mean, where=readings > 0)
        return means


def cut(track: Trajectory, fewest_points: int, dropped: Counter[str]) -> Iterator[Trajectory]:
    """Pieces of at most 120 s. `dropped` counts the points of those that will not do."""
    breaks = np.flatnonzero(np.diff(track.time_s) > LONGEST_GAP_S) + 1
    for run in np.split(np.arange(len(track.time_s)), breaks):
        window = (track.time_s[run] - track.time_s[run[:1]] + 1e-4) // LONGEST_S
        for rows in np.split(run, np.flatnonzero(np.diff(window)) + 1):
            piece = track.part(rows)
            if len(rows) < fewest_points or round(np.ptp(piece.time_s), 3) < SHORTEST_S:
                dropped["in a piece that is too short or too sparse"] += len(rows)
            elif piece.motion[:, 0].max() < MOVING_MPS:
                dropped["in a piece that never moves"] += len(rows)
            elif (~np.isnan(piece.motion[:, 1:])).sum(axis=0).max() < len(rows) / 2:
                dropped["in a piece whose actions are mostly unknown"] += len(rows)
            else:
                yield replace(piece, name=f"{track.name} +{piece.time_s[0]:.0f} s")


def known_mean(values: Floats) -> Floats:
    """Of each column; NaN for one with nothing known."""
    count = (~np.isnan(values)).sum(axis=0)
    total = np.nansum(values, axis=0, dtype=np.float64)
    return np.asarray(total / np.where(count, count, np.nan), np.float32)
