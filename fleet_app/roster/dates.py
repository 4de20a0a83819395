"""Dates as spreadsheets save them. The order of day and month is never guessed."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import Literal, TypeAlias

Order: TypeAlias = Literal["dmy", "mdy"]

YEARS = range(2020, 2100)
TIME = re.compile(
    r"[T ]\s*(\d{1,2})(:\d\d(?::\d\d)?)(?:\.0+)?\s*([ap]m)?\s*(?:z|[+-]00:?00)?$", re.I
)
YEAR_FIRST = re.compile(r"(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?|(\d{4})(\d\d)(\d\d)")
# With dashes, a short year might as well come first.
YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)(?:[-/.] ?(\d{4})|[/.](\d\d))")
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", re.I)
WORDED = [
    f"{day_and_month} {year}".replace("%b", month)
    for day_and_month in ("%d %b", "%b %d")
    for month in ("%b", "%B")
    for year in ("%Y", "%y")
]


def order_shown_by(text: str) -> Order | None:
    """25/03/2027 can only be day first."""
    if found := YEAR_LAST.fullmatch(TIME.sub("", text).strip()):
        first, second = int(found[1]), int(found[2])
        if first > 12 >= second:
            return "dmy"
        if second > 12 >= first:
            return "mdy"
    return None


def parse_date(text: str, order: Order | None) -> date:
    """A ValueError says what is wrong and how to put it right."""
    if clock := TIME.search(text):
        midnight_hour = 12 if (clock[3] or "").lower() == "am" else 0
        if int(clock[1]) != midnight_hour or clock[2].strip(":0"):
            raise ValueError("has a time of day, but phases begin at midnight; give the date alone")
    bare = TIME.sub("", text).strip()
    if found := YEAR_FIRST.fullmatch(bare):
        year, month, day = (int(part) for part in found.groups() if part)
    elif found := YEAR_LAST.fullmatch(bare):
        day, month, year = int(found[1]), int(found[2]), int(found[3] or f"20{found[4]}")
        if not (order := order or order_shown_by(bare)) and day != month and max(day, month) <= 12:
            raise ValueError(
                "may be day or month first; write YYYY-MM-DD, or give --dates dmy or --dates mdy"
            )
        if order == "mdy":
            day, month = month, day
    else:
        year, month, day = _worded(bare).timetuple()[:3]
    if year not in YEARS:
        raise ValueError(f"is not in the years {YEARS[0]} to {YEARS[-1]}; correct the year")
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError(f"has no day {day} of month {month}; write YYYY-MM-DD") from None


def _worded(text: str) -> date:
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", WEEKDAY.sub("", text), flags=re.I)
    plain = re.sub(r"[-/.,\s]+", " ", plain).lower().replace("sept ", "sep ")
    for spelling in WORDED:
        with suppress(ValueError):
            return datetime.strptime(plain, spelling).date()
    if re.fullmatch(r"\d{5}([.,]0+)?", text):
        raise ValueError("is a spreadsheet's day number; format the column as dates and save again")
    raise ValueError("is not a date; write YYYY-MM-DD")
