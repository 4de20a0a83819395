"""Reads time spans with corrected labels, and lays them over the rules' labels."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import floor
from pathlib import Path
from typing import NamedTuple

from edge_app.drives.csv_columns import Numbers
from edge_app.drives.csv_table import Table, open_text, quoted
from edge_app.drives.drive import NotADriveError
from edge_app.drives.files import drive_stem
from edge_app.errors import SafeGapError
from fleet_app.training.corpus import LabelledDrive
from fleet_app.training.splits import Split

COLUMNS = ("file", "start_s", "end_s", "aggressive")
LABELS = dict.fromkeys(("1", "true", "yes", "y", "aggressive"), True)
LABELS |= dict.fromkeys(("0", "false", "no", "n", "safe"), False)


class Correction(NamedTuple):
    where: str  # The file and line, for messages.
    drive: Path
    start_s: float
    end_s: float
    aggressive: bool


def read_corrections(path: Path, drives: Sequence[Path]) -> list[Correction]:
    with open_text(path) as file:
        try:
            table = Table(path, file, COLUMNS)
        except NotADriveError:
            raise SafeGapError(f"{path} has no header with {', '.join(COLUMNS)}; add one") from None
        if twice := [name for name in COLUMNS if table.names.count(name) > 1]:
            raise table.error(f"two columns are named {twice[0]}; remove or rename one")
        corrections, numbers = [], Numbers(table)
        for cells in table.rows():
            if table.is_filler(cells):
                continue
            name, start, end, label = (cells[table.names.index(c)].strip() for c in COLUMNS)
            start_s = _seconds(table, numbers, "start_s", start)
            end_s = _seconds(table, numbers, "end_s", end)
            if end_s <= start_s:
                raise table.error("end_s is not after start_s; correct one of them")
            drive, where = _find(table, name, drives), f"{path}, line {table.line}"
            corrections.append(Correction(where, drive, start_s, end_s, _label(table, label)))
        numbers.check_decimal_mark()
    # A drive can spare its last line, but a correction that is left out would go unnoticed.
    if left_out := [note for note in table.notes if "left out" in note]:
        raise SafeGapError(f"{path}: {left_out[0]}; complete or remove it")
    if not corrections:
        raise SafeGapError(f"{path} holds no corrections; add a row for each span")
    return corrections


def apply_corrections(corrections: Sequence[Correction], drives: Sequence[LabelledDrive]) -> None:
    """A corrected drive's whole group moves into training: held out, it would teach nothing."""
    by_path = {drive.path: drive for drive in drives}
    for where, path, start_s, end_s, aggressive in corrections:
        if (drive := by_path.get(path)) is None:
            raise SafeGapError(f"{where}: {path} could not be read; repair it or remove this line")
        if drive.split == "evaluation_only":
            raise SafeGapError(
                f"{where}: {drive.origin.dataset} is never trained on; remove this line"
            )
        # As in a segment, the rows with start < time <= end. The row at place 0 is second 1.
        rows = drive.as_recorded.rows
        if end_s > len(rows) + 1:
            raise SafeGapError(f"{where}: {path.name} ends at {len(rows)} s; correct the span")
        places = range(floor(start_s), min(floor(end_s), len(rows)))
        if not (known := [place for place in places if rows[place].aggressive is not None]):
            raise SafeGapError(f"{where}: the span holds no whole second with a speed; widen it")
        for place in known:
            if drive.corrected.setdefault(place, aggressive) != aggressive:
                raise SafeGapError(
                    f"{where}: an earlier line labels second {place + 1} otherwise; correct one"
                )
    _move_into_training([d for d in drives if d.path and d.split != "evaluation_only"])


def _move_into_training(drives: Sequence[LabelledDrive]) -> None:
    """Each corrected group swaps places with one that is not, so that there is still a test."""
    corrected = {drive.origin.group for drive in drives if drive.corrected}
    spare = sorted({d.origin.group for d in drives if d.split == "train"} - corrected)
    moves: dict[str, Split] = {}
    for drive in drives:
        if drive.origin.group in corrected and drive.origin.group not in moves:
            moves[drive.origin.group] = "train"
            if drive.split != "train" and spare:
                moves[spare.pop()] = drive.split
    for drive in drives:
        drive.split = moves.get(drive.origin.group, drive.split)


def _seconds(table: Table, numbers: Numbers, column: str, cell: str) -> float:
    with suppress(SafeGapError):  # Its message would name a drive's column.
        if (seconds := numbers.read("time_s", cell)) >= 0:
            return seconds
    raise table.error(
        f"{column} is {quoted(cell)}; give seconds from the drive's start, as a plain number "
        "with the same decimal mark throughout"
    )


def _label(table: Table, cell: str) -> bool:
    word = re.sub(r"[.,]0+$", "", cell.lower())
    if word not in LABELS:
        raise table.error(f"aggressive is {quoted(cell)}; write 1 or 0")
    return LABELS[word]


def _find(table: Table, name: str, drives: Sequence[Path]) -> Path:
    """By the end of its path, with or without the suffix, as replay's folders have none."""
    parts = Path(name.replace("\\", "/")).parts
    found = [
        drive
        for drive in drives
        for last in {drive.name, drive_stem(drive)}
        if parts and (*drive.absolute().parent.parts, last)[-len(parts) :] == parts
    ]
    if not found:
        raise table.error(
            f"{quoted(name)} is none of the drives given; correct it, or add its PATH"
        )
    if len(found) > 1:
        raise table.error(f"{quoted(name)} fits {len(found)} drives; put its folder before it")
    return found[0]
