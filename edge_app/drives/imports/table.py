"""Reads a table into a log, trying each meaning of its thousands and decimal marks."""

from collections.abc import Iterable
from math import isnan
from pathlib import Path

from edge_app.drives.csv_table import quoted
from edge_app.drives.imports.counts import CountError, Counts, unit_s
from edge_app.drives.imports.header import OTHER_TABLE, Header, find_header
from edge_app.drives.imports.headings import HeadingError, listed
from edge_app.drives.imports.log import Log
from edge_app.drives.imports.sources import Sheet, check_formulas_have_values
from edge_app.drives.imports.table_rows import RowReader
from edge_app.drives.imports.vocabulary import LENGTH_UNITS
from edge_app.drives.mapping_option import ColumnMapping


def read_table(path: Path, sheets: Iterable[Sheet], mapping: ColumnMapping) -> Log:
    (sheet, line, header), *others = find_header(path, sheets, mapping)
    # 1,000 ms can only be thousands: as decimals, the whole drive would take under a second.
    ways = (True, False) if (unit_s(header.time) or 1) < 1 else (False, True)
    problems: dict[bool, HeadingError] = {}
    for is_grouped in ways:
        log = Log(path, header.layout)
        reader = RowReader(log, header, mapping, Counts(is_grouped))
        try:
            reader.read(sheet, line)
            break
        except CountError as error:
            problems[is_grouped] = error
        except HeadingError as error:
            raise log.error(str(error)) from None
    else:
        raise log.error(str(problems[False]))
    if others and path.suffix.lower() == ".xlsx":
        log.notes.append(
            f"sheets with a drive: {len(others) + 1}; one was read, so save each apart"
        )
    is_read = (not all(map(isnan, log.columns.get(key, ()))) for key in header.picks)
    if path.suffix.lower() == ".xlsx" and not all(is_read):
        check_formulas_have_values(path)
    if header.layout == OTHER_TABLE:
        _note_unread(log, header)
    log.settle_faults("correct the file, or name the right columns with --column", reader.rows)
    if mapping and not reader.header.is_mapped:
        log.notes.append("--column names none of this table's columns, so its own names were used")
    return log


def _note_unread(log: Log, header: Header) -> None:
    """An app's other columns are known to be of no use. A stranger's may hold the gap."""
    read = [header.time, header.date, header.gps_time, *(p.heading for p in header.picks.values())]
    places = {heading.place for heading in read if heading}
    if unread := [h for h in header.headings if h.text and h.place not in places]:
        lengths = [h for h in unread if h.unit in LENGTH_UNITS and "gap_m" not in header.picks]
        hint = "".join(
            f"; if one is the gap ahead, name it, as in --column gap={quoted(heading.text)}"
            for heading in lengths[:1]
        )
        log.notes.append(f"columns not read: {listed(unread)}{hint}")
