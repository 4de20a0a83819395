"""Recognises a file of Chennai or ApolloScape tracks, with or without a header, and reads it."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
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
from fleet_app.studies.paper_table import SUFFIXES, PaperTable

NUMBER = re.compile(r"\s*[-+\N{MINUS SIGN}]?[\d.,]*\d[.,]?([eE][-+]?\d+)?\s*")
OTHER_UNITS = re.compile(r"km\W?p?h|mph|\b(ft|feet|cm|mm|km|ms|min)\b")
UNUSED = ("length", "width", "height", "flag", "z", "heading")


@dataclass(frozen=True)
class Layout:
    name: str
    credit: str
    columns: dict[str, str]  # In the file's order, each with a pattern for its heading.
    classes: dict[int, str]


CHENNAI = Layout(
    "Chennai layout",
    "The layout of Kanagaraj, Asaithambi, Toledo and Lee 2015. The data's source is not on record.",
    {
        "vehicle": r"^(veh(icle)? ?)?(n(o|r|um|umber)|id)?$",
        "type": r"type|class",
        "time": r"^time",
        "length": r"^(veh\w* )?length",
        "width": r"^(veh\w* )?width",
        "long position": r"^lon.*(pos|dist)",
        "long speed": r"^lon.*(speed|vel)",
        "long acceleration": r"^lon.*acc",
        "lat position": r"^lat.*(pos|dist)",
        "lat speed": r"^lat.*(speed|vel)",
        "lat acceleration": r"^lat.*acc",
        "flag": r"flag",
    },
    {1: "motorcycle", 2: "car", 3: "bus", 4: "truck", 5: "light commercial", 6: "auto-rickshaw"},
)
APOLLOSCAPE = Layout(
    "ApolloScape",
    "Urban traffic in China, tracked from a moving car. Ma et al. 2019, Baidu. For research use.",
    {
        "frame": r"^frame",
        "vehicle": r"^(object ?)?id$",
        "type": r"type|class",
        **{axis: rf"^(position ?)?{axis}\b" for axis in "xyz"},
        **{name: name for name in ("length", "width", "height", "heading")},
    },
    {1: "small vehicle", 2: "large vehicle", 3: "pedestrian", 4: "two-wheeler", 5: "other"},
)


def read_track_file(path: Path) -> tuple[Layout, PaperTable] | None:
    """None if it is in neither layout."""
    if path.suffix.lower() not in SUFFIXES:
        return None
    found = []
    for opening, read_rows in _sheets(path):
        first = next((n for n, cells in enumerate(opening) if _is_data(cells)), None)
        if first is None:
            continue
        header = next((cells for cells in opening[:first][::-1] if _filled(cells) > 5), None)
        width = max(map(_width, opening[first:]))
        for layout in (CHENNAI, APOLLOSCAPE):
            if names := _names(path, layout, header, width):
                notes: list[str] = []
                with closing(read_rows(notes)) as rows:
                    found.append((layout, _read(path, rows, header, names)))
                if notes:
                    raise SafeGapError(f"{path} is cut short; copy it again")
                break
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


def _names(path: Path, layout: Layout, header: list[str] | None, width: int) -> list[str] | None:
    """Our name for each of the file's columns: by its heading if they all tell, else by place."""
    in_order = list(layout.columns)
    if header is None:
        return in_order if width == len(in_order) else None
    plain = [re.sub(r"[\W_]+", " ", normalize("NFKC", cell).casefold()).strip() for cell in header]
    names = [
        next((name for name, sign in layout.columns.items() if cell and re.search(sign, cell)), "")
        for cell in plain
    ]
    if not all(names.count(name) == 1 for name in in_order if name not in UNUSED):
        agree = all(name in ("", due) for name, due in zip(names, in_order, strict=False))
        if not (agree and "type" in names and _width(header) == len(in_order)):
            return None
        names = in_order
    for name, cell, heading in zip(names, plain, header, strict=False):
        other_unit = OTHER_UNITS.search(cell)
        is_per_second = other_unit and other_unit[0] == "ms" and name != "time"
        if other_unit and name and name not in UNUSED and not is_per_second:
            raise SafeGapError(f"{path} has {quoted(heading)}; convert it to metres and seconds")
    return names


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
