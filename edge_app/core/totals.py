"""Adds a drive up into its summary."""

from collections import Counter
from collections.abc import Iterable

from edge_app.core.outputs import (
    Alert,
    Envelope,
    HarshEvent,
    Health,
    MarkedWrong,
    Output,
    Row,
    Summary,
)
from edge_app.core.samples import LinkErrors, Speed
from edge_app.core.units import SECOND_NS

HOUR_NS = 3600 * SECOND_NS
# A slow log has the odd quick step. That is too little to say that a trip had no harsh event.
LEAST_COVERED_SHARE = 0.25


class Totals:
    def __init__(self) -> None:
        self._speed: Speed | None = None
        self._distance_km = 0.0
        self._max_speed_kmh: float | None = None
        self._rows = self._known_rows = self._aggressive_rows = 0
        self._valid_rows: Counter[str] = Counter()
        self._lost_frames: Counter[str] = Counter()
        self._alerts: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
        self._silenced: Counter[str] = Counter()
        self._events: Counter[str] = Counter()
        self._marked_wrong: Counter[str] = Counter()
        self._envelope_rows: Counter[int | None] = Counter()
        self._moving_rows = self._rows_within_envelope = 0

    def add_speed(self, speed: Speed) -> None:
        """Distance counts only while the speed is known."""
        before, self._speed = self._speed, speed
        if before and 0 < (span_ns := speed.t_ns - before.t_ns) <= before.ttl_ns:
            self._distance_km += (before.speed_kmh + speed.speed_kmh) / 2 * span_ns / HOUR_NS
        if self._max_speed_kmh is None or speed.speed_kmh > self._max_speed_kmh:
            self._max_speed_kmh = speed.speed_kmh

    def add_row(self, row: Row, sensors: Iterable[Health], envelope: Envelope | None) -> None:
        self._rows += 1
        self._known_rows += row.aggressive is not None
        self._aggressive_rows += bool(row.aggressive)
        self._valid_rows["speed"] += row.speed_kmh is not None
        self._valid_rows["gap"] += row.gap_valid
        self._valid_rows["events"] += row.events_covered
        self._valid_rows["cornering"] += row.cornering_covered
        for sensor in sensors:
            self._valid_rows[sensor.source] += sensor.ok
        closing_kmh = envelope.closing_kmh if envelope else None
        self._envelope_rows[closing_kmh] += 1
        if row.speed_kmh and closing_kmh is not None:
            self._moving_rows += 1
            self._rows_within_envelope += row.speed_kmh <= closing_kmh

    def add_link_errors(self, errors: LinkErrors) -> None:
        self._lost_frames[errors.source] += errors.lost_frames

    def add_outputs(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if isinstance(output, Alert):
                self._alerts[output.sounded][output.kind] += 1
                if output.silenced:
                    self._silenced[output.kind] += 1
            elif isinstance(output, HarshEvent):
                self._events[output.kind] += 1
            elif isinstance(output, MarkedWrong):
                self._marked_wrong[output.kind] += 1

    def summary(self, t_ns: int, duration_s: float) -> Summary:
        envelopes, moving = self._envelope_rows.most_common(), self._moving_rows
        return Summary(
            t_ns,
            duration_s=round(duration_s, 3),
            distance_km=round(self._distance_km, 4),
            max_speed_kmh=self._max_speed_kmh,
            known_rows=self._known_rows,
            aggressive_rows=self._aggressive_rows,
            alerts_sounded=dict(self._alerts[True]),
            alerts_held_back=dict(self._alerts[False]),
            valid_share={name: round(n / self._rows, 4) for name, n in self._valid_rows.items()},
            lost_frames=dict(self._lost_frames),
            alerts_marked_wrong=dict(self._marked_wrong),
            alerts_silenced=dict(self._silenced),
            harsh_events={
                "acceleration": self._count_if_covered("acceleration", "events"),
                "braking": self._count_if_covered("braking", "events"),
                "cornering": self._count_if_covered("cornering", "cornering"),
            },
            envelope_kmh=envelopes[0][0] if envelopes else None,
            envelope_share={
                "unknown" if kmh is None else str(kmh): round(n / self._rows, 4)
                for kmh, n in envelopes
            },
            within_envelope_share=round(self._rows_within_envelope / moving, 4) if moving else None,
        )

    def _count_if_covered(self, kind: str, coverage: str) -> int | None:
        is_covered = self._valid_rows[coverage] > LEAST_COVERED_SHARE * self._valid_rows["speed"]
        return self._events[kind] if is_covered else None
