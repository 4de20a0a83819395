"""Recognises a file of Chennai or ApolloScape tracks, with or without a header, and reads it."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from edge_app.drives.csv_table import MAX_TITLE_LINES, quoted
from edge_app.drives.imports.sources import (
    Rows,
    Sheet,
    as_text,
    csv_sheets,
    read_head,
    read_whole,
    xlsx_sheets,
)
from edge_app.errors import SafeGapError
from fleet_app.studies.locations.layouts import APOLLOSCAPE, CHENNAI, Layout
from fleet_app.studies.paper_table import SUFFIXES, PaperTable

NUMBER = re.compile(r"\s*[-+\N{MINUS SIGN}]?[\d.,]*\d[.,]?([eE][-+]?\d+)?\s*")
OTHER_UNITS = re.compile(r"km\W?p?h|mph|\b(ft|feet|cm|mm|km|ms|min)\b")
UNUSED = ("length", "width", "height", "flag", "z", "heading")


def read_track_file(path: Path) -> tuple[Layout, PaperTable] | None:
    """None if it is in neither layout."""
    if path.suffix.lower() not in SUFFIXES:
        return None
    found = []
    for opening, read_rows in _sheets(path):
        first = next((n for n, cells in enumerate(opening) if _is_data(cells)), None)
        if first is None:
            if any(_names(layout, cells) for cells in opening for layout in (CHENNAI, APOLLOSCAPE)):
                raise SafeGapError(f"{path} has no numbers under its header; export it again")
            continue
        if match := _match(path, opening[:first], opening[first:]):
            layout, header, names = match
            notes: list[str] = []
            with closing(read_rows(notes)) as rows:
                found.append((layout, _read(path, rows, header, names)))
            if notes:
                raise SafeGapError(f"{path} is cut short; copy it again")
        if found and path.suffix.lower() != ".xlsx":
            break
    if len(found) > 1:
        raise SafeGapError(f"{path} has tracks on several sheets; save each as a file of its own")
    return found[0] if found else None


def _sheets(path: Path) -> Iterator[Sheet]:
    if path.suffix.lower() == ".xlsx":
        yield from xlsx_sheets(path)
        return
    head = read_head(path)
    yield from csv_sheets(path, head)

    def spaced(notes: list[str]) -> Rows:
        for line, text in enumerate(as_text(read_whole(path, notes)), 1):
            yield line, text.split()

    yield [text.split() for text in islice(as_text(head), MAX_TITLE_LINES + 2)], spaced


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _width(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _is_data(cells: list[str]) -> bool:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= 5


def _match(
    path: Path, above: list[list[str]], data: list[list[str]]
) -> tuple[Layout, list[str] | None, list[str]] | None:
    """The layout, its header, and our name for each of the file's columns."""
    used = sorted({place for cells in data for place, cell in enumerate(cells) if cell.strip()})
    headers = [cells for cells in above if _filled(cells) > 5]  # One may hold only the units.
    for layout in (CHENNAI, APOLLOSCAPE):
        for header in headers:
            if names := _names(layout, header):
                for cells in headers:
                    _check_units(path, names, cells)
                return layout, header, names
        if not any(_width(cells) == used[-1] + 1 for cells in headers):
            count = len(layout.columns)
            has_empty_last = used[-1] + 2 == count == len(data[0])
            places = range(count) if used[-1] + 1 == count or has_empty_last else used
            if len(places) == count:
                by_place = dict(zip(places, layout.columns, strict=True))
                return layout, None, [by_place.get(place, "") for place in range(places[-1] + 1)]
    return None


def _names(layout: Layout, header: list[str]) -> list[str] | None:
    """By the headings if they all tell, or else by place, if none says otherwise."""
    in_order = list(layout.columns)
    names = [
        next((name for name, sign in layout.columns.items() if cell and re.search(sign, cell)), "")
        for cell in map(_plain, header)
    ]
    if all(names.count(name) == 1 for name in in_order if name not in UNUSED):
        return names
    agree = all(name in ("", due) for name, due in zip(names, in_order, strict=False))
    return in_order if agree and "type" in names and _width(header) == len(in_order) else None


def _check_units(path: Path, names: list[str], header: list[str]) -> None:
    for name, heading in zip(names, header, strict=False):
        unit = OTHER_UNITS.search(_plain(heading))
        is_per_second = unit and unit[0] == "ms" and name != "time"
        if unit and name and name not in UNUSED and not is_per_second:
            raise SafeGapError(f"{path} has {quoted(heading)}; convert it to metres and seconds")


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", " ", normalize("NFKC", heading).casefold()).strip()


def _read(path: Path, rows: Rows, header: list[str] | None, names: list[str]) -> PaperTable:
    table = PaperTable(path, [], {name: [] for name in names if name and name not in UNUSED})
    columns = [(names.index(name), cells) for name, cells in table.cells.items()]
    least = max(place for place, _ in columns) + 1
    for line, cells in rows:
        if cells == header or not any(map(str.strip, cells)):
            continue
        if not table.lines and not _is_data(cells):
            continue
        if len(cells) < least or (len(cells) > len(names) and _width(cells) > len(names)):
            raise SafeGapError(
                f"{path}, line {line} has {len(cells)} cells, not {len(names)}; "
                "correct or remove it"
            )
        table.lines.append(line)
        for place, column in columns:
            column.append(cells[place])
    return table
