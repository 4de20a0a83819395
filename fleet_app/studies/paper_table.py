"""A table in a paper's own layout, as CSV or xlsx, however a spreadsheet has saved it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from edge_app.drives.csv_columns import MISSING, THOUSANDS
from edge_app.drives.csv_table import quoted
from edge_app.drives.imports.sources import Rows, csv_sheets, read_head, xlsx_sheets
from edge_app.errors import SafeGapError

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".gz")
DECIMAL_WITH = {
    ".": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)\.\d+([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][+-]?\d+)?"),
}
GROUPED_BY = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([^{mark}\d]\d+)?") for mark in ".,' "
}


@dataclass(frozen=True)
class PaperTable:
    path: Path
    lines: list[int]
    cells: dict[str, list[str]]  # By our name for each column that it has.
    unread: list[str] = field(default_factory=list)  # Its other headings.

    def numbers(self, name: str, is_percent: bool = False) -> NDArray[np.float64]:
        """NaN where a cell is empty, or says that it is. With `is_percent`, 76% is 76."""
        cells = self.cells[name]
        texts = {cell: _tidy(cell, is_percent) for cell in dict.fromkeys(cells)}
        decimal_mark = self._decimal_mark(name, texts)
        known = {}
        for cell, text in texts.items():
            try:
                known[cell] = _number(text, decimal_mark)
            except ValueError:
                fix = "write a plain number, or empty the cell"
                raise self.error(name, cells.index(cell), fix) from None
        values = np.array([known[cell] for cell in cells], np.float64)
        for row in np.flatnonzero(np.isinf(values)):
            raise self.error(name, int(row), "write a finite number, or empty the cell")
        return values

    def error(self, name: str, row: int, fix: str) -> SafeGapError:
        cell = quoted(self.cells[name][row])
        return SafeGapError(f"{self.path}, line {self.lines[row]}: {name} is {cell}; {fix}")

    def _decimal_mark(self, name: str, texts: Mapping[str, str]) -> str:
        """1,234 and 1.234 could be either, so the column's other cells decide, or the table's."""
        every_cell = "".join(texts.values())
        is_workbook = self.path.suffix.lower() == ".xlsx"  # Its numbers come with a point.
        if "," not in every_cell and (is_workbook or "." not in every_cell):
            return "."
        for mark in DECIMAL_WITH:
            if mark in every_cell and _shows_decimals(texts.values(), mark):
                return mark
        if len(self._table_marks) == 1:
            return self._table_marks[0]
        for cell, text in texts.items():
            if THOUSANDS.fullmatch(text) and ("," in text or self._table_marks):
                fix = "it may be thousands; save with no thousands mark"
                raise self.error(name, self.cells[name].index(cell), fix)
        return "."

    @cached_property
    def _table_marks(self) -> list[str]:
        return [
            mark
            for mark in DECIMAL_WITH
            if any(
                _shows_decimals((_tidy(cell, True) for cell in column if mark in cell), mark)
                for column in self.cells.values()
            )
        ]


def _tidy(cell: str, is_percent: bool) -> str:
    if not cell.isascii():
        cell = normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").replace("\u2019", "'")
    return cell.strip().removesuffix("%").rstrip() if is_percent else cell.strip()


def _shows_decimals(texts: Iterable[str], mark: str) -> bool:
    return any(
        DECIMAL_WITH[mark].fullmatch(text.replace(" ", "").replace("'", ""))
        and not THOUSANDS.fullmatch(text)
        for text in texts
        if mark in text
    )


def _number(text: str, decimal_mark: str) -> float:
    if text.lower() in MISSING:
        return np.nan
    for mark in ("," if decimal_mark == "." else ".", " ", "'"):
        if mark in text:
            if not GROUPED_BY[mark].fullmatch(text):
                raise ValueError(text)
            text = text.replace(mark, "")
    return float(text.replace(",", "."))


def read_paper_table(
    path: Path, headings: Mapping[str, Sequence[str]], is_enough: Callable[[Collection[str]], bool]
) -> PaperTable | None:
    """None if no row near its top has enough of the columns.

    `headings` gives, by our name for each column, its other names. Letter case, spaces and
    punctuation do not matter.
    """
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        return None
    names = {
        plain_heading(other): name for name, more in headings.items() for other in (name, *more)
    }
    is_workbook = path.suffix.lower() == ".xlsx"
    for opening, read_rows in (
        xlsx_sheets(path) if is_workbook else csv_sheets(path, read_head(path))
    ):
        for header in opening:
            found = [names.get(plain_heading(cell)) for cell in header]
            if is_enough(set(filter(None, found))):
                return _read(path, read_rows([]), header, found)
    return None


def _read(path: Path, rows: Rows, header: list[str], found: list[str | None]) -> PaperTable:
    for name in filter(None, found):
        if found.count(name) > 1:
            raise SafeGapError(f"{path} has two columns for {name}; remove or rename one")
    unread = [cell.strip() for cell, name in zip(header, found, strict=True) if not name]
    table = PaperTable(path, [], {name: [] for name in found if name}, [*filter(None, unread)])
    columns = [(place, table.cells[name]) for place, name in enumerate(found) if name]
    width, is_past_header = columns[-1][0] + 1, False
    # An unquoted decimal comma adds a cell, which a trailing separator's empty heading would hide.
    named = max(place for place, cell in enumerate(header) if cell.strip()) + 1
    for line, cells in rows:
        if cells[:width] == header[:width]:
            is_past_header = True
        elif is_past_header and any(map(str.strip, cells)):
            if len(cells) < width or any(map(str.strip, cells[named:])):
                raise SafeGapError(
                    f"{path}, line {line} has {len(cells)} cells under {named} headings; "
                    "correct or remove it"
                )
            table.lines.append(line)
            for place, column in columns:
                column.append(cells[place])
    if not table.lines:
        raise SafeGapError(f"{path} has no rows under its header; export it again")
    return table


def plain_heading(heading: str) -> str:
    # A sign is no mere punctuation: level_-1, which some tools write level__1, is not level_1.
    signed = re.sub(r"(?<=_)[-_](?=\d)", "minus", normalize("NFKC", heading).casefold())
    return re.sub(r"[\W_]", "", signed)
