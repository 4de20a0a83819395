"""Acceleration from speed readings, which come in whole km/h, are often held, and have holes.

Only the instants at which the value changes are used: a repeated value may be a stale one, and
the step that follows it would then look steeper than the car's real change of speed.
"""

from collections import deque

from edge_app.core.motion.manoeuvres import Axis
from edge_app.core.samples import IMPOSSIBLE_MPS2, Speed
from edge_app.core.units import KMH_PER_MPS, SECOND_NS, to_ns

SPAN_NS = to_ns(0.9)
# Over a longer step a harsh second cannot be told from two mild ones.
HOLE_NS = to_ns(2.1)
SETTLED_NS = to_ns(1.5)
MPS2_PER_KMH_PER_NS = SECOND_NS / KMH_PER_MPS
# Rounding and timing can put this much between two readings, however close together.
STEP_KMH = 3.0
ROUNDING_KMH = 0.5


class SpeedSlope:
    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self.last: Speed | None = None
        self._is_unbroken = False
        self._changes: deque[Speed] = deque(maxlen=256)
        self._newest: Speed | None = None  # A change, until the next shows that it was no spike.

    def add(self, speed: Speed) -> None:
        last, self.last = self.last, speed
        if last is not None:
            step_ns = speed.t_ns - last.t_ns
            is_soon = 0 <= step_ns <= HOLE_NS and step_ns <= last.ttl_ns
            self._is_unbroken = is_soon and speed.source == last.source and speed.is_timed
            if not self._is_unbroken:
                self.close()
            elif speed.speed_kmh == last.speed_kmh:
                return
        newest, self._newest = self._newest, speed
        if newest is None:
            return
        change_kmh = speed.speed_kmh - newest.speed_kmh
        if (change_kmh > STEP_KMH or change_kmh < -STEP_KMH) and self._changes:
            before_kmh = newest.speed_kmh - self._changes[-1].speed_kmh
            if before_kmh * change_kmh < 0 and abs(before_kmh) > STEP_KMH:
                return
        self._accept(newest)

    def is_running(self, t_ns: int) -> bool:
        return self._is_unbroken and self.last is not None and t_ns - self.last.t_ns <= HOLE_NS

    def expire(self, t_ns: int) -> None:
        """A speed that has stopped changing ends a manoeuvre, and so does one that has gone."""
        latest = self._newest or (self._changes[-1] if self._changes else None)
        if self.last is None or latest is None or t_ns - latest.t_ns <= SETTLED_NS:
            return
        if t_ns - self.last.t_ns > HOLE_NS:
            self.close()
        elif self.last.t_ns - latest.t_ns > SETTLED_NS:
            if self._newest:
                self._accept(self._newest)
                self._newest = None
            self.axis.close()

    def close(self) -> None:
        # The last change before a hole may be the first sign of the fault; it is not used alone.
        if self._newest and self.axis.busy:
            self._accept(self._newest)
        self._newest = None
        self._forget()

    def _forget(self) -> None:
        self.axis.close()
        self._changes.clear()

    def _accept(self, speed: Speed) -> None:
        changes, t_ns, kmh = self._changes, speed.t_ns, speed.speed_kmh
        if changes:
            jump_kmh = abs(kmh - changes[-1].speed_kmh) - STEP_KMH
            if jump_kmh * MPS2_PER_KMH_PER_NS > IMPOSSIBLE_MPS2 * (t_ns - changes[-1].t_ns):
                self._forget()
        changes.append(speed)
        from_ns = t_ns - SPAN_NS
        if changes[0].t_ns > from_ns:
            return
        while changes[1].t_ns <= from_ns:
            changes.popleft()
        first = changes[0]
        span_ns, change_kmh = t_ns - first.t_ns, kmh - first.speed_kmh
        if span_ns > HOLE_NS:
            self.axis.close()
            return
        change_kmh += ROUNDING_KMH if change_kmh < 0 else -ROUNDING_KMH
        # The slope stands for the middle of its span, for as long as the last step took.
        step_ns = t_ns - changes[-2].t_ns
        to_ns = t_ns - (span_ns - step_ns) // 2
        self.axis.add(to_ns - step_ns, to_ns, change_kmh * MPS2_PER_KMH_PER_NS / span_ns)
