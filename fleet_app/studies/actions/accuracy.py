"""Exact and acceptable accuracy: the same range of an action, or the next one (section 4.2)."""

from collections.abc import Sequence

import numpy as np

from fleet_app.studies.actions.results import Accuracy, Scores
from fleet_app.studies.actions.trajectories import ACTIONS
from fleet_app.studies.scaling import Floats

# Steady, then gentle, firm and hard either way. The paper's own ranges are not in its text.
_ACCELERATION_MPS2 = [-3.0, -1.5, -0.5, 0.5, 1.5, 3.0]
_YAW_RATE_DPS = [-15.0, -6.0, -2.0, 2.0, 6.0, 15.0]
RANGE_EDGES = dict(zip(ACTIONS, (*[_ACCELERATION_MPS2] * 2, _YAW_RATE_DPS), strict=True))


def no_change(actions: Floats) -> Floats:
    """For each step but the first, the last known value of each action."""
    rows = np.where(np.isnan(actions), 0, np.arange(len(actions))[:, None])
    return np.take_along_axis(actions, np.maximum.accumulate(rows), axis=0)[:-1]


def score(actual: Sequence[Floats], recommended: Sequence[Floats]) -> Scores:
    """Over the steps of some trajectories, wherever both are known."""
    ranges_off, mae = {}, {}
    columns = zip(ACTIONS, np.concatenate(actual).T, np.concatenate(recommended).T, strict=True)
    for name, real, advised in columns:
        if (known := ~np.isnan(real - advised)).any():
            ranges = (np.digitize(values[known], RANGE_EDGES[name]) for values in (real, advised))
            ranges_off[name] = np.abs(next(ranges) - next(ranges))
            mae[name] = float(np.abs(real - advised)[known].mean())
    overall = _accuracy(np.concatenate([*ranges_off.values(), []]))
    return Scores(overall, {name: _accuracy(off) for name, off in ranges_off.items()}, mae)


def _accuracy(ranges_off: np.typing.NDArray[np.number]) -> Accuracy:
    if not len(ranges_off):
        return Accuracy(0, np.nan, np.nan)
    shares = (float(np.mean(ranges_off <= most)) for most in (0, 1))
    return Accuracy(len(ranges_off), *shares)
