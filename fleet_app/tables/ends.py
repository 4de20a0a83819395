"""The seconds near a place where the driver started, stayed or ended, which are hidden."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.core.geometry import METRES_PER_DEGREE

HIDDEN_END_M = 300.0
STAY_S = 240  # Longer than a red light. A jam that stands for so long is hidden too.
SAME_PLACE_M = 50.0  # A queue that creeps at 1 km/h gets further than this.
WANDER_M = 500.0  # What a parked GPS's jitter, or a walk with the phone, adds up to in that time.
WATCHED_SHARE = 0.75
SAME_FIX_DECIMALS = 4

Values: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]


def near_ends(seconds: Mapping[str, Values], restarts_s: Sequence[float] = ()) -> Values:
    """Along the road, and also as the crow flies: a trip may circle the block, or pass by again.

    Where a file's clock restarts, nobody knows how long the car stood, so that is a stay too.
    """
    count = len(seconds["time_s"])
    if not count:
        return np.zeros(0)
    places = np.stack((seconds["latitude"], seconds["longitude"]))
    fixes = np.flatnonzero(~np.isnan(places[0]))
    is_stay = _stays(seconds, places, fixes)
    is_end = is_stay.copy()
    is_end[[0, -1]] = True
    for time_s in restarts_s:
        is_end[max(0, min(int(time_s), count) - 3) : int(time_s) + 1] = True
    ends = np.flatnonzero(is_end)

    driven_m = 1000 * np.cumsum(seconds["distance_km"])
    ends_m = np.concatenate(([0.0], driven_m[ends[1:]], [np.inf]))
    after = np.searchsorted(ends_m, driven_m, "right")
    near = np.minimum(driven_m - ends_m[after - 1], ends_m[after] - driven_m) <= HIDDEN_END_M
    for fix in _fixes_at(ends, fixes, places):
        # The true end may lie a second's drive beyond its row, and a stay is not quite a point.
        radius_m = HIDDEN_END_M + 1000 * seconds["distance_km"][fix] + SAME_PLACE_M * is_stay[fix]
        near |= _apart_m(places[:, [fix]], places) <= radius_m
    return np.asarray(near, np.float64)


def _stays(seconds: Mapping[str, Values], places: Values, fixes: Indices) -> NDArray[np.bool_]:
    """Every second of each stretch of STAY_S that got nowhere, or of which nothing is known."""
    count = places.shape[1]
    if count <= STAY_S:
        return np.zeros(count, bool)
    by_gps_m = np.append(0.0, np.nan_to_num(_apart_m(places[:, :-1], places[:, 1:])))
    steps_m = np.where(np.isnan(seconds["speed_kmh"]), by_gps_m, 1000 * seconds["distance_km"])
    path_m = np.cumsum(steps_m)
    gone_m = path_m[STAY_S:] - path_m[:-STAY_S]
    begins = gone_m < SAME_PLACE_M
    if len(fixes):
        starts = np.arange(len(gone_m))
        first = np.searchsorted(fixes, starts).clip(max=len(fixes) - 1)
        last = (np.searchsorted(fixes, starts + STAY_S, "right") - 1).clip(min=first)
        later = (fixes[first + (last - first) * quarters // 4] for quarters in (1, 2, 3, 4))
        got_m = np.max([_apart_m(places[:, fixes[first]], places[:, at]) for at in later], axis=0)
        # With few fixes, only the speed can tell a car park from a tunnel.
        is_watched = last - first >= WATCHED_SHARE * STAY_S
        begins |= (got_m < SAME_PLACE_M) & (is_watched | (gone_m < WANDER_M))
    return np.convolve(begins, np.ones(STAY_S + 1)) > 0


def _fixes_at(ends: Indices, fixes: Indices, places: Values) -> Indices:
    """The fix at each end, else the one before and the one after. One for each place."""
    if not len(fixes):
        return fixes
    either_side = np.searchsorted(fixes, ends), np.searchsorted(fixes, ends, "right") - 1
    found = fixes[np.unique(np.concatenate(either_side).clip(0, len(fixes) - 1))]
    _, firsts = np.unique(places[:, found].round(SAME_FIX_DECIMALS), axis=1, return_index=True)
    return np.union1d(found[firsts], fixes[[0, -1]])


def _apart_m(one: Values, other: Values) -> Values:
    east_deg = ((other[1] - one[1] + 180) % 360 - 180) * np.cos(np.radians(one[0]))
    return np.asarray(METRES_PER_DEGREE * np.hypot(east_deg, other[0] - one[0]), np.float64)
