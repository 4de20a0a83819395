"""Finds a table's header, and works out from it how to read the rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_app.drives.csv_table import quoted
from edge_app.drives.drive import NotADriveError
from edge_app.drives.imports import vocabulary as words
from edge_app.drives.imports.headings import (
    NAMED_UNITS,
    Heading,
    HeadingError,
    Pick,
    heading_of,
    is_speed,
    listed,
    mapped_headings,
    pick_columns,
)
from edge_app.drives.imports.sources import Sheet
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.errors import SafeGapError

CAR_SCANNER = "Car Scanner"
OBDLINK = "OBDLink or OBD Fusion"
TORQUE = "Torque"
TWIZY = "Twizy"
OTHER_TABLE = "table"
ROW_PER_READING = ("seconds", "pid", "value", "units")
# The Twizy data set's columns have no units; its authors give these three in km/h.
TWIZY_SPEEDS = {"speed", "gpsspeed", "speedlimit"}
TWIZY_NAMES = {*TWIZY_SPEEDS, "soc", "mode", "lat", "lon"}
START_COMMENT = re.compile(r"#\s*start\s*time", re.I)


@dataclass
class Header:
    layout: str
    headings: list[Heading]
    time: Heading
    date: Heading | None = None
    gps_time: Heading | None = None
    picks: dict[str, Pick] = field(default_factory=dict)
    is_mapped: bool = False
    has_units_row: bool = False


def find_header(
    path: Path, sheets: Iterable[Sheet], mapping: ColumnMapping
) -> list[tuple[Sheet, int, Header]]:
    """Each sheet that has a header, with its line number. Never empty."""
    found, problem, widest = [], None, list[str]()
    for sheet in sheets:
        rows = sheet[0]
        for line, cells in enumerate(rows, 1):
            if len(cells) > len(widest) and line < len(rows) and not _has_numbers(cells):
                widest = cells
            has_start = any(row and START_COMMENT.match(row[0]) for row in rows[: line - 1])
            try:
                header = read_header(cells, mapping, has_start, rows[line : line + 1])
            except HeadingError as error:
                problem = problem or f"{path}, line {line}: {error}"
                continue
            if header:
                found.append((sheet, line, header))
                break
    if found:
        return sorted(found, key=lambda item: (not item[2].is_mapped, -len(item[2].picks)))
    if problem:
        raise SafeGapError(problem)
    columns = listed([heading_of(0, cell) for cell in widest]) if len(widest) > 1 else ""
    raise NotADriveError(
        f"{path} is not a drive: it has no header with a time and a speed that SafeGap knows"
        f"{columns and f' (it has {columns})'}; "
        "name them, as in --column time='Clock [s]' --column speed='Vel [mph]'"
    )


def read_header(
    cells: Sequence[str],
    mapping: ColumnMapping,
    has_start_comment: bool = False,
    below: Sequence[Sequence[str]] = (),
) -> Header | None:
    """None if the row is no header of a drive."""
    if len(cells) < 2 or (_has_numbers(cells) and not mapping):
        return None
    headings = [heading_of(place, cell) for place, cell in enumerate(cells)]
    while headings and not headings[-1].text:
        headings.pop()
    by_name = {heading.name: heading for heading in reversed(headings)}
    if all(name in by_name for name in ROW_PER_READING):
        return Header(CAR_SCANNER, headings, by_name["seconds"]._replace(unit="s"))
    layout = OBDLINK if has_start_comment else OTHER_TABLE
    units = [words.unit_key(cell.strip(" ()[]")) for row in below for cell in row]
    has_units_row = not _has_numbers(units) and any(u in NAMED_UNITS for u in units if u)
    if has_units_row:
        units += [""] * len(headings)
        headings = [h._replace(unit=h.unit or units[h.place]) for h in headings]
    if by_name.keys() >= TWIZY_NAMES:
        layout = TWIZY
        headings = [
            h._replace(unit=h.unit or "km/h") if h.name in TWIZY_SPEEDS else h for h in headings
        ]
    mapped = mapped_headings(headings, mapping)
    gps_time = _first(headings, words.GPS_TIME)
    date = mapped.get("date") or _first(headings, words.DATE)
    time = mapped.get("time") or _first(headings, words.TIME) or gps_time or date
    if gps_time and gps_time.place == 0 and ("devicetime" in by_name or "gx" in by_name):
        layout = TORQUE
    elif layout == OBDLINK and headings:
        time = time or headings[0]
    has_speed = any(is_speed(heading) for heading in headings)
    has_places = _first(headings, words.LATITUDE) and _first(headings, words.LONGITUDE)
    if time is None:
        if mapped:
            raise HeadingError(f"no time column is known; give --column time= {listed(headings)}")
        return None
    is_from_app = layout != OTHER_TABLE or any(h.unit == "rpm" for h in headings)
    if not (mapped or has_speed or has_places or is_from_app):
        return None
    picks = pick_columns(headings, mapped)
    if not picks and layout == OTHER_TABLE:
        raise HeadingError(
            f"the header {quoted(', '.join(cells))} has no speed and no positions; "
            "log the vehicle's speed, or name its column with --column speed=NAME"
        )
    date = None if date and date.place == time.place else date
    return Header(layout, headings, time, date, gps_time, picks, bool(mapped), has_units_row)


def _first(headings: Sequence[Heading], pattern: re.Pattern[str]) -> Heading | None:
    return next((heading for heading in headings if pattern.fullmatch(heading.name)), None)


def _has_numbers(cells: Sequence[str]) -> bool:
    """Mostly numbers, as a header may have a column named 0."""
    filled = [cell for cell in cells if cell.strip()]
    return sum(bool(re.fullmatch(r"[-+\d\s.,:]+", cell)) for cell in filled) * 2 > len(filled)
