"""The drive CSV's columns, and the numbers in them. NaN stands for a cell with no reading."""

import re
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import isnan, nan
from typing import TypeAlias

from edge_app.drives.csv_table import Table, column_name, quoted
from edge_app.drives.imports.vocabulary import QUANTITIES
from edge_app.errors import SafeGapError

REQUIRED = ("time_s", "speed_kmh")
MAX_DURATION_H = 48
# A data logger may run at 1 kHz, but then its drive lasts longer than a minute.
MOST_ROWS_PER_S, MOST_ROWS_PER_S_IF_BRIEF, BRIEF_S = 5000, 250, 60
FEWEST_STEPS_FOR_A_RATE = 10

# Wide enough for a sensor's spikes; meant to catch wrong units and codes such as -1 or 65535.
RANGES: dict[str, tuple[float, float]] = {
    "time_s": (-(2**32), 2**32),  # Within this, a float still holds the microsecond.
    "speed_kmh": (0, 500),
    "gap_valid": (0, 1),
    "gap_m": (0, 5000),
    "accel_long_mps2": (-2000, 2000),
    "accel_lat_mps2": (-2000, 2000),
    "yaw_rate_dps": (-5000, 5000),
    "steering_rate_dps": (-5000, 5000),
    "brake": (0, 1),
    "speed_limit_kmh": (0, 500),
    "latitude": (-90, 90),
    "longitude": (-180, 180),
}
FLAGS = ("gap_valid", "brake")
FLAG_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
MISSING = frozenset({"", "-", "--", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<na>"})
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

# Such as gap_ft: the column that it stands in for, and its unit's size.
OTHER_UNITS = {
    column_name(f"{quantity}_{unit}"): (column, size)
    for quantity, (column, units) in QUANTITIES.items()
    for unit, size in units.items()
    if unit and column not in REQUIRED
}

Values: TypeAlias = "array[float]"


@dataclass(frozen=True)
class Columns:
    times_ns: "array[int]"  # From the first row.
    values: dict[str, Values]


@dataclass(frozen=True)
class Sighting:
    line: int
    cell: str
    proves_decimal: bool


def read_columns(table: Table) -> Columns:
    for name in RANGES:
        if table.names.count(name) > 1:
            raise table.error(f"two columns are named {name}; remove or rename one")
    place = {name: table.names.index(name) for name in RANGES if name in table.names}
    sizes: dict[str, float] = {}
    for index, written in enumerate(table.names):
        if written in OTHER_UNITS and (other := OTHER_UNITS[written])[0] not in place:
            place[other[0]], sizes[other[0]] = index, other[1]
    place = {name: place[name] for name in RANGES if name in place}  # gap_valid before gap_m.
    if unread := [name for i, name in enumerate(table.names) if name and i not in place.values()]:
        table.notes.append(f"columns not read: {quoted(', '.join(unread))}")
    time_place = place.pop("time_s")
    columns = Columns(array("q"), {name: array("d") for name in place})
    plan = [(name, place[name], values.append) for name, values in columns.values.items()]
    validity = columns.values.get("gap_valid")
    numbers = Numbers(table, sizes)
    first_s = last_s = nan
    for cells in table.rows():
        try:
            time_s = numbers.read("time_s", cells[time_place])
            if isnan(time_s):
                raise table.error("time_s is missing; give the row its time, or remove it")
        except SafeGapError:
            if table.is_filler(cells):
                continue
            raise
        if isnan(first_s):
            first_s = time_s
        # Rounding to the microsecond undoes float error, here and in the program that saved it.
        t_ns = round((time_s - first_s) * 1e6) * 1000
        if time_s < last_s and t_ns < columns.times_ns[-1]:
            fix = "sort the rows by time, and keep one drive to a file"
            if THOUSANDS.fullmatch(cells[time_place].strip()) and last_s > 100 * time_s:
                fix = f"write {quoted(cells[time_place])} with no thousands separator"
            raise table.error(f"time_s runs back from {last_s} to {time_s}; {fix}")
        if time_s - first_s > MAX_DURATION_H * 3600:
            raise table.error(
                f"time_s {time_s} is over {MAX_DURATION_H} h after the first row; "
                "give times in seconds, and keep one drive to a file"
            )
        last_s = time_s
        columns.times_ns.append(t_ns)
        for name, index, append in plan:
            disowned = name == "gap_m" and validity and validity[-1] == 0
            append(nan if disowned else numbers.read(name, cells[index]))
    if not columns.times_ns:
        raise table.error("the file ends with no rows under its header; export the drive again")
    numbers.check_decimal_mark()
    steps = sum(before != after for before, after in pairwise(columns.times_ns))
    if problem := impossible_rate(steps, last_s - first_s):
        raise table.error(
            f"by time_s, {problem}; give seconds, or for days --column time='time_s [d]'"
        )
    return columns


def impossible_rate(steps: int, span_s: float) -> str | None:
    most_per_s = MOST_ROWS_PER_S_IF_BRIEF if span_s < BRIEF_S else MOST_ROWS_PER_S
    if steps < FEWEST_STEPS_FOR_A_RATE or steps <= most_per_s * span_s:
        return None
    return f"{steps + 1:,} rows take only {span_s:.3g} s, which is too fast for a drive's log"


class Numbers:
    """Reads cells, and holds a file to one decimal mark so that 1,234 is never a guess."""

    def __init__(self, table: Table, unit_sizes: Mapping[str, float] = {}) -> None:
        self._table = table
        self._unit_sizes = unit_sizes
        self._marks: dict[str, Sighting] = {}
        self._unproven = {".", ","}

    def read(self, name: str, cell: str) -> float:
        try:
            value = float(cell.replace(",", ".")) * self._unit_sizes.get(name, 1)
        except ValueError:
            return self._read_other(name, cell)
        low, high = RANGES[name]
        if not low <= value <= high:
            if isnan(value):
                return nan
            fix = "give seconds" if name == "time_s" else "check its unit, or empty the cell"
            raise self._table.error(f"{name} is {quoted(cell)}, outside {low} to {high}; {fix}")
        if name == "gap_valid" and value not in (0, 1):
            raise self._table.error(f"{name} is {quoted(cell)}; write 0 or 1")
        for mark in self._unproven:
            if mark in cell:
                self._saw(mark, cell)
                break
        return value

    def check_decimal_mark(self) -> None:
        for mark, seen in self._marks.items():
            # Only where the comma is the custom does a point group thousands.
            if not seen.proves_decimal and (mark == "," or self._table.separator == ";"):
                raise self._table.error(
                    f"{quoted(seen.cell)} may be a decimal or thousands; "
                    "save with commas between cells, decimal points and no thousands separator",
                    seen.line,
                )

    def _read_other(self, name: str, cell: str) -> float:
        word = cell.strip().lower()
        if word in MISSING:
            return nan
        if name in FLAGS and word in FLAG_WORDS:
            return FLAG_WORDS[word]
        if word.startswith("\N{MINUS SIGN}"):
            return self.read(name, f"-{word[1:]}")
        wanted = "0 or 1" if name in FLAGS else "a plain number, with no unit or thousands mark"
        if name == "time_s":
            wanted = "seconds as a plain number, or remove the row"
        raise self._table.error(f"{name} is {quoted(cell)}; write {wanted}")

    def _saw(self, mark: str, cell: str) -> None:
        if other := self._marks.get("." if mark == "," else ","):
            raise self._table.error(
                f"{quoted(cell)} and {quoted(other.cell)} on line {other.line} have different "
                "decimal marks; use one throughout, and no thousands separator"
            )
        if not THOUSANDS.fullmatch(cell.strip()):
            self._marks[mark] = Sighting(self._table.line, cell, proves_decimal=True)
            self._unproven.remove(mark)
        elif mark not in self._marks:
            self._marks[mark] = Sighting(self._table.line, cell, proves_decimal=False)
