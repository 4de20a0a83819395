"""The last few seconds of headway and speed: is the gap opening, or is this an emergency stop?

It does not ask the tracker, since a Mobileye's standard output gives a headway and no track.
"""

from collections import deque
from itertools import combinations
from typing import NamedTuple

from edge_app.core.settings import Rules
from edge_app.core.units import KMH_PER_MPS, MILLISECOND_NS, SECOND_NS

PERIOD_NS = 200 * MILLISECOND_NS
MEMORY_NS = 3 * SECOND_NS
# Over less than these, sensor noise or one step of a whole km/h would pass for a trend.
GAP_TREND_NS = 900 * MILLISECOND_NS
SPEED_TREND_NS = 500 * MILLISECOND_NS
OPENING_MPS = 0.5  # About what lifting off the accelerator gives within a second.
CLOSING_MPS = 1.0
NEAR_S = 3.0
HARD_BRAKE_MPS2 = 3.5  # Nobody brakes this hard for comfort.


class Moment(NamedTuple):
    t_ns: int
    headway_s: float | None
    speed_mps: float


class RecentRoad:
    """Call `add` once `due_ns` has come."""

    def __init__(self, start_ns: int, rules: Rules) -> None:
        self._hard_brake_mps2 = min(HARD_BRAKE_MPS2, rules.decel_mps2)
        self._moments: deque[Moment] = deque()
        self._is_opening: bool | None = None
        self.due_ns = start_ns

    def add(self, t_ns: int, headway_s: float | None, speed_kmh: float | None) -> None:
        # Kept on the beat of the unit's ticks, so that a tick pays for this and not a range frame.
        self.due_ns = t_ns + PERIOD_NS - (t_ns - self.due_ns) % PERIOD_NS
        moments = self._moments
        if speed_kmh is not None:
            moments.append(Moment(t_ns, headway_s, speed_kmh / KMH_PER_MPS))
        while moments and t_ns - moments[0].t_ns > MEMORY_NS:
            moments.popleft()
        self._is_opening = None

    def is_opening(self) -> bool:
        """The lead is pulling away, or the driver is dropping back."""
        if self._is_opening is None:
            self._is_opening = any(_opens(then, self._moments[-1]) for then in self._moments)
        return self._is_opening

    def is_braking_hard(self) -> bool:
        moments = self._moments
        for then in reversed(moments):
            now = moments[-1]
            if (span_ns := now.t_ns - then.t_ns) >= SPEED_TREND_NS:
                lost_mps = then.speed_mps - now.speed_mps
                return lost_mps * SECOND_NS >= self._hard_brake_mps2 * span_ns
        return False

    def closed_on_near_target(self) -> bool:
        return any(_closes(then, now) for then, now in combinations(self._moments, 2))


def _opens(then: Moment, now: Moment) -> bool:
    span_ns = now.t_ns - then.t_ns
    if span_ns < GAP_TREND_NS or then.headway_s is None or now.headway_s is None:
        return False
    return (now.headway_s - then.headway_s) * now.speed_mps * SECOND_NS >= OPENING_MPS * span_ns


def _closes(then: Moment, now: Moment) -> bool:
    if now.headway_s is None or now.headway_s >= NEAR_S:
        return False
    if then.headway_s is None:  # It has only just appeared.
        return True
    closed_m = then.headway_s * then.speed_mps - now.headway_s * now.speed_mps
    return closed_m * SECOND_NS >= CLOSING_MPS * max(now.t_ns - then.t_ns, GAP_TREND_NS)
