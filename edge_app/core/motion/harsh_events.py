"""Harsh events from the accelerometer where it was watching, and otherwise from speed.

Both are measured all the time, and an event waits a few seconds before it is put out. By then it
is known whether the accelerometer saw all of it, and whether the box had just moved.
"""

from math import radians

from msgspec.structs import replace

from edge_app.core.event_settings import Events
from edge_app.core.motion.accel_stream import AccelStream
from edge_app.core.motion.manoeuvres import LEVELS, Axis
from edge_app.core.motion.speed_slope import SpeedSlope
from edge_app.core.outputs import HarshEvent, Output
from edge_app.core.samples import Speed
from edge_app.core.units import KMH_PER_MPS, SECOND_NS, to_ns

WAIT_NS = to_ns(3.0)
LONGEST_WAIT_NS = to_ns(15.0)
# Two parts of one manoeuvre: split by a short hole, or seen by two sensors, one of them late.
SPLIT_NS = to_ns(0.8)
LATE_NS = to_ns(1.5)
STRAIGHT_MPS2 = 0.5


class HarshEvents:
    def __init__(self, events: Events, outputs: list[Output]) -> None:
        self._outputs = outputs
        self.along = AccelStream(Axis(False, "imu", events, self._add))
        self.sideways = AccelStream(Axis(True, "imu", events, self._add))
        self.slope = SpeedSlope(Axis(False, "speed", events, self._add))
        self._turning = AccelStream(Axis(True, "speed", events, self._add))
        self._waiting: list[HarshEvent] = []
        self._last_out: dict[str, HarshEvent] = {}
        self._turning_mps2 = 0.0
        self._speed_before: Speed | None = None
        self._standing_since_ns: int | None = None
        self._has_moved = False

    def add_yaw_rate(self, t_ns: int, yaw_dps: float) -> None:
        speed = self.slope.last
        if speed is not None and t_ns - speed.t_ns <= speed.ttl_ns:
            self._turning_mps2 = radians(yaw_dps) * speed.speed_kmh / KMH_PER_MPS
            self._turning.add(t_ns, self._turning_mps2)

    def disown_imu(self) -> None:
        """The box has moved, so what the IMU has shown in the last seconds was not the car."""
        for stream in (self.along, self.sideways, self._turning):
            stream.disown()
        self._waiting = [
            each
            for each in self._waiting
            if each.measured_by == "speed" and each.kind != "cornering"
        ]

    def on_second(self, t_ns: int, from_file: bool) -> None:
        speed = self.slope.last
        if speed is not None and t_ns - speed.t_ns > speed.ttl_ns:
            speed = None
        if from_file:
            self._learn_offsets(speed)
        self._has_moved |= speed is not None and speed.speed_kmh > 0
        if speed is None or speed.speed_kmh:
            self._standing_since_ns = None
        elif self._standing_since_ns is None:
            self._standing_since_ns = t_ns
        self.slope.expire(t_ns)
        for stream in (self.along, self.sideways, self._turning):
            stream.expire(t_ns)
        if self._waiting:
            self._put_out(t_ns, [each for each in self._waiting if self._is_due(each, t_ns)])

    def coverage(self, t_ns: int) -> tuple[bool, bool]:
        """Whether a harsh manoeuvre would be seen now: along the car, and across it."""
        return (
            self.along.is_running(t_ns) or self.slope.is_running(t_ns),
            self.sideways.is_running(t_ns) or self._turning.is_running(t_ns),
        )

    def finish(self, t_ns: int) -> None:
        self.slope.close()
        for stream in (self.along, self.sideways, self._turning):
            stream.axis.close()
        self._put_out(t_ns, self._waiting.copy())

    def _learn_offsets(self, speed: Speed | None) -> None:
        before, self._speed_before = self._speed_before, speed
        along_mps2 = None if speed else 0.0  # With no speed: a car's mean acceleration is nil.
        if speed and before and speed.source == before.source and speed.t_ns > before.t_ns:
            change_mps = (speed.speed_kmh - before.speed_kmh) / KMH_PER_MPS
            along_mps2 = change_mps * SECOND_NS / (speed.t_ns - before.t_ns)
        self.along.learn_offset(along_mps2)
        self.sideways.learn_offset(0.0 if abs(self._turning_mps2) < STRAIGHT_MPS2 else None)
        self._turning_mps2 = 0.0

    def _add(self, event: HarshEvent) -> None:
        # Harsh from the IMU's first reading, with no sign of motion, is a car parked on a hill.
        at_start = event.measured_by == "imu" and event.start_ns - self.along.since_ns < SPLIT_NS
        speed = self.slope.last
        if not at_start or self._has_moved or (speed and speed.speed_kmh):
            self._waiting.append(event)

    def _is_due(self, event: HarshEvent, t_ns: int) -> bool:
        waited_ns = t_ns - event.end_ns
        if event.kind == "cornering":
            busy = self.sideways.axis.busy or self._turning.axis.busy
        else:
            busy = self.along.axis.busy or self.slope.axis.busy
        return waited_ns >= (LONGEST_WAIT_NS if busy else WAIT_NS)

    def _put_out(self, t_ns: int, due: list[HarshEvent]) -> None:
        for event in sorted(due, key=lambda each: each.start_ns):
            if event not in self._waiting:
                continue
            self._waiting.remove(event)
            if not self._counts(event):
                continue
            for other in sorted(self._waiting, key=lambda each: each.start_ns):
                if _same_manoeuvre(event, other) and self._counts(other):
                    self._waiting.remove(other)
                    event = _joined(event, other)
            last = self._last_out.get(event.kind)
            if last is None or not _same_manoeuvre(last, event):
                self._last_out[event.kind] = event
                self._outputs.append(replace(event, t_ns=t_ns))

    def _counts(self, event: HarshEvent) -> bool:
        if event.measured_by == "imu":  # A car that stands still is being tilted or rocked.
            return self._standing_since_ns is None or event.start_ns < self._standing_since_ns
        stream = self.sideways if event.kind == "cornering" else self.along
        return not (stream.since_ns <= event.start_ns and event.end_ns <= stream.until_ns)


def _same_manoeuvre(a: HarshEvent, b: HarshEvent) -> bool:
    slack_ns = SPLIT_NS if a.measured_by == b.measured_by else LATE_NS
    return a.kind == b.kind and max(a.start_ns, b.start_ns) - min(a.end_ns, b.end_ns) < slack_ns


def _joined(a: HarshEvent, b: HarshEvent) -> HarshEvent:
    worse = max(a, b, key=lambda each: (LEVELS.index(each.level), each.peak_mps2))
    return replace(
        worse,
        start_ns=min(a.start_ns, b.start_ns),
        end_ns=max(a.end_ns, b.end_ns),
        peak_mps2=max(a.peak_mps2, b.peak_mps2),
    )
