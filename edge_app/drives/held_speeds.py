"""Some loggers repeat their last speed until a new one comes. Such a repeat is no reading.

Taken for one, it would pack all of the change since the true reading into a single row.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edge_app.core.motion.speed_slope import HOLE_NS
from edge_app.core.samples import Sample, Speed
from edge_app.core.units import KMH_PER_MPS, SECOND_NS

BRISK_MPS2 = 1.0
# How long before a jump the repeats are doubted: most of the log's holds, within these bounds.
HOLD_PERCENTILE = 90
LEAST_DOUBT_S, LONGEST_HOLD_S = 4.0, 10.0
FEW_STAIRS, LONG_SHARE = 4, 0.2  # So many long ones may be a driver's, as on cruise control.


class Proof(NamedTuple):
    """What it takes to call a log held."""

    fewest_stairs: int = 3
    shortest_hold_s: float = 0.0


def without_held_speeds(
    samples: Iterable[Sample],
    times_ns: NDArray[np.int64],
    kmh: NDArray[np.float64],
    notes: list[str],
    proof: Proof,
) -> Iterable[Sample]:
    """`times_ns` and `kmh` are those of the speeds among `samples`."""
    is_stale, is_timed = _stale_rows(times_ns / SECOND_NS, kmh, proof)
    if not is_stale.any():
        return samples
    notes.append(
        f"its speed is held between updates, so {is_stale.sum():,} of {len(kmh):,} speeds, each "
        "before a jump, were not taken for readings"
    )
    kept = np.flatnonzero(~is_stale)
    stands_ns = np.zeros(len(kmh), np.int64)
    stands_ns[kept[:-1]] = np.diff(times_ns[kept]) * (np.diff(kept) > 1)
    fates = zip(map(bool, is_stale), map(int, stands_ns), strict=True)
    return _thinned(samples, fates, is_timed)


def _stale_rows(
    times_s: NDArray[np.float64], kmh: NDArray[np.float64], proof: Proof
) -> tuple[NDArray[np.bool_], bool]:
    """Which rows are repeats, and whether the others still come often enough to show events.

    A steady speed repeats too, and a hard stop may follow it. So the whole log is judged.
    It is held if most of its jumps follow a repeat, and it has stairs: a change, a short hold,
    and a jump the same way. Even then, repeats that end in a small change were as good as true.
    """
    is_stale = np.zeros(len(kmh), bool)
    changes = np.flatnonzero(np.diff(kmh)) + 1
    starts = np.concatenate(([0], changes))[:-1]  # Of the value that each change replaces.
    change_kmh, wait_s = kmh[changes] - kmh[starts], times_s[changes] - times_s[starts]
    step_s = np.maximum(times_s[changes] - times_s[changes - 1], 1.0)
    is_jump = np.abs(change_kmh) >= BRISK_MPS2 * KMH_PER_MPS * step_s
    ends_repeats = is_jump & (changes - starts > 1)
    is_moving = kmh[starts] > 0  # A standing car's repeats say nothing of the logger.
    ends_hold = ends_repeats & is_moving & (wait_s > proof.shortest_hold_s)
    goes_on = change_kmh * np.concatenate(([0.0], change_kmh))[:-1] > 0
    is_under_way = is_jump & is_moving & goes_on & (wait_s <= LONGEST_HOLD_S)
    stairs = (is_under_way & ends_hold).sum()
    if stairs < proof.fewest_stairs or 2 * ends_hold.sum() <= (is_jump & is_moving).sum():
        return is_stale, True
    usual_s = np.percentile(wait_s[ends_hold], HOLD_PERCENTILE)
    doubt_s = np.clip(usual_s, LEAST_DOUBT_S, LONGEST_HOLD_S)
    trusted = np.maximum(starts, np.searchsorted(times_s, times_s[changes] - doubt_s))
    for last_trusted, jump in zip(trusted[ends_repeats], changes[ends_repeats], strict=True):
        is_stale[last_trusted + 1 : jump] = True
    # An update came at any time since the row before, so two in a row may be two rows apart.
    # Without the first, the jump is measured over a longer time, which is less in doubt.
    for jump in changes[is_jump & (changes > 1)][::-1]:
        is_near = times_s[jump] - times_s[jump - 2] <= LEAST_DOUBT_S
        if is_near and not is_stale[jump] and kmh[jump - 2]:  # A moving car must not seem to stand.
            is_stale[jump - 1] = True
    # The seconds between long holds are the calm ones, so they would give too low a rate.
    long_stairs = (is_under_way & (wait_s * SECOND_NS > HOLE_NS)).sum()
    return is_stale, bool(long_stairs <= max(FEW_STAIRS, LONG_SHARE * is_under_way.sum()))


def _thinned(
    samples: Iterable[Sample], fates: Iterator[tuple[bool, int]], is_timed: bool
) -> Iterator[Sample]:
    """A reading stands for as long as its repeats did, so no second loses its speed."""
    for sample in samples:
        if type(sample) is not Speed:
            yield sample
            continue
        is_stale, stands_ns = next(fates)
        if not is_stale:
            yield replace(sample, ttl_ns=max(stands_ns, sample.ttl_ns), is_timed=is_timed)
