"""A file's bytes, unpacked if need be, and a table's rows of cells from CSV or xlsx."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TypeAlias
from xml.etree.ElementTree import ParseError

from edge_app.drives.csv_table import MAX_FILE_MIB, MAX_TITLE_LINES, SEPARATORS
from edge_app.drives.drive import NotADriveError
from edge_app.errors import SafeGapError

HEAD_BYTES = 2**17
# A formula that gave empty text has a result, and the type "str".
BARE_FORMULA = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
Rows: TypeAlias = Generator[tuple[int, list[str]], None, None]  # Each with its line number.
# The opening rows, and a way to read them all. A sheet, or a CSV file split at one separator.
Sheet: TypeAlias = tuple[list[list[str]], Callable[[list[str]], Rows]]


def read_head(path: Path) -> bytes:
    return _read(path, HEAD_BYTES, [])


def read_whole(path: Path, notes: list[str]) -> bytes:
    limit = MAX_FILE_MIB * 2**20
    if path.stat().st_size > limit or len(data := _read(path, limit + 1, notes)) > limit:
        raise _too_big(path)
    return data


def as_text(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace")


def csv_sheets(path: Path, head: bytes) -> Iterator[Sheet]:
    lines = list(islice(as_text(head), MAX_TITLE_LINES + 2))
    for separator in SEPARATORS:

        def rows(notes: list[str], separator: str = separator) -> Rows:
            return _csv_rows(path, separator, notes)

        split = (csv.reader([line], delimiter=separator, skipinitialspace=True) for line in lines)
        yield [next(reader, []) for reader in split], rows


def xlsx_sheets(path: Path) -> Iterator[Sheet]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_FILE_MIB * 2**20:
                raise _too_big(path)
    except zipfile.BadZipFile:
        raise NotADriveError(
            f"{path} is no whole xlsx workbook; save it again, or as CSV"
        ) from None
    number = 0
    while (opening := list(islice(_xlsx_rows(path, number), MAX_TITLE_LINES + 3))) != []:

        def rows(_: list[str], number: int = number) -> Rows:
            return _xlsx_rows(path, number)

        yield [cells for line, cells in opening if line], rows
        number += 1


def check_formulas_have_values(path: Path) -> None:
    """A program that writes a formula leaves its result for a spreadsheet to work out."""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            is_sheet = name.startswith("xl/worksheets/")
            if is_sheet and (found := BARE_FORMULA.search(archive.read(name))):
                raise SafeGapError(
                    f"{path} has formulas with no saved result, as in cell {found[1].decode()}; "
                    "open it in a spreadsheet program, and save it again"
                )


def _read(path: Path, most_bytes: int, notes: list[str]) -> bytes:
    if path.suffix.lower() != ".gz":
        with path.open("rb") as file:
            return file.read(most_bytes)
    data = bytearray()
    try:
        with gzip.open(path) as packed:
            while len(data) < most_bytes and (piece := packed.read1(HEAD_BYTES)):
                data += piece
    except EOFError:
        notes.append("the archive is cut short; it was read up to the cut")
    except (gzip.BadGzipFile, zlib.error) as error:
        raise SafeGapError(f"{path} cannot be unpacked ({error}); copy it again") from None
    return bytes(data[:most_bytes])


def _csv_rows(path: Path, separator: str, notes: list[str]) -> Rows:
    data = read_whole(path, notes)
    # Strict, or one stray quote would swallow the rest of the drive without a word.
    reader = csv.reader(as_text(data), delimiter=separator, skipinitialspace=True, strict=True)
    line = 0
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if reader.line_num > line + 1:
                raise SafeGapError(
                    f'{path}, line {line + 1}: a quote (") is not closed; correct or remove it'
                ) from None
            cells = ["(a broken quote)"]
        line = reader.line_num
        yield line, cells


def _xlsx_rows(path: Path, number: int) -> Rows:
    """Line 0 is an empty row that says the sheet exists. Rows are as wide as any above them."""
    try:
        import openpyxl
    except ImportError:
        raise SafeGapError(
            f"{path} needs openpyxl; install safegap[fleet], or save the sheet as CSV"
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)
        with closing(book):
            for sheet in book.worksheets[number : number + 1]:
                yield 0, []
                sheet.reset_dimensions()  # Some programs state them wrongly.
                width = 0
                for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    cells = ["" if value is None else str(value) for value in values]
                    width = max(width, len(cells))
                    yield line, cells + [""] * (width - len(cells))
    except (KeyError, ValueError, ParseError, zipfile.BadZipFile, zlib.error) as error:
        raise SafeGapError(f"{path} is a damaged workbook ({error}); save it again") from None


def _too_big(path: Path) -> SafeGapError:
    return SafeGapError(f"{path} is over {MAX_FILE_MIB} MiB; split it into shorter drives")
