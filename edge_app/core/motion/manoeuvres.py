"""Finds harsh manoeuvres in a stream of accelerations, by hold time and hysteresis."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from edge_app.core.event_settings import Events, Levels
from edge_app.core.outputs import HarshEvent
from edge_app.core.units import to_ns

Kind: TypeAlias = Literal["acceleration", "braking", "cornering"]
Measure: TypeAlias = Literal["imu", "speed"]
Report: TypeAlias = Callable[[HarshEvent], None]

LEVELS: tuple[Literal["low", "medium", "high"], ...] = ("low", "medium", "high")
# Burst times jitter: three of them may span a little less than 0.3 s.
HOLD_TOLERANCE = 0.95


class Manoeuvre:
    """One direction of one axis. Its level is the highest that was held for the hold time."""

    def __init__(
        self, kind: Kind, by: Measure, levels: Levels, events: Events, report: Report
    ) -> None:
        self.kind, self._by, self._levels, self._report = kind, by, levels, report
        self._hold_ns = to_ns(events.hold_s * HOLD_TOLERANCE)
        self._release_mps2 = levels[0] * (1 - events.hysteresis_percent / 100)
        self._clear()

    def _clear(self) -> None:
        self.start_ns: int | None = None
        self._end_ns = 0
        self._level = -1
        self._peak_mps2 = 0.0
        self._over_since_ns: list[int | None] = [None] * len(LEVELS)

    def add(self, from_ns: int, to_ns: int, mps2: float) -> None:
        if mps2 < (self._release_mps2 if self._level >= 0 else self._levels[0]):
            self.close()
            return
        if self.start_ns is None:
            self.start_ns = from_ns
        self._end_ns = to_ns
        self._peak_mps2 = max(self._peak_mps2, mps2)
        for level in range(self._level + 1, len(LEVELS)):
            since_ns = self._over_since_ns[level]
            if mps2 < self._levels[level]:
                since_ns = None
            elif since_ns is None:
                since_ns = from_ns
            self._over_since_ns[level] = since_ns
            if since_ns is not None and to_ns - since_ns >= self._hold_ns:
                self._level = level

    def close(self) -> None:
        if self.start_ns is None:
            return
        if self._level >= 0:
            level, peak_mps2 = LEVELS[self._level], round(self._peak_mps2, 2)
            end_ns = self._end_ns
            self._report(
                HarshEvent(end_ns, self.start_ns, end_ns, self.kind, level, peak_mps2, self._by)
            )
        self._clear()


class Axis:
    """Both directions along the car, or across it."""

    def __init__(self, sideways: bool, by: Measure, events: Events, report: Report) -> None:
        kinds: tuple[Kind, Kind] = ("acceleration", "braking")
        levels = events.acceleration_mps2, events.braking_mps2
        if sideways:
            kinds, levels = ("cornering", "cornering"), (events.cornering_mps2,) * 2
        self._positive = Manoeuvre(kinds[0], by, levels[0], events, report)
        self._negative = Manoeuvre(kinds[1], by, levels[1], events, report)
        self._calm_from, self._calm_to = -levels[1][0], levels[0][0]
        self.busy = False

    def add(self, from_ns: int, to_ns: int, mps2: float) -> None:
        """The mean acceleration over a span of time."""
        if self.busy or not self._calm_from < mps2 < self._calm_to:
            self._positive.add(from_ns, to_ns, mps2)
            self._negative.add(from_ns, to_ns, -mps2)
            self.busy = self._positive.start_ns is not None or self._negative.start_ns is not None

    def close(self) -> None:
        if self.busy:
            self._positive.close()
            self._negative.close()
            self.busy = False
