"""Puts a log's rows on a clock that starts at zero and never runs back."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.drives.csv_columns import MAX_DURATION_H
from edge_app.drives.imports.log import SEGMENT, Log

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

SLIP_S = 5.0  # A step back of up to this is rows out of order; a longer one is a clock reset.
STRAY_S = 60.0
LONGEST_PAUSE_S = 2 * 3600
SHORTENED_PAUSE_S = 900


def order_rows(log: Log) -> tuple[Indices, Floats, Floats]:
    """The rows to keep, and the time and segment of each. A reset starts a new segment."""
    times_s = np.array(log.times_s)
    rows = np.arange(len(times_s))
    steps_s = np.diff(times_s)
    if (steps_s < 0).sum() > 2 * (steps_s > 0).sum():
        rows = rows[::-1]  # Newest first.
    rows = _without_strays(log, rows, times_s[rows])
    times_s = times_s[rows]
    segments = np.array(log.columns.get(SEGMENT, np.zeros(len(log.times_s))))[rows]
    restarts = np.zeros(len(rows))
    if log.unix_s_at_zero != 0:  # Unix time has no resets, and is simply sorted.
        restarts[1:] = np.cumsum(np.diff(times_s) < -SLIP_S)
        segments += restarts
        times_s = _across_resets(log, times_s)
    order = np.argsort(times_s, kind="stable")
    rows, steps_s = rows[order], np.diff(times_s[order])
    cuts_s = steps_s - SHORTENED_PAUSE_S
    if (is_long := steps_s > LONGEST_PAUSE_S).any():
        log.notes.append(
            f"pauses of over {LONGEST_PAUSE_S // 3600} h: {is_long.sum()}; each was shortened to "
            f"{SHORTENED_PAUSE_S // 60} min, so later times of day are not true"
        )
        steps_s[is_long] = SHORTENED_PAUSE_S
    times_s = np.concatenate(([0.0], np.cumsum(steps_s))).round(6)
    if times_s[-1] > MAX_DURATION_H * 3600:
        raise log.error(
            f"it lasts over {MAX_DURATION_H} h; check the time's unit, and keep one drive to a file"
        )
    if is_long.any():
        pauses = zip(times_s[1:][is_long].tolist(), cuts_s[is_long].tolist(), strict=True)
        log.facts["shortened_pauses_s"] = list(pauses)
    if restarts.any():
        log.facts["restarts_s"] = times_s[1:][np.diff(restarts[order]) != 0].tolist()
    return rows, _spread(times_s), segments[order]


def _without_strays(log: Log, rows: Indices, times_s: Floats) -> Indices:
    """One wrong stamp is far from both its neighbours, which are close together."""
    is_far = np.abs(np.diff(times_s)) > STRAY_S
    is_stray = np.zeros(len(rows), bool)
    is_stray[1:-1] = is_far[:-1] & is_far[1:] & (np.abs(times_s[2:] - times_s[:-2]) < STRAY_S)
    if is_stray.any():
        log.notes.append(f"rows left out for a stray time: {is_stray.sum():,}")
    return rows[~is_stray]


def _across_resets(log: Log, times_s: Floats) -> Floats:
    steps_s = np.diff(times_s)
    is_reset = steps_s < -SLIP_S
    if not is_reset.any():
        return times_s
    if is_reset.sum() > max(2, len(steps_s) / 50):
        raise log.error(
            f"its time runs back {is_reset.sum():,} times; "
            "sort the rows by time, and keep one drive to a file"
        )
    log.notes.append(
        f"the clock is set back or restarts ({is_reset.sum()}x); "
        "the rows after it were taken to follow a second later"
    )
    steps_s[is_reset] = 1.0
    return np.concatenate(([0.0], np.cumsum(steps_s)))


def _spread(times_s: Floats) -> Floats:
    """Rows that share a whole-second stamp were made one after another within that second."""
    if (times_s % 1).any():
        return times_s
    _, firsts, counts = np.unique(times_s, return_index=True, return_counts=True)
    within = np.arange(len(times_s)) - np.repeat(firsts, counts)
    spread: Floats = (times_s + within / np.repeat(counts, counts)).round(6)
    return spread
