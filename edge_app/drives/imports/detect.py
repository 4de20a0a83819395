"""Tells from a file's opening bytes which importer it takes."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge_app.drives.drive import NotADriveError
from edge_app.drives.imports.header import find_header
from edge_app.drives.imports.log import Log
from edge_app.drives.imports.sources import csv_sheets, read_head, xlsx_sheets
from edge_app.drives.imports.table import read_table
from edge_app.drives.imports.tracks import read_envirocar, read_gpx, read_nmea
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.sensors.nmea import SENTENCE

GPX = re.compile(rb"<(\w+:)?gpx[\s>]")
# A page of prose may quote a sentence or two.
FEWEST_SENTENCES = 3


def find_importer(path: Path, mapping: ColumnMapping | None) -> Callable[[], Log]:
    """Raises NotADriveError, having read only the file's opening."""
    if path.suffix.lower() == ".xlsx":
        sheets = list(xlsx_sheets(path))
    else:
        head = read_head(path)
        opening = head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1]
        if opening == b"<" and GPX.search(head):
            return partial(read_gpx, path)
        if opening == b"{" and b'"phenomenons"' in head and b'"features"' in head:
            return partial(read_envirocar, path)
        if _is_nmea(path, head):
            return partial(read_nmea, path)
        if b"\0" in head[:1024] or opening in (b"<", b"{"):
            raise NotADriveError(
                f"{path} is not a drive: it is no GPX, NMEA, enviroCar track or UTF-8 table; "
                "export it as CSV UTF-8 or GPX"
            )
        sheets = list(csv_sheets(path, head))
    find_header(path, sheets, mapping or {})
    return partial(read_table, path, sheets, mapping or {})


def is_mapped(path: Path, mapping: ColumnMapping) -> bool:
    """Whether the mapping names any column of this CSV file."""
    return find_header(path, csv_sheets(path, read_head(path)), mapping)[0][2].is_mapped


def _is_nmea(path: Path, head: bytes) -> bool:
    is_named_so = ".nmea" in path.name.lower()
    return is_named_so or len(SENTENCE.findall(head)) >= FEWEST_SENTENCES
