"""Locally weighted regression: a parabola through each point's neighbours, with tricube weights."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[np.int64]

LEAST_POINTS = 5
LONGEST_GAP_S = 3.0  # A parabola bridges a short occlusion, but not a long one.
CHUNK_POINTS = 50_000


def unbroken_runs(track: Numbers, time_s: Values) -> Numbers:
    """Numbers the stretches with no long gap. The points are in order of track, then time."""
    is_new = (np.diff(track, prepend=-1) != 0) | (np.diff(time_s, prepend=0) > LONGEST_GAP_S)
    return np.cumsum(is_new, dtype=np.int64)


def smooth(run: Numbers, time_s: Values, values: Values, window: int) -> Values:
    """Each column of `values` as fitted, then its first and its second derivative.

    `window` counts the nearest points of the same run. A run too short to fit gives NaN.
    """
    fitted = np.full((3, *values.shape), np.nan)
    wanted = np.flatnonzero(np.bincount(run)[run] >= LEAST_POINTS)
    for start in range(0, len(wanted), CHUNK_POINTS):
        at = wanted[start : start + CHUNK_POINTS, None]
        around = at + np.arange(-window, window + 1)
        near = np.clip(around, 0, len(run) - 1)
        is_known = (near == around) & (run[near] == run[at])
        offset_s = np.where(is_known, time_s[near] - time_s[at], 0)
        weights = _tricube(np.where(is_known, np.abs(offset_s), np.inf), window)
        powers = np.stack([np.ones_like(offset_s), offset_s, offset_s**2 / 2], axis=1)
        weighted = powers * weights[:, None]
        change = np.where(is_known[..., None], values[near] - values[at], 0)
        terms = np.linalg.solve(weighted @ powers.transpose(0, 2, 1), weighted @ change)
        terms[:, 0] += values[at[:, 0]]
        fitted[:, at[:, 0]] = terms.transpose(1, 0, 2)
    return fitted


def _tricube(distance_s: Values, window: int) -> Values:
    """Zero from the nearest point outside the window, or just past a run that has none."""
    outside_s = np.sort(distance_s, axis=1)[:, window]
    is_known = np.isfinite(distance_s)
    past_end_s = np.where(is_known, distance_s, 0).max(axis=1) * (1 + 1 / is_known.sum(axis=1))
    reach_s = np.where(np.isfinite(outside_s), outside_s, past_end_s)
    return np.asarray((1 - np.minimum(distance_s / reach_s[:, None], 1) ** 3) ** 3)
