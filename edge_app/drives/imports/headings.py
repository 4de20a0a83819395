"""Which column holds which quantity, in what unit: from the user's mapping, else from its name."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from edge_app.drives.csv_table import column_name, quoted
from edge_app.drives.imports import vocabulary as words
from edge_app.drives.imports.log import GPS_SPEED, VEHICLE_SPEED
from edge_app.drives.mapping_option import ColumnMapping

BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]", re.DOTALL)
SUFFIXED = re.compile(r"(.+?)(?: in |[\s_,]+)(km_h|[^\s_,]+)")
NAMED_UNITS = {*words.SPEED_UNITS, *words.TIME_UNITS, *words.LENGTH_UNITS, *words.DEGREES}
NAMED_UNITS |= {*words.ACCEL_UNITS, *words.TURN_UNITS}
UNIT_EXAMPLES = {"speed": "km/h", "speed_limit": "km/h", "gap": "m"}


class HeadingError(Exception):
    """The cause and the fix; the caller adds the file."""


class Heading(NamedTuple):
    place: int
    text: str
    name: str  # Letters and digits only, without the unit.
    unit: str


class Pick(NamedTuple):
    heading: Heading
    scale: float


def heading_of(place: int, text: str) -> Heading:
    name = text = normalize("NFKC", text).strip().strip("'\ufeff")
    unit = ""
    if match := BRACKETED.fullmatch(text):
        if words.unit_key(match[2]) not in ("gps", "obd", "gnss", "utc"):
            name, unit = match[1], words.unit_key(match[2])
    elif (match := SUFFIXED.fullmatch(text)) and words.unit_key(match[2]) in NAMED_UNITS:
        name, unit = match[1], words.unit_key(match[2])
    return Heading(place, text, re.sub(r"[\W_]+", "", words.plain(name)), unit)


def find_mapped(headings: Sequence[Heading], given: str) -> Heading | None:
    """The column by its whole text, or by its text or name and then a unit."""
    match = BRACKETED.fullmatch(given := normalize("NFKC", given))
    for text, unit in [(given, ""), *([(match[1], words.unit_key(match[2]))] if match else [])]:
        name = re.sub(r"[\W_]+", "", words.plain(text))
        found = [h for h in headings if h.text.casefold() == text.casefold()]
        found = found or [h for h in headings if column_name(h.text) == column_name(text)]
        if not found:
            found = [h for h in headings if name and h.name == name]
            if found and found[0].unit in NAMED_UNITS:  # One mapping may serve many files.
                unit = ""
        if len(found) > 1:
            raise HeadingError(f"several columns are named {quoted(text)}; rename all but one")
        if found:
            return found[0]._replace(unit=unit or found[0].unit)
    return None


def mapped_headings(headings: Sequence[Heading], mapping: ColumnMapping) -> dict[str, Heading]:
    """Empty if the mapping is for another table altogether."""
    found = {quantity: find_mapped(headings, given) for quantity, given in mapping.items()}
    missing = [mapping[quantity] for quantity, heading in found.items() if heading is None]
    if 0 < len(missing) < len(found):
        raise HeadingError(
            f"no column is named {quoted(missing[0])}; give --column one of {listed(headings)}"
        )
    return {quantity: heading for quantity, heading in found.items() if heading}


def pick_columns(headings: Sequence[Heading], mapped: dict[str, Heading]) -> dict[str, Pick]:
    """By the name that a Log keeps each under. Acceleration is read only where named as the car's.

    A phone's axes, such as Torque's G(x), point wherever the phone does.
    """
    taken = {heading.place for heading in mapped.values()}
    free = [heading for heading in headings if heading.place not in taken]
    picks = {} if "speed" in mapped else _pick_speeds(free)
    for quantity, (column, units) in words.QUANTITIES.items():
        if quantity in mapped:
            picks[VEHICLE_SPEED if quantity == "speed" else column] = _pick(
                quantity, mapped[quantity]
            )
        elif quantity != "speed":
            own = (h for h in free if _is_named(quantity, h) and h.unit in units)
            if heading := next(own, None):
                picks[column] = Pick(heading, units[heading.unit])
    return picks


def is_speed(heading: Heading) -> bool:
    is_other = not heading.name or words.NOT_THE_CARS_SPEED.search(
        words.SPEED.sub(" ", heading.name)
    )
    return is_plain_speed(heading) or (heading.unit in words.SPEED_UNITS and not is_other)


def listed(headings: Sequence[Heading]) -> str:
    names = [quoted(heading.text) for heading in headings if heading.text]
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")


def _is_named(quantity: str, heading: Heading) -> bool:
    if pattern := {"latitude": words.LATITUDE, "longitude": words.LONGITUDE}.get(quantity):
        return bool(pattern.fullmatch(heading.name))
    return heading.name == quantity.replace("_", "")


def is_plain_speed(heading: Heading) -> bool:
    rest, count = words.SPEED.subn("", heading.name)
    return count > 0 and not words.OF_THE_CAR.sub("", rest)


def _pick_speeds(headings: Sequence[Heading]) -> dict[str, Pick]:
    speeds = [heading for heading in headings if is_speed(heading)]
    with_unit = [heading for heading in speeds if heading.unit in words.SPEED_UNITS]
    if speeds and not with_unit:
        _pick("speed", speeds[0])
    by_gps = [heading for heading in with_unit if re.search("gps|gnss", heading.name)]
    by_car = [heading for heading in with_unit if heading not in by_gps]
    picks = {}
    for key, group in ((VEHICLE_SPEED, by_car), (GPS_SPEED, by_gps)):
        if known := [heading for heading in group if is_plain_speed(heading)]:
            picks[key] = _pick("speed", known[0])
    if not picks and len(with_unit) > 1:
        raise HeadingError(
            f"the car's speed may be any of {listed(with_unit)}; "
            f"choose, as in --column speed={quoted(with_unit[0].text)}"
        )
    if with_unit and not picks:
        picks[VEHICLE_SPEED] = _pick("speed", with_unit[0])
    return picks


def _pick(quantity: str, heading: Heading) -> Pick:
    units = words.QUANTITIES[quantity][1]
    if heading.unit in units:
        return Pick(heading, units[heading.unit])
    if units is words.NO_UNIT:
        return Pick(heading, 1)
    example = UNIT_EXAMPLES.get(quantity, next(iter(units)))
    raise HeadingError(no_unit(quantity, heading, example))


def no_unit(quantity: str, heading: Heading, example: str) -> str:
    problem = f"has the unknown unit {quoted(heading.unit)}" if heading.unit else "has no unit"
    return (
        f"the {quantity} column {quoted(heading.text)} {problem}; "
        f"give it, as in --column {quantity}={quoted(f'{heading.text} [{example}]')}"
    )
