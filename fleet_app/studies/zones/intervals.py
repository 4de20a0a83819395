"""The intervals of every input in one form, and which of them the study can use."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.errors import SafeGapError
from fleet_app.studies.results import Source
from fleet_app.studies.scaling import Floats
from fleet_app.studies.splitting import Indices
from fleet_app.studies.zones.paper import INTERVAL_S, PREDICTORS

Mask: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.object_]
Numbers: TypeAlias = NDArray[np.float64]
# In place of a zone.
NO_LEAD, NO_READING = -1, -2


@dataclass(frozen=True)
class Rows:
    """In the order of the input. Unknown is NaN, or an empty text."""

    values: dict[str, Numbers]  # By every name of Table A1.
    zone: Indices
    is_whole: Mask
    is_evaluation_only: Mask
    dataset: Texts
    driver: Texts
    trip: Texts
    phase: Texts
    start_s: Numbers
    line: Numbers  # In a table's file.

    def matrix(self, names: list[str]) -> Floats:
        return np.column_stack([self.values[name] for name in names]).astype(np.float32)

    def lacks_any(self, names: list[str]) -> Mask:
        return np.asarray(np.isnan(self.matrix(names)).any(axis=1))

    def trip_numbers(self) -> Indices:
        """Two drivers may each have a trip 1."""
        numbers: dict[tuple[str, str], int] = {}
        keys = zip(self.driver, self.trip, strict=True)
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


@dataclass(frozen=True)
class Intervals:
    rows: Rows
    sources: list[Source]
    left_out: list[str]
    notes: list[str]
    trip_means: bool


@dataclass(frozen=True)
class Selection:
    predictors: list[str]
    omitted: dict[str, str]
    is_used: Mask
    left_out: dict[str, int]


def select(rows: Rows) -> Selection:
    is_used = np.ones(len(rows.zone), bool)
    left_out: dict[str, int] = {}

    def leave_out(reason: str, which: Mask) -> None:
        if count := int((is_used & which).sum()):
            left_out[reason] = count
            is_used[which] = False
        if not is_used.any():
            counts = ", ".join(f"{why}: {count:,}" for why, count in left_out.items())
            raise SafeGapError(
                f"no interval to study ({counts}); give {INTERVAL_S} s intervals with a speed "
                "and a vehicle ahead"
            )

    leave_out(f"not {INTERVAL_S} s long", ~rows.is_whole)
    leave_out("given twice", _is_repeat(rows))
    leave_out("no zone reading", rows.zone == NO_READING)
    leave_out("no vehicle ahead", rows.zone == NO_LEAD)
    may_train = is_used & ~rows.is_evaluation_only
    if not may_train.any():
        raise SafeGapError(
            "these drives are for scoring only; add others to train on, or give --model"
        )
    flaws = {name: _flaw(rows.values[name][may_train]) for name in PREDICTORS}
    predictors = [name for name, flaw in flaws.items() if not flaw]
    if not predictors:
        raise SafeGapError(f"each predictor is unknown or constant; give {', '.join(PREDICTORS)}")
    leave_out("a predictor unknown", rows.lacks_any(predictors))
    return Selection(predictors, {n: flaw for n, flaw in flaws.items() if flaw}, is_used, left_out)


def _is_repeat(rows: Rows) -> Mask:
    """A copy could be tested on its original. Without a trip and a time, rows may just be alike."""
    keys = np.column_stack([rows.trip_numbers(), rows.start_s, rows.matrix(list(PREDICTORS))])
    is_repeat = (rows.trip != "") & ~np.isnan(rows.start_s)
    is_repeat[np.unique(np.nan_to_num(keys, nan=-1), axis=0, return_index=True)[1]] = False
    return np.asarray(is_repeat)


def _flaw(values: Numbers) -> str | None:
    known = values[~np.isnan(values)]
    if 2 * len(known) < len(values):
        return "it is unknown in most intervals"
    return None if np.ptp(known) else "it never varies"


def windows(rows: Rows, predictors: list[str], length: int) -> Indices:
    """For each row, the rows of its last `length` intervals, oldest first and ending with itself.

    A window stays within its trip, and stops at a break in time or an unknown predictor. Its
    oldest interval is then repeated, so that sequences are scored on the same test intervals.
    """
    trips = rows.trip_numbers()
    order = np.lexsort((rows.start_s, trips))
    is_known = ~rows.lacks_any(predictors)[order]
    is_break = (np.diff(trips[order]) != 0) | (np.diff(rows.start_s[order]) > 1.5 * INTERVAL_S)
    starts_run = np.append(True, is_break | ~is_known[:-1]) | (rows.trip[order] == "")
    places = np.arange(len(order))
    run_start = np.maximum.accumulate(np.where(starts_run, places, 0))
    in_order = np.maximum(places[:, None] + np.arange(1 - length, 1), run_start[:, None])
    return np.asarray(order[in_order][np.argsort(order)], np.intp)
