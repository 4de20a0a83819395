"""What every importer gives: rows of readings in our units, not yet cleaned or in order."""

from array import array
from collections import Counter
from collections.abc import Mapping
from math import nan
from pathlib import Path

from edge_app.errors import SafeGapError

# Speed columns are keyed apart from the rest, as a log may have several.
VEHICLE_SPEED = "vehicle_speed"
GPS_SPEED = "gps_speed"
SPEEDS = (VEHICLE_SPEED, GPS_SPEED)  # Best first.
SEGMENT = "segment"  # No distance is counted between rows that differ in it.
MOST_BAD_SHARE = 0.1


class Log:
    """`columns` are named as in a drive CSV. NaN is no reading."""

    def __init__(self, path: Path, layout: str) -> None:
        self.path = path
        self.layout = layout
        self.times_s = array("d")
        self.columns: dict[str, array[float]] = {}
        self.labels: dict[str, str] = {}  # What the file calls each speed.
        self.unix_s_at_zero: float | None = None  # None: the time zone is unknown.
        self.stamp: tuple[str, float] | None = None  # A date and time as written, and its time_s.
        self.facts: dict[str, object] = {}
        self.notes: list[str] = []
        self._faults: Counter[str] = Counter()
        self._first_faults: dict[str, str] = {}

    def add(self, time_s: float, readings: Mapping[str, float]) -> None:
        for name in readings:
            if name not in self.columns:
                self.columns[name] = array("d", [nan]) * len(self.times_s)
        self.times_s.append(time_s)
        for name, column in self.columns.items():
            column.append(readings.get(name, nan))

    def error(self, problem: str) -> SafeGapError:
        return SafeGapError(f"{self.path}: {problem}")

    def leave_out(self, what: str, why: str) -> None:
        """`what` is a plural such as "rows"; `why` gives the place and the cause."""
        self._faults[what] += 1
        self._first_faults.setdefault(what, why)

    def settle_faults(self, fix: str, readings: int | None = None) -> None:
        """A few are damage, worth a note. Many mean that the file was misunderstood."""
        for what, count in self._faults.items():
            first, good = self._first_faults[what], readings or len(self.times_s)
            if count > MOST_BAD_SHARE * good:
                raise self.error(f"{first} ({what} like it: {count:,}); {fix}")
            self.notes.append(f"{what} left out: {count:,}; the first: {first}")
