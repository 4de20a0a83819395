"""Reads a table's rows: a row for each moment, or Car Scanner's row for each reading."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from math import isfinite, isnan, nan
from statistics import median
from unicodedata import normalize

from edge_app.drives.csv_columns import FLAG_WORDS, FLAGS, MISSING, RANGES, THOUSANDS
from edge_app.drives.csv_table import quoted
from edge_app.drives.imports.counts import CountError, Counts
from edge_app.drives.imports.header import (
    CAR_SCANNER,
    OBDLINK,
    ROW_PER_READING,
    START_COMMENT,
    TWIZY,
    Header,
    read_header,
)
from edge_app.drives.imports.headings import (
    Pick,
    heading_of,
    is_plain_speed,
    mapped_headings,
    pick_columns,
)
from edge_app.drives.imports.log import SPEEDS, Log
from edge_app.drives.imports.sources import Rows, Sheet
from edge_app.drives.imports.stamps import CLOCK, HALF_DAY, Days, Stamps, unix_seconds
from edge_app.drives.mapping_option import ColumnMapping

NO_READING = MISSING | {"∞", "-∞", "inf", "-inf", "infinity", "-infinity", "nodata", "no data"}
GROUPED = re.compile(r"[+-]?\d{1,3}(?:([,. '])\d{3})(?:\1\d{3})*(?:[.,]\d+)?")
# OBDLink and the Twizy data set write their dates the American way.
MONTH_FIRST = re.compile(r"\b(0?[1-9]|1[0-2])/(\d\d?)/(\d{4})\b")
GPS_TIME_EVERY_ROWS = 7
EARLIEST_UNIX_S = 6e8
LONGEST_SLIP_S = 5
LEAST_GAP_M = 0.3  # So 25,000 mm is 25 m: nothing measures a gap of 25 mm to three places.


def _year_first(stamp: str) -> str:
    return MONTH_FIRST.sub(r"\3-\1-\2", stamp)


def number_of(cell: str) -> float:
    """Raises ValueError. One mark is the decimal one; with two, the first groups thousands."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        text = normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
        if grouped := GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        return float(text.replace(",", "."))


class RowReader:
    def __init__(self, log: Log, header: Header, mapping: ColumnMapping, counts: Counts) -> None:
        self._log, self.header, self._mapping = log, header, mapping
        self._counts = counts
        self._is_named_utc = bool(re.search("utc|unix|epoch", header.time.name + header.time.unit))
        self._stamps = Stamps(self._is_named_utc)
        self._days = Days()
        self._has_stamps = self._may_restart = False
        self._last_count_s = nan
        self._counts_run_back: bool | None = None
        self._unix_offsets_s: list[float] = []
        self.rows = 0

    def read(self, sheet: Sheet, header_line: int) -> None:
        log, header = self._log, self.header
        rows = self.timed(sheet[1](log.notes), header_line + header.has_units_row)
        (self.read_readings if header.layout == CAR_SCANNER else self.read_moments)(rows)
        if self._has_stamps:
            log.stamp = log.stamp or self._stamps.first
            if header.layout == TWIZY and log.stamp:
                log.stamp = _year_first(log.stamp[0]), log.stamp[1]
            return
        self._counts.check(self.header.time, log.times_s)
        if self._counts.is_serial:
            start = datetime.fromtimestamp(log.times_s[0], UTC)
            log.stamp = f"{start:%Y-%m-%d %H:%M:%S.%f}", log.times_s[0]
        for cells in sheet[0][: header_line - 1]:
            if cells and START_COMMENT.match(cells[0]):
                text = ",".join(cells)
                log.stamp = _year_first(text) if HALF_DAY.search(text) else text, 0.0

    def timed(self, rows: Rows, header_line: int) -> Iterator[tuple[int, float, list[str]]]:
        for line, cells in rows:
            if line <= header_line or not any(map(str.strip, cells)):
                continue
            width = len(self.header.headings)
            fits = len(cells) == width or (
                len(cells) > width and not "".join(cells[width:]).strip()
            )
            time_s = self._time_s(line, cells) if fits else None
            if time_s is not None:
                self.rows += 1
                yield line, time_s, cells
            elif cells[0].lstrip("\ufeff ").startswith("#"):
                self._may_restart = True
            elif again := read_header(cells, self._mapping, self.header.layout == OBDLINK):
                # Torque starts again with the columns that are chosen then.
                self.header, self._may_restart = again, True
            elif fits:
                cell = quoted(cells[self.header.time.place])
                self._log.leave_out("rows", f"line {line} has {cell}, no time to the second")
            else:
                self._log.leave_out("rows", f"line {line} has {len(cells)} cells, not {width}")

    def read_moments(self, rows: Iterable[tuple[int, float, list[str]]]) -> None:
        log = self._log
        for line, time_s, cells in rows:
            header = self.header
            if header.layout == OBDLINK and not "".join(cells).strip("0., "):
                log.add(time_s, {})  # The app's first row is zeros, before any reading.
                continue
            log.add(time_s, self._readings(line, cells, header.picks))
            if header.gps_time and self.rows % GPS_TIME_EVERY_ROWS == 1:
                unix_s = unix_seconds(cells[header.gps_time.place])
                self._unix_offsets_s += [] if unix_s is None else [unix_s - time_s]
                if unix_s is not None and log.stamp is None:
                    log.stamp = cells[header.gps_time.place], time_s  # For its zone.
        is_unix = self._is_named_utc and log.times_s and log.times_s[0] > EARLIEST_UNIX_S
        if self._stamps.is_utc if self._has_stamps else is_unix:
            log.unix_s_at_zero = 0.0
        elif self._unix_offsets_s:  # A median, as Torque repeats the last fix's time.
            log.unix_s_at_zero = median(self._unix_offsets_s)

    def read_readings(self, rows: Iterable[tuple[int, float, list[str]]]) -> None:
        """Each name and unit is a column, known only once all rows are seen."""
        at = {heading.name: heading.place for heading in self.header.headings}
        _, name_at, value_at, unit_at = (at[name] for name in ROW_PER_READING)
        places = pick_columns(self.header.headings, {})
        names: dict[tuple[str, str], int] = {}
        kept = []
        for line, time_s, cells in rows:
            number = names.setdefault((cells[name_at], cells[unit_at]), len(names))
            kept.append(
                (time_s, line, number, cells[value_at], self._readings(line, cells, places))
            )
        headings = [heading_of(n, f"{name} ({unit})") for (name, unit), n in names.items()]
        mapped = mapped_headings(headings, self._mapping)
        self.header.is_mapped = bool(mapped)
        picks = {p.heading.place: (key, p) for key, p in pick_columns(headings, mapped).items()}
        for time_s, line, number, cell, readings in sorted(kept, key=lambda row: row[0]):
            if number in picks:
                key, pick = picks[number]
                readings[key] = self._value(line, key, pick, cell)
            self._log.add(time_s, readings)

    def _readings(self, line: int, cells: list[str], picks: dict[str, Pick]) -> dict[str, float]:
        return {
            k: self._value(line, k, pick, cells[pick.heading.place]) for k, pick in picks.items()
        }

    def _value(self, line: int, key: str, pick: Pick, cell: str) -> float:
        low, high = RANGES["speed_kmh" if key in SPEEDS else key]
        try:
            value = number_of(cell) * pick.scale
            is_small_unit = key == "gap_m" and pick.scale <= 0.01
            if is_small_unit and value < LEAST_GAP_M and THOUSANDS.fullmatch(cell.strip()):
                value *= 1000
        except ValueError:
            word = cell.strip().lower()
            if word in NO_READING:
                return nan
            if key in FLAGS and word in FLAG_WORDS:
                return FLAG_WORDS[word]
            problem = "no number"
        else:
            if low <= value <= high:
                if key in SPEEDS and key not in self._log.labels:
                    self._name_speed(key, pick)
                return value
            if not isfinite(value) or (key in SPEEDS and cell.strip() in ("-1", "-1.0")):
                return nan  # -1 is a phone's word for no speed.
            problem = "out of range"
        where = f"line {line} has {quoted(cell)} for {quoted(pick.heading.text)}"
        self._log.leave_out("values", f"{where}, which is {problem}")
        return nan

    def _name_speed(self, key: str, pick: Pick) -> None:
        text = self._log.labels[key] = pick.heading.text
        if not (is_plain_speed(pick.heading) or "speed" in self._mapping):
            self._log.notes.append(f"{quoted(text)} was taken for the car's speed, by its unit")

    def _time_s(self, line: int, cells: list[str]) -> float | None:
        time, date = self.header.time, self.header.date
        cell = cells[time.place]
        try:
            if ":" in cell:
                raise ValueError
            count = number_of(cell)
        except ValueError:
            if date:
                cell = f"{CLOCK.sub('', cells[date.place])} {cell}"
            time_s = self._stamps.seconds(cell)
            self._has_stamps |= time_s is not None
            return time_s
        if self._has_stamps or not abs(count) < 2**63:
            return None
        time_s = self._counts.seconds(time, cell, count)
        if self.header.layout == CAR_SCANNER:
            return self._days.seconds(time_s)
        self._check_direction(line, cell, time_s)
        return time_s

    def _check_direction(self, line: int, cell: str, time_s: float) -> None:
        """A count that turns round is another vehicle, or thousands taken for decimals."""
        step_s, self._last_count_s = time_s - self._last_count_s, time_s
        if self._may_restart or isnan(step_s) or not step_s:
            self._may_restart = False
        elif self._counts_run_back is None:
            self._counts_run_back = step_s < 0
        elif (step_s < 0) != self._counts_run_back and (
            abs(step_s) > LONGEST_SLIP_S or abs(time_s) * 500 < abs(step_s)
        ):
            raise CountError(
                f"on line {line} the time turns back, to {quoted(cell)}; sort the rows by time, "
                "keep one drive to a file, and write no thousands separator"
            )
