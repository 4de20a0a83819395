"""Finds the table in a CSV file as people save it: its header, separator and rows of cells."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

from edge_app.drives.drive import NotADriveError
from edge_app.errors import SafeGapError

MAX_FILE_MIB = 256
MAX_LINE_CHARS = 65_536
MAX_TITLE_LINES = 100
SEPARATORS = ",;\t|"


def open_text(path: Path) -> TextIO:
    """A stray byte is harmless in a column that is not read, and an error in one that is."""
    return path.open(encoding="utf-8-sig", errors="replace")


def column_name(cell: str) -> str:
    """`Speed (km/h)` is `speed_kmh`."""
    return re.sub(r"[\W_]+", "_", cell.lower().replace("/", "")).strip("_")


class Table:
    """Reads up to the header at once, and the rest as `rows` is consumed."""

    def __init__(self, path: Path, file: TextIO, required: Sequence[str]) -> None:
        self._path = path
        self._file = file
        self._text = ""
        self._at_end = False
        self.line = 0
        self.notes: list[str] = []
        self.separator, self.names = self._find_header(required)
        while not self.names[-1]:
            self.names.pop()
        if os.fstat(file.fileno()).st_size > MAX_FILE_MIB * 2**20:
            raise SafeGapError(f"{path} is over {MAX_FILE_MIB} MiB; split it into shorter drives")

    def error(self, problem: str, line: int | None = None) -> SafeGapError:
        return SafeGapError(f"{self._path}, line {line or self.line}: {problem}")

    def is_filler(self, cells: list[str]) -> bool:
        """An empty row, a comment, or the header again where two files were joined."""
        names = [column_name(cell) for cell in cells if cell.strip()]
        if not names or names == [name for name in self.names if name]:
            return True
        first = cells[0].strip()  # A spreadsheet's #N/A or #### in a whole row is no comment.
        return first.startswith("# ") or (first.startswith("#") and len(cells) < len(self.names))

    def rows(self) -> Iterator[list[str]]:
        """Each has a cell for every name. Filler of the right width is the caller's to spot."""
        named = len(self.names)
        before: list[str] = []
        for cells in self._records():
            if len(cells) != named or len(before) != named:
                if self.is_filler(cells):
                    continue
                if len(cells) < named and self._unended():
                    self._leave_out_cut_line()
                    return
                self._check_width(cells, before)
            if self._unended() and len(cells) == len(before) and len(cells[-1]) < len(before[-1]):
                self.notes.append(
                    f"line {self.line} has no line end, so its last value may be cut short; "
                    "it was read as it stands"
                )
            before = cells
            yield cells

    def _check_width(self, cells: list[str], before: list[str]) -> None:
        named = len(self.names)
        fix = "give every row one cell for each column"
        if self.separator == "," and len(cells) > named:
            fix += ", and write decimals with a point"
        if len(cells) < named or any(cell.strip() for cell in cells[named:]):
            found = f"{len(cells)} cell{'s' * (len(cells) > 1)} under {named} columns"
        elif self.separator == "," and before and len(cells) != len(before):
            # An unquoted decimal comma before an empty last cell looks like a trailing separator.
            if self._unended() or not any(cell.strip() for cell in before):
                return
            found = f"{len(cells)} cells after a row of {len(before)}"
        else:
            return
        raise self.error(f"{quoted(self._text)} has {found}; {fix}")

    def _records(self) -> Iterator[list[str]]:
        # Strict, or one stray quote would swallow the rest of the drive without a word.
        reader = csv.reader(
            self._lines(), delimiter=self.separator, skipinitialspace=True, strict=True
        )
        last_whole_line = self.line
        try:
            for cells in reader:
                last_whole_line = self.line
                yield cells
        except csv.Error:
            if not (self._at_end and self._unended() and self.line == last_whole_line + 1):
                problem = 'a quote (") is not closed at the end of its cell; correct or remove it'
                raise self.error(problem, last_whole_line + 1) from None
            self._leave_out_cut_line()

    def _lines(self) -> Iterator[str]:
        while text := self._file.readline(MAX_LINE_CHARS + 2):
            self.line += 1
            self._text = text
            if len(text) > MAX_LINE_CHARS + 1:
                raise self.error(f"over {MAX_LINE_CHARS:,} characters; save one row to a line")
            yield text
        self._at_end = True

    def _unended(self) -> bool:
        return self._text[-1] != "\n"

    def _leave_out_cut_line(self) -> None:
        self.notes.append(f"line {self.line}, the last, is cut short and was left out")

    def _find_header(self, required: Sequence[str]) -> tuple[str, list[str]]:
        near_miss: SafeGapError | None = None
        head = iter(lambda: self._file.readline(MAX_LINE_CHARS), "")
        for self.line, text in enumerate(islice(head, MAX_TITLE_LINES + 1), 1):
            if "\0" in text:
                raise SafeGapError(f"{self._path} is not UTF-8 text; save it as CSV UTF-8")
            if not any(name in column_name(text) for name in required):
                continue
            for separator in SEPARATORS:
                cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
                names = [column_name(cell) for cell in cells]
                missing = [name for name in required if name not in names]
                if not missing:
                    return separator, names
                if len(missing) < len(required) and near_miss is None:
                    near_miss = self.error(
                        f"the header {quoted(text)} has no {missing[0]} column; "
                        "add or rename one, in that unit"
                    )
            if text.lower().split()[: len(required)] == list(required):
                near_miss = self.error("spaces separate the columns; use commas, ; or tabs")
        raise near_miss or NotADriveError(
            f"{self._path} is not a drive: it has no header with {' and '.join(required)}; "
            "add one, or name another file"
        )


def quoted(text: str) -> str:
    """A piece of the file, fit for a one-line message."""
    text = text.strip()
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
