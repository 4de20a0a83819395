"""What a live view shows: the unit at one moment, with what it has lately reported."""

from collections import deque

from msgspec import Struct

from edge_app.core.outputs import Alert, Health, MarkedWrong, PowerState, Private, Segment, Summary
from edge_app.unit.journal import Event, Snapshot
from edge_app.unit.recorder_messages import LogState

ALERTS_KEPT = 4


class RecentAlert(Struct):
    age_s: float
    kind: str
    sounded: bool
    reason: str
    marked_wrong: bool


class Status(Struct):
    """Whole in itself, so a viewer may join late or miss some."""

    now: Snapshot | None  # None: parked.
    power: str | None  # Why the unit is, or is not, on a trip.
    sensors: list[Health]
    cnn_probability: float | None
    alerts: list[RecentAlert]
    last_trip: Summary | None
    log: LogState | None = None


class StatusBoard:
    def __init__(self) -> None:
        self._power: str | None = None
        self._sensors: dict[str, Health] = {}
        self._cnn_probability: float | None = None
        self._alerts: deque[Alert] = deque(maxlen=ALERTS_KEPT)
        self._marks: deque[tuple[str, int]] = deque(maxlen=ALERTS_KEPT)
        self._log: LogState | None = None
        self._is_private = False
        self.last_trip: Summary | None = None

    def add(self, event: Event) -> None:
        if isinstance(event, Segment):
            self._cnn_probability = event.cnn_probability
        elif isinstance(event, Health):
            self._sensors[event.source] = event
        elif isinstance(event, Alert):
            self._alerts.append(event)
        elif isinstance(event, MarkedWrong):
            self._marks.append((event.kind, event.alert_ns))
        elif isinstance(event, LogState):
            self._log = event
        elif isinstance(event, PowerState):
            self._power = event.reason
        elif isinstance(event, Private):
            self._is_private = True
        elif isinstance(event, Summary):
            # Between trips no sensor is judged, and the last verdicts would pass for present ones.
            self.last_trip, self._cnn_probability = event, None
            self._sensors.clear()
            if self._is_private:
                self.last_trip, self._is_private = None, False
                self._alerts.clear()

    def status(self, t_ns: int, now: Snapshot | None, log: LogState | None = None) -> Status:
        alerts = [
            RecentAlert(
                round((t_ns - alert.t_ns) / 1e9, 1),
                alert.kind,
                alert.sounded,
                alert.reason,
                (alert.kind, alert.t_ns) in self._marks,
            )
            for alert in self._alerts
        ]
        sensors = list(self._sensors.values())
        probability, log = self._cnn_probability, log or self._log
        return Status(now, self._power, sensors, probability, alerts, self.last_trip, log)
