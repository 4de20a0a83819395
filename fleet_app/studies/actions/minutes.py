"""The date and minute of each message, in Tampa's spelling or as a spreadsheet has rewritten it."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np

from edge_app.drives.csv_columns import MISSING
from edge_app.drives.imports.stamps import HALF_DAY, MONTHS, YEAR_FIRST
from fleet_app.studies.actions.trajectories import Doubles
from fleet_app.studies.paper_table import PaperTable

CLOCK = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?")
YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
MONTH_NAME = re.compile("|".join(MONTHS), re.I)


def read_stamps(table: PaperTable, name: str) -> tuple[Doubles, Doubles]:
    """The start of each row's minute, and the second within it. NaN where it is not given."""
    cells = table.cells[name]
    distinct = dict.fromkeys(cells)
    # The layout puts the month first. Dots, or a first number over 12, show that a file does not.
    dates = filter(None, map(YEAR_LAST.search, distinct))
    is_day_first = any(date[2] == "." or int(date[1]) > 12 for date in dates)
    read = {}
    for text in distinct:
        try:
            read[text] = _stamp(text.strip(), is_day_first)
        except ValueError:
            fix = "write a date and time such as 3/19/2021 0:44 or 2021-03-19 00:44"
            raise table.error(name, cells.index(text), fix) from None
    minute_s, second_s = np.array([read[text] for text in cells]).T
    return minute_s, second_s


def _stamp(text: str, is_day_first: bool) -> tuple[float, float]:
    if not text or text.lower() in MISSING:
        return np.nan, np.nan
    if not (clock := CLOCK.search(text)):
        raise ValueError(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}"
    hour = int(clock[1])
    if half := HALF_DAY.search(rest):
        hour = hour % 12 + 12 * bool(half[1])
    minute = datetime(*_date(rest, is_day_first), hour, int(clock[2]), tzinfo=UTC)
    # A workbook's times are floats, so a whole minute can come back a microsecond short.
    exact = minute + timedelta(seconds=round(float((clock[3] or "0").replace(",", ".")), 3))
    second_s = exact.second + exact.microsecond / 1e6
    return exact.replace(second=0, microsecond=0).timestamp(), second_s if clock[3] else np.nan


def _date(text: str, is_day_first: bool) -> tuple[int, int, int]:
    if found := YEAR_FIRST.search(text):
        return int(found[1]), int(found[2]), int(found[3])
    if found := YEAR_LAST.search(text):
        month, day = map(int, found.group(3, 1) if is_day_first else found.group(1, 3))
        year = int(found[4])
    elif found := MONTH_NAME.search(text):
        month = MONTHS.index(found[0].lower()) + 1
        day, year = map(int, re.findall(r"\d+", text)[:2])
    else:
        raise ValueError(text)
    return year + 2000 * (year < 100), month, day
