"""Dates and times of day as apps write them, turned into seconds on one line.

A drive needs only to know when the date changes, so 01/02/2024 and months in any language are
never guessed at. A stamp gives UTC only if it has a zone and a date that reads one way.
"""

import re
from datetime import UTC, datetime

from edge_app.core.units import DAY_S

HOUR_S = 3600
CLOCK = re.compile(r"(?<![\d:+])(\d{1,2}):(\d\d?):(\d\d?)(?:[.,:](\d+))?(?!\d)")
DOTTED_CLOCK = re.compile(r"(?:^|(?<=\s))(\d{1,2})\.(\d\d)\.(\d\d)(?:[.,](\d+))?$")
# All that a spreadsheet keeps of a time with a fraction, when it saves CSV.
MINUTES_AND_SECONDS = re.compile(r"(\d\d?):(\d\d[.,]\d+)")
HALF_DAY = re.compile(r"(?<![a-z])(?:(p\.? ?m\b|下午|午後|오후)|a\.? ?m\b|上午|午前|오전)\.?", re.I)
OFFSET = re.compile(r"\s*(?:GMT|UTC)?\s?([+-])(\d\d?):?(\d\d)?(?!\d)")
ZONE_NAME = re.compile(r"\s*([A-Z]{1,4})\b")
# Those with one meaning. CST, IST and BST have several.
ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2}
ZONE_HOURS |= {"EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12}
ZONE_HOURS |= {"NZDT": 13, "EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7}
YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = re.compile(rf"\b({'|'.join(MONTHS)})\b", re.I)
SAME_DAY_STEP_S = 60
YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.])(\d\d?)\2(\d{4})(?!\d)")


class Days:
    """Counts the midnights that a clock passes, whichever way the rows run."""

    def __init__(self) -> None:
        self._date = ""
        self._last_s: float | None = None
        self._passed_s = 0.0

    def seconds(self, clock_s: float, date: str = "", period_s: float = DAY_S) -> float:
        step_s = 0.0 if self._last_s is None else clock_s - self._last_s
        self._last_s = clock_s
        is_new_date = bool(date and self._date and date != self._date)
        self._date = date or self._date
        if step_s > period_s - SAME_DAY_STEP_S:
            self._passed_s -= period_s
        elif is_new_date:
            # A small step with another date is the same date spelt another way.
            self._passed_s += period_s * (abs(step_s) > SAME_DAY_STEP_S)
        elif step_s < -period_s * 0.6:
            self._passed_s += period_s
        return clock_s + self._passed_s


class Stamps:
    """Reads one column. `is_utc` holds while every result so far is Unix time."""

    def __init__(self, named_utc: bool = False) -> None:
        self._zone_s = 0 if named_utc else None
        self._days = Days()
        self._dates: dict[tuple[str, str], tuple[float | None, int | None]] = {}
        self.is_utc = True
        self.first: tuple[str, float] | None = None

    def seconds(self, text: str) -> float | None:
        seconds = self._seconds(text)
        if self.first is None and seconds is not None:
            self.first = text, seconds
        return seconds

    def _seconds(self, text: str) -> float | None:
        text = text.strip()
        match = CLOCK.search(text) or DOTTED_CLOCK.search(text)
        if match is None:
            if short := MINUTES_AND_SECONDS.fullmatch(text):
                self.is_utc = False
                in_hour_s = int(short[1]) * 60 + float(short[2].replace(",", "."))
                return self._days.seconds(in_hour_s, period_s=HOUR_S)
            return None
        hours, minutes, seconds = int(match[1]), int(match[2]), int(match[3])
        if minutes > 59 or seconds > 60:
            return None
        before, after = text[: match.start()], text[match.end() :]
        if half := HALF_DAY.search(f"{before} {after}"):
            hours = hours % 12 + 12 * bool(half[1])
            before, after = HALF_DAY.sub("", before), HALF_DAY.sub("", after)
        clock_s = hours * HOUR_S + minutes * 60 + seconds + float(f"0.{match[4] or 0}")
        if (before, after) not in self._dates:
            self._dates[before, after] = _midnight_s(f"{before} {after}"), _zone_s(after)
        midnight_s, zone_s = self._dates[before, after]
        zone_s = self._zone_s if zone_s is None else zone_s
        if midnight_s is not None and zone_s is not None:
            return midnight_s + clock_s - zone_s
        self.is_utc = False
        return self._days.seconds(clock_s, f"{before} {after}".strip())


def unix_seconds(text: str) -> float | None:
    stamps = Stamps()
    seconds = stamps.seconds(text)
    return seconds if stamps.is_utc else None


def stated_offset_s(text: str) -> int | None:
    match = CLOCK.search(text) or DOTTED_CLOCK.search(text)
    offset_s = _zone_s(HALF_DAY.sub("", text[match.end() :])) if match else None
    return offset_s if offset_s is not None and abs(offset_s) < DAY_S else None


def wall_seconds(text: str) -> float | None:
    """From 1970 by the stamp's own clock. None if its date is missing or reads two ways."""
    if match := YEAR_LAST.search(text):
        day, month = int(match[1]), int(match[3])
        if month > 12:
            day, month = month, day
        elif day <= 12 and day != month and match[2] != ".":  # Points go with the day first.
            return None
        text = text.replace(match[0], f"{match[4]}-{month}-{day}")
    stamps = Stamps(named_utc=True)
    seconds = stamps.seconds(text)
    return seconds + (stated_offset_s(text) or 0) if seconds and stamps.is_utc else None


def _zone_s(after_clock: str) -> int | None:
    if match := OFFSET.match(after_clock):
        return (int(match[2]) * HOUR_S + int(match[3] or 0) * 60) * (-1 if match[1] == "-" else 1)
    if (match := ZONE_NAME.match(after_clock)) and match[1] in ZONE_HOURS:
        return ZONE_HOURS[match[1]] * HOUR_S
    return None


def _midnight_s(text: str) -> float | None:
    if match := YEAR_FIRST.search(text):
        year, month, day = map(int, match.groups())
    elif (
        (name := MONTH.search(text))
        and (years := re.search(r"\b(?:19|20)\d\d\b", text))
        and (days := re.search(r"\b\d\d?\b", text))
    ):
        year, month, day = int(years[0]), MONTHS.index(name[1].lower()) + 1, int(days[0])
    else:
        return None
    try:
        return datetime(year, month, day, tzinfo=UTC).timestamp()
    except ValueError:
        return None
