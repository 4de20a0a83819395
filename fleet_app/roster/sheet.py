"""Finds the roster's columns in a CSV file, and keeps the mistakes found in its cells."""

import csv
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from edge_app.drives.csv_table import MAX_TITLE_LINES, SEPARATORS, column_name, open_text
from edge_app.errors import SafeGapError
from edge_app.schedule import PHASES

MAX_ROSTER_MIB = 2
REQUIRED = ("unit", "vehicle", "participant", "consent_version", *PHASES)
COLUMNS = (*REQUIRED, "end", "timezone", "bluetooth", "private_zones", "template")
ALIASES = {
    "car": "vehicle",
    "pseudonym": "participant",
    "consent": "consent_version",
    "time_zone": "timezone",
    "private_zone": "private_zones",
    "zones": "private_zones",
}
SUFFIX = re.compile(r"(_(id|code|phase|start|starts|date|from|address|mac))+$|(?<=zone)s?_?\d+$")


class Mistakes(SafeGapError):
    def __init__(self, path: Path, found: list[str]) -> None:
        count = f"{len(found)} mistake{'s' * (len(found) > 1)}"
        super().__init__(f"{path} has {count}, so nothing was written. The first: {found[0]}")
        self.found = found


@dataclass
class Sheet:
    """Rows are numbered as a spreadsheet shows them. Unknown columns are not kept."""

    path: Path
    rows: dict[int, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _mistakes: list[tuple[int, str]] = field(default_factory=list)

    def mistake(self, row: int, column: str | None, problem: str) -> None:
        self._mistakes.append((row, f"row {row}{f', {column}' if column else ''}: {problem}"))

    def stop_if_mistaken(self) -> None:
        if self._mistakes:
            found = sorted(self._mistakes, key=lambda mistake: mistake[0])
            raise Mistakes(self.path, [text for _, text in found])


def read_sheet(path: Path) -> Sheet:
    if path.stat().st_size > MAX_ROSTER_MIB * 2**20:
        raise SafeGapError(f"{path} is over {MAX_ROSTER_MIB} MiB; split the roster")
    with open_text(path) as file:
        lines = file.readlines()
    if any("\0" in line for line in lines):
        raise SafeGapError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    sheet = Sheet(path)
    start, separator = _find_header(path, lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    number = start
    try:
        names = [_name(cell) for cell in next(reader)]
        number += 1
        while not names[-1]:
            names.pop()
        _check_header(sheet, number, names)
        sheet.stop_if_mistaken()
        for number, cells in enumerate(reader, start + 2):
            _add_row(sheet, number, names, [cell.strip() for cell in cells])
    except csv.Error:
        sheet.mistake(number + 1, None, 'a quote (") is not closed; correct or remove it')
    if not sheet.rows:
        sheet.stop_if_mistaken()
        raise SafeGapError(f"{path} has a header but no rows; add one for each unit")
    return sheet


def _name(cell: str) -> str:
    name = SUFFIX.sub("", column_name(cell))
    return ALIASES.get(name, name)


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    def known(place: tuple[int, str]) -> int:
        return len(set(COLUMNS) & {_name(cell) for cell in lines[place[0]].split(place[1])})

    places = [(index, s) for index in range(len(lines[: MAX_TITLE_LINES + 1])) for s in SEPARATORS]
    if not places or known(best := max(places, key=known)) < 2:
        raise SafeGapError(f"{path} has no roster's header; begin it with {','.join(REQUIRED)}")
    return best


def _check_header(sheet: Sheet, number: int, names: list[str]) -> None:
    for column in COLUMNS:
        if column in REQUIRED and column not in names:
            fix = "add it, empty if the phase is skipped" if column in PHASES else "add it"
            sheet.mistake(number, column, f"the header has no such column; {fix}")
        if names.count(column) > 1 and column != "private_zones":
            sheet.mistake(number, column, "two columns have this meaning; remove or rename one")
    absent = [column for column in COLUMNS if column not in (*names, *REQUIRED)]
    others = [name for name in names if name and name not in COLUMNS]
    for name in others:
        # A private zone that is passed over would put someone's home in the logs.
        close = get_close_matches(name, absent, n=1, cutoff=0.8)
        if not close and re.search(r"zone|priva|latitude|longitude|^(lat|lon|lng)$|_lat$", name):
            close = ["private_zones"]
        if close:
            sheet.mistake(number, name, f"unknown column; name it {close[0]}, or remove it")
    if others:
        sheet.notes.append(f"Not read, and carried nowhere: {', '.join(others)}.")


def _add_row(sheet: Sheet, number: int, names: list[str], cells: list[str]) -> None:
    if not any(cells) or cells[0].startswith("# "):
        return
    if [_name(cell) for cell in cells[: len(names)]] == names:  # Two files were joined.
        return
    if any(cells[len(names) :]) or len(cells) < len(names):
        fix = "give each column a cell, and quote a cell that holds the separator"
        sheet.mistake(number, None, f"it spans {len(cells)} columns, not {len(names)}; {fix}")
        return
    pairs = list(zip(names, cells, strict=False))
    row = {name: cell for name, cell in pairs if name in COLUMNS}
    row["private_zones"] = "|".join(c for name, c in pairs if name == "private_zones" and c)
    sheet.rows[number] = row
