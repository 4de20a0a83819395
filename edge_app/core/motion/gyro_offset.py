"""A gyro's offset, which is up to 20 deg/s on an MPU6050 and drifts as the chip warms."""

from collections import deque
from math import dist, hypot, radians

from edge_app.core.motion.imu_seconds import ImuSecond
from edge_app.core.vectors import ZERO, Vector, towards

MEMORY_S = 90
STANDING_S = 2
STRAIGHT_WEIGHT = 5.0
# The offset is known once this many seconds, and half of all, lie this close to the median.
AGREEING_S = 25
AGREEING_RPS = radians(1.5)
SMOOTHING_RPS = radians(0.3)
# Several times the drift of a warming chip, yet too slow for a long bend to pass for an offset.
DRIFT_RPS_PER_S = radians(0.02)
SETTLING_S = 180


class GyroOffset:
    """The mean at a standstill. On the move, the median: a car mostly goes straight."""

    def __init__(self) -> None:
        self.rps: Vector | None = None
        self._recent: deque[tuple[Vector, float]] = deque(maxlen=MEMORY_S)
        self._median = ZERO
        self._standing_s = 0
        self._unsettled_s = SETTLING_S

    def add(self, second: ImuSecond, straight: bool = False) -> None:
        """`straight`: another sensor says that the car was not turning."""
        gyro = second.gyro_rps
        if second.speed_mps == 0 and second.quiet and self._stands(gyro):
            return
        if second.speed_mps != 0 or not second.quiet:
            self._standing_s = 0
        self._recent.append((gyro, STRAIGHT_WEIGHT if straight else 1.0))
        self._improve_median()
        if self.rps is None:
            self._improve_median()
            near = sum(w for each, w in self._recent if dist(each, self._median) < AGREEING_RPS)
            if near >= max(AGREEING_S, sum(w for _, w in self._recent) / 2):
                self.rps = self._median
        elif self._unsettled_s:
            self._unsettled_s -= 1
            self.rps = self._median
        elif apart_rps := dist(self.rps, self._median):
            self.rps = towards(self.rps, self._median, min(1.0, DRIFT_RPS_PER_S / apart_rps))

    def _stands(self, gyro: Vector) -> bool:
        """Speed also reads 0 as a car creeps off, so the seconds of a standstill must agree."""
        if self._standing_s and dist(gyro, self._recent[-1][0]) > SMOOTHING_RPS:
            self._standing_s = 0
        self._standing_s += 1
        if self._standing_s < STANDING_S:
            return False
        # The second before this one, which is now known not to be the start of a move.
        standing = self._recent[-1][0]
        share = max(0.1, 1 / (self._standing_s - STANDING_S + 1))
        self.rps = self._median = towards(self.rps or standing, standing, share)
        self._recent.append((gyro, STRAIGHT_WEIGHT))
        self._unsettled_s = 0
        return True

    def _improve_median(self) -> None:
        """One step of Weiszfeld's iteration for the geometric median."""
        median = self._median
        x = y = z = total = 0.0
        for gyro, weight in self._recent:
            weight /= hypot(dist(gyro, median), SMOOTHING_RPS)
            x += gyro[0] * weight
            y += gyro[1] * weight
            z += gyro[2] * weight
            total += weight
        self._median = (x / total, y / total, z / total)
