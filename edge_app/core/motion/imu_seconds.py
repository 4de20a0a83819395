"""An IMU's bursts, averaged to about a second each and paired with the speed at that time."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import dist, radians

from edge_app.core.samples import IMU_COUNTS_PER_DPS, IMU_COUNTS_PER_G, ImuBurst, Source, Speed
from edge_app.core.units import GRAVITY_MPS2, KMH_PER_MPS, SECOND_NS, to_ns
from edge_app.core.vectors import ZERO, Vector, plus, scaled

MPS2_PER_COUNT = GRAVITY_MPS2 / IMU_COUNTS_PER_G
RPS_PER_COUNT = radians(1 / IMU_COUNTS_PER_DPS)
SHORTEST_NS = to_ns(0.95)
HOLE_NS = to_ns(0.6)
QUIET_RPS = radians(1.5)
# Typical delays. A wrong guess weakens the evidence for the axes, but does not turn it.
GPS_DELAY_NS = to_ns(0.8)
CAR_DELAY_NS = to_ns(0.15)
SPEED_HOLE_NS = to_ns(2.1)
SPEED_WAIT_NS = to_ns(2.5)


@dataclass(slots=True)
class ImuSecond:
    """Means in the chip's axes, offsets included. Rates are in radians a second."""

    t_ns: int  # Its middle.
    span_s: float
    accel_mps2: Vector
    gyro_rps: Vector
    quiet: bool  # The gyro hardly varied.
    follows: bool  # No hole since the second before.
    speed_mps: float | None = None
    speed_source: Source | None = None


def burst_means(burst: ImuBurst) -> tuple[Vector, Vector]:
    """Acceleration in m/s2 and rotation in rad/s."""
    ax, ay, az, gx, gy, gz = map(sum, zip(*burst.counts, strict=True))
    a, g = MPS2_PER_COUNT / len(burst.counts), RPS_PER_COUNT / len(burst.counts)
    return (ax * a, ay * a, az * a), (gx * g, gy * g, gz * g)


class ImuSeconds:
    def __init__(self, speeds: Sequence[Speed]) -> None:
        self._speeds = speeds
        self._waiting: deque[ImuSecond] = deque(maxlen=8)
        self._last_ns: int | None = None
        self.step_s = 0.0  # Since the burst before; 0 after a hole.
        self._begin(0, follows=False)

    def _begin(self, t_ns: int, follows: bool) -> None:
        self._start_ns = t_ns
        self._follows = follows
        self._records = 0
        self._accel = self._gyro = self._first_rps = ZERO
        self._quiet = True

    def add(self, t_ns: int, accel_mps2: Vector, gyro_rps: Vector, records: int) -> None:
        last_ns, self._last_ns = self._last_ns, t_ns
        if last_ns is None or abs(t_ns - last_ns) > HOLE_NS:
            self.step_s = 0.0
            self._begin(t_ns, follows=False)
            return
        self.step_s = max(0, t_ns - last_ns) / SECOND_NS
        if not self._records:
            self._first_rps = gyro_rps
        elif self._quiet and dist(gyro_rps, self._first_rps) > QUIET_RPS:
            self._quiet = False
        self._records += records
        self._accel = plus(self._accel, accel_mps2, records)
        self._gyro = plus(self._gyro, gyro_rps, records)
        span_ns = t_ns - self._start_ns
        if span_ns >= SHORTEST_NS:
            accel, gyro = (scaled(each, 1 / self._records) for each in (self._accel, self._gyro))
            middle_ns, span_s = t_ns - span_ns // 2, span_ns / SECOND_NS
            self._waiting.append(
                ImuSecond(middle_ns, span_s, accel, gyro, self._quiet, self._follows)
            )
            self._begin(t_ns, follows=True)

    def take(self, t_ns: int) -> ImuSecond | None:
        """The next second whose speed has come, or is not going to."""
        if not self._waiting:
            return None
        second = self._waiting[0]
        if self._speeds and _true_ns(self._speeds[-1]) >= second.t_ns:
            self._find_speed(second)
        elif t_ns - second.t_ns < SPEED_WAIT_NS:
            return None
        return self._waiting.popleft()

    def _find_speed(self, second: ImuSecond) -> None:
        after = self._speeds[-1]
        t_ns = second.t_ns + after.t_ns - _true_ns(after)
        for before in reversed(self._speeds):
            if before.source != after.source:
                return
            if before.t_ns < t_ns:
                if (span_ns := after.t_ns - before.t_ns) <= SPEED_HOLE_NS:
                    change_kmh = (after.speed_kmh - before.speed_kmh) * (t_ns - before.t_ns)
                    second.speed_mps = (before.speed_kmh + change_kmh / span_ns) / KMH_PER_MPS
                    second.speed_source = after.source
                return
            after = before


def _true_ns(speed: Speed) -> int:
    return speed.t_ns - (GPS_DELAY_NS if speed.source == "gps" else CAR_DELAY_NS)
