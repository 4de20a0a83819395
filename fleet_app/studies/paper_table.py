"""A table in a paper's own layout, as CSV or xlsx, however a spreadsheet has saved it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from edge_app.drives.csv_columns import MISSING, THOUSANDS
from edge_app.drives.csv_table import quoted
from edge_app.drives.imports.sources import Rows, csv_sheets, read_head, xlsx_sheets
from edge_app.errors import SafeGapError

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".gz")


@dataclass(frozen=True)
class PaperTable:
    path: Path
    lines: list[int]
    cells: dict[str, list[str]]  # By our name for each column that it has.

    def numbers(self, name: str) -> NDArray[np.float64]:
        """NaN where a cell is empty, or says that it is."""
        cells = self.cells[name]
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            self._check_commas(name)
            values = np.array([self._number(name, row) for row in range(len(cells))])
        for row in np.flatnonzero(np.isinf(values)):
            raise self.error(name, int(row), "write a finite number, or empty the cell")
        return values

    def error(self, name: str, row: int, fix: str) -> SafeGapError:
        cell = quoted(self.cells[name][row])
        return SafeGapError(f"{self.path}, line {self.lines[row]}: {name} is {cell}; {fix}")

    def _number(self, name: str, row: int) -> float:
        text = normalize("NFKC", self.cells[name][row]).strip().replace("\N{MINUS SIGN}", "-")
        try:
            return np.nan if text.lower() in MISSING else float(text.replace(",", "."))
        except ValueError:
            raise self.error(name, row, "write a plain number, with no thousands mark") from None

    def _check_commas(self, name: str) -> None:
        """A comma is a decimal one only if some cell of the table could not be thousands."""
        rows = [row for row, cell in enumerate(self.cells[name]) if "," in cell]
        has_points = rows and any("." in cell for cell in self.cells[name])
        every_cell = (cell.strip() for column in self.cells.values() for cell in column)
        decimal = re.compile(r"[+-]?\d+,\d+")
        is_proof = (decimal.fullmatch(c) and not THOUSANDS.fullmatch(c) for c in every_cell)
        if rows and (has_points or not any(is_proof)):
            raise self.error(name, rows[0], "it may be thousands; save with no thousands mark")


def read_paper_table(
    path: Path, headings: Mapping[str, Sequence[str]], is_enough: Callable[[Collection[str]], bool]
) -> PaperTable | None:
    """None if no row near its top has enough of the columns.

    `headings` gives, by our name for each column, its other names. Letter case, spaces and
    punctuation do not matter.
    """
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        return None
    names = {_plain(other): name for name, more in headings.items() for other in (name, *more)}
    is_workbook = path.suffix.lower() == ".xlsx"
    for opening, read_rows in (
        xlsx_sheets(path) if is_workbook else csv_sheets(path, read_head(path))
    ):
        for header in opening:
            found = [names.get(_plain(cell)) for cell in header]
            if is_enough(set(filter(None, found))):
                return _read(path, read_rows([]), header, found)
    return None


def _read(path: Path, rows: Rows, header: list[str], found: list[str | None]) -> PaperTable:
    for name in filter(None, found):
        if found.count(name) > 1:
            raise SafeGapError(f"{path} has two columns for {name}; remove or rename one")
    table = PaperTable(path, [], {name: [] for name in found if name})
    columns = [(place, table.cells[name]) for place, name in enumerate(found) if name]
    width, is_past_header = columns[-1][0] + 1, False
    for line, cells in rows:
        if cells[:width] == header[:width]:
            is_past_header = True
        elif is_past_header and any(map(str.strip, cells)):
            if len(cells) < width or any(map(str.strip, cells[len(header) :])):
                raise SafeGapError(
                    f"{path}, line {line} has {len(cells)} cells under {len(header)} headings; "
                    "correct or remove it"
                )
            table.lines.append(line)
            for place, column in columns:
                column.append(cells[place])
    if not table.lines:
        raise SafeGapError(f"{path} has no rows under its header; export it again")
    return table


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", heading).casefold())
