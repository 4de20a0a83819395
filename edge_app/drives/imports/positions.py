"""A log's positions: which are jumps, and the speed that the rest show."""

from itertools import pairwise
from math import ceil, hypot
from typing import NamedTuple

from edge_app.core.geometry import Place, offset_m
from edge_app.core.units import KMH_PER_MPS

FASTEST_MPS = 85.0
FIX_ERROR_M = 30.0
HARDEST_MPS2 = 5.0
FEWEST_FIXES_IN_A_RUN = 6
HELD_FOR_S = 60.0
# Too long for the engine to find harsh events in, as it would find GPS noise instead.
SHORTEST_LEG_S = 3.0
PIECE_S = 6.0
LONGEST_LEG_S = 600.0


class Fix(NamedTuple):
    time_s: float
    place: Place
    segment: float
    row: int


def metres(a: Fix, b: Fix) -> float:
    return hypot(*offset_m(a.place, b.place))


def fresh_fixes(fixes: list[Fix]) -> list[Fix]:
    """Apps repeat the last fix on every row until the next comes."""
    fresh = fixes[:1]
    for fix in fixes[1:]:
        last = fresh[-1]
        is_held = fix.place == last.place and fix.segment == last.segment and fix is not fixes[-1]
        if not is_held or fix.time_s - last.time_s >= HELD_FOR_S:
            fresh.append(fix)
    return fresh


def without_jumps(fixes: list[Fix]) -> list[Fix]:
    """Leaves out brief visits to where no car could have got, and single fixes off the road."""
    runs = [fixes[:1]]
    for before, fix in pairwise(fixes):
        if _is_jump(before, fix):
            runs.append([])
        runs[-1].append(fix)
    fewest = min(FEWEST_FIXES_IN_A_RUN, max(map(len, runs)))
    reached = [fix for run in runs if len(run) >= fewest for fix in run]
    kept = reached[:1]
    for fix, after in pairwise(reached[1:]):
        before = kept[-1]
        detour_m = metres(before, fix) + metres(fix, after) - metres(before, after)
        turning_m = HARDEST_MPS2 * (fix.time_s - before.time_s) * (after.time_s - fix.time_s)
        if detour_m <= FIX_ERROR_M + turning_m:
            kept.append(fix)
    return kept + reached[1:][-1:]


def speeds_along(fixes: list[Fix]) -> list[list[tuple[float, float]]]:
    """Times and km/h, for each unbroken stretch.

    Each is the mean over the legs on either side, so that the engine's sum is the path's length.
    """
    stretches = [fixes[:1]]
    for before, fix in pairwise(fixes):
        is_pause = fix.time_s - before.time_s > LONGEST_LEG_S or fix.segment != before.segment
        if is_pause or _is_jump(before, fix):
            stretches.append([])
        stretches[-1].append(fix)
    speeds = []
    for marks in (_marks(stretch) for stretch in stretches if stretch):
        if len(marks) > 1:
            sides = zip(marks, marks[:1] + marks[:-1], marks[1:] + marks[-1:], strict=True)
            speeds.append(
                [(t, (b[1] - a[1]) / (b[0] - a[0]) * KMH_PER_MPS) for (t, _), a, b in sides]
            )
    return speeds


def _marks(stretch: list[Fix]) -> list[tuple[float, float]]:
    """Times, and the metres driven by then."""
    ends, along_m = [(stretch[0].time_s, 0.0)], 0.0
    for before, fix in pairwise(stretch):
        along_m += metres(before, fix)
        if fix.time_s - ends[-1][0] >= SHORTEST_LEG_S:
            ends.append((fix.time_s, along_m))
    if len(ends) > 1:
        ends[-1] = stretch[-1].time_s, along_m
    marks = ends[:1]
    for (from_s, from_m), (to_s, to_m) in pairwise(ends):
        count = ceil((to_s - from_s) / PIECE_S)
        shares = (piece / count for piece in range(1, count + 1))
        marks += [(from_s + (to_s - from_s) * s, from_m + (to_m - from_m) * s) for s in shares]
    return marks


def _is_jump(before: Fix, fix: Fix) -> bool:
    return metres(before, fix) > FIX_ERROR_M + FASTEST_MPS * (fix.time_s - before.time_s)
