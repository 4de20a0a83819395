"""A time column of plain numbers: its unit, its thousands marks, and a spreadsheet's days."""

import re
from collections.abc import Sequence

import numpy as np

from edge_app.core.units import DAY_S
from edge_app.drives.csv_columns import impossible_rate
from edge_app.drives.csv_table import quoted
from edge_app.drives.imports import vocabulary as words
from edge_app.drives.imports.headings import Heading, HeadingError, no_unit

WHOLE = re.compile(r"\d{1,3}|[1-9]\d{0,2}([,.])\d{3}(?:\1\d{3})*")
# A spreadsheet's date is a count of days. These are 1990 and 2100.
SERIAL_DAYS = (32_874, 73_051)
SERIAL_DAY_OF_1970 = 25_569
# As seconds, such steps would be over 1,400 rows a second, so days are the only reading.
LONGEST_SERIAL_STEP_S = 60


class CountError(HeadingError):
    """The times make no sense as they were read. With marks read the other way, they may."""


def unit_s(time: Heading) -> float | None:
    unit = re.sub("unix|epoch|utc", "", time.unit) or ("s" if time.name == "seconds" else "")
    return words.TIME_UNITS.get(unit)


class Counts:
    """`is_grouped`: a point or comma marks thousands, which every cell must then bear out."""

    def __init__(self, is_grouped: bool) -> None:
        self.is_grouped = is_grouped
        self.is_serial: bool | None = None

    def seconds(self, time: Heading, cell: str, count: float) -> float:
        """A spreadsheet's days become seconds from 1970, by the clock that wrote them."""
        size_s = unit_s(time)
        if self.is_grouped:
            if not WHOLE.fullmatch(cell.strip()):
                raise CountError(f"{quoted(cell)} is no whole number")
            count = float(re.sub("[,.]", "", cell))
        if self.is_serial is None:
            is_days = size_s == DAY_S or time.unit in ("", "utc")
            self.is_serial = is_days and size_s != 1 and SERIAL_DAYS[0] < count < SERIAL_DAYS[1]
        if self.is_serial:
            return round((count - SERIAL_DAY_OF_1970) * DAY_S, 3)
        if size_s is None:
            raise HeadingError(no_unit("time", time, "s"))
        return count * size_s

    def check(self, time: Heading, times_s: Sequence[float]) -> None:
        steps_s = np.diff(np.unique(times_s))
        is_fine = len(steps_s) and np.median(steps_s) <= LONGEST_SERIAL_STEP_S
        if self.is_serial and unit_s(time) is None and not is_fine:
            raise HeadingError(no_unit("time", time, "s"))
        if problem := impossible_rate(len(steps_s), float(steps_s.sum())):
            fix = "check its unit, and write no thousands separator"
            if SERIAL_DAYS[0] < times_s[0] / (unit_s(time) or 1) < SERIAL_DAYS[1]:
                named = quoted(f"{time.text} [d]")
                fix = f"if these are a spreadsheet's dates, give --column time={named}"
            raise CountError(f"by the time column {quoted(time.text)}, {problem}; {fix}")
