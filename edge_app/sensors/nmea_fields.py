"""The fields of one RMC, GGA or VTG sentence. Empty is None.

The checksum passes one damaged sentence in 256, and any that lost two equal bytes, so a single
malformed field condemns the whole sentence. pynmea2 splits and checks it; its own conversions
are not used, as they read an empty latitude as 0.
"""

import re
from datetime import UTC, datetime
from typing import NamedTuple

import pynmea2

from edge_app.core.units import SECOND_NS, to_ns

KMH_PER_KNOT = 1.852
FASTEST_KMH = 400.0
# Autonomous, differential, precise and the two RTK kinds; not estimated, manual or simulated.
MEASURED_MODES = ("", "A", "D", "P", "R", "F")
MEASURED_QUALITIES = ("1", "2", "3", "4", "5")


class Report(NamedTuple):
    kind: str
    has_fix: bool
    time_ns: int | None = None  # Since midnight, UTC.
    day: datetime | None = None
    place: tuple[float, float] | None = None
    speed_kmh: float | None = None
    course_deg: float | None = None


def parse(text: str) -> Report:
    """Raises ValueError for a wrong checksum, or a field that is malformed or out of range."""
    if text.startswith("$P"):
        raise ValueError("a vendor's own sentence")
    sentence = pynmea2.parse(text, check=True)
    return {"RMC": _rmc, "GGA": _gga, "VTG": _vtg}[sentence.sentence_type](sentence.data)


def _rmc(fields: list[str]) -> Report:
    time, status, north, n_s, east, e_w, knots, course, date, _, _, *newer = fields
    # The navigation status after the mode is no guide: u-blox 8 sends V with a good fix.
    if status != "A" or (newer and newer[0] not in MEASURED_MODES):
        return Report("RMC", False)
    place = _place(north, n_s, east, e_w)
    if place == (0, 0):
        return Report("RMC", False)
    speed_kmh = _speed_kmh(knots, KMH_PER_KNOT)
    return Report("RMC", True, _time_ns(time), _day(date), place, speed_kmh, _course_deg(course))


def _gga(fields: list[str]) -> Report:
    time, north, n_s, east, e_w, quality, *_ = fields
    place = _place(north, n_s, east, e_w) if quality in MEASURED_QUALITIES else None
    return Report("GGA", place not in (None, (0, 0)), _time_ns(time), place=place)


def _vtg(fields: list[str]) -> Report:
    if len(fields) == 4:  # The old form has no unit letters.
        course, _, knots, kmh = fields
    else:
        course, _, _, _, knots, _, kmh, _, *newer = fields
        if newer and newer[0] not in MEASURED_MODES:
            return Report("VTG", False)
    speed_kmh = _speed_kmh(kmh, 1) if kmh else _speed_kmh(knots, KMH_PER_KNOT)
    return Report("VTG", True, speed_kmh=speed_kmh, course_deg=_course_deg(course))


def _parts(pattern: str, text: str) -> tuple[str, ...]:
    if match := re.fullmatch(pattern, text):
        return match.groups()
    raise ValueError(f"{text!r} is malformed")


def _number(text: str, highest: float) -> float:
    value = float(*_parts(r"(\d+\.?\d*|\.\d+)", text))
    if value > highest:
        raise ValueError(f"{text} is out of range")
    return value


def _speed_kmh(text: str, kmh_per_unit: float) -> float | None:
    return round(_number(text, FASTEST_KMH / kmh_per_unit) * kmh_per_unit, 3) if text else None


def _course_deg(text: str) -> float | None:
    return _number(text, 360) % 360 if text else None


def _time_ns(text: str) -> int | None:
    if not text:
        return None
    hours, minutes, seconds = _parts(r"([01]\d|2[0-3])([0-5]\d)([0-5]\d(?:\.\d*)?)", text)
    return (int(hours) * 60 + int(minutes)) * 60 * SECOND_NS + to_ns(float(seconds))


def _day(text: str) -> datetime | None:
    if text in ("", "000000"):
        return None
    day, month, year = map(int, _parts(r"(\d\d)(\d\d)(\d\d)", text))
    return datetime(2000 + year, month, day, tzinfo=UTC)


def _place(north: str, n_s: str, east: str, e_w: str) -> tuple[float, float] | None:
    if not north and not east:
        return None
    latitude = _degrees(*_parts(r"(\d{2})([0-5]\d\.\d+),([NS])", f"{north},{n_s}"))
    longitude = _degrees(*_parts(r"(\d{3})([0-5]\d\.\d+),([EW])", f"{east},{e_w}"))
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise ValueError("the position is out of range")
    return latitude, longitude


def _degrees(whole: str, minutes: str, side: str) -> float:
    return round(int(whole) + float(minutes) / 60, 7) * (-1 if side in "SW" else 1)
