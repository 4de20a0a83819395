"""The steering wheel's rate of turn, from an IMU fixed to the wheel at any angle."""

from collections.abc import Sequence
from math import exp, radians

from edge_app.core.motion.gyro_offset import GyroOffset
from edge_app.core.motion.imu_seconds import ImuSeconds, burst_means
from edge_app.core.samples import ImuBurst, Speed
from edge_app.core.vectors import (
    ZERO,
    Scatter,
    Vector,
    angle_deg,
    dot,
    is_direction,
    length,
    minus,
    scaled,
    towards,
    unit,
)

# The chip also feels the car turn. That changes slowly, so only quick changes of rate count.
SLOW_S = 0.5
STEERED_RPS = radians(6)
# Faster than a car's body pitches, rolls or changes its yaw rate.
SURELY_STEERED_RPS = radians(30)
SURELY_STEERED_S = 0.5
# Gentler motion counts if its axis is raked like a column: the body's own are level or upright.
RAKE_SINES = (0.2, 0.9)
LEAST_STEERED_S = 3.0
MEMORY_S = 20.0
LEAST_SHARE_ON_AXIS = 0.85
MOVED_DEG = 20.0
GRAVITY_MEMORY_S = 10.0


class SteeringImu:
    def __init__(self, axis: Vector | None, speeds: Sequence[Speed]) -> None:
        self.axis = unit(axis) if axis and is_direction(axis) else None
        self.moves = 0
        self._seconds = ImuSeconds(speeds)
        self._offset = GyroOffset()
        self._slow_rps = self._gravity_mps2 = ZERO
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._scatter = Scatter()
        self._guess = ZERO
        self._steered_s = self._surely_s = 0.0

    def add(self, burst: ImuBurst, yaw_rps: float | None) -> float | None:
        """The wheel's rate in rad/s, left positive, or None while that is unknown."""
        accel, gyro = burst_means(burst)
        self._seconds.add(burst.t_ns, accel, gyro, len(burst.counts))
        if second := self._seconds.take(burst.t_ns):
            self._offset.add(second)
        if step_s := self._seconds.step_s:
            self._gravity_mps2 = towards(self._gravity_mps2, accel, step_s / GRAVITY_MEMORY_S)
            self._slow_rps = towards(self._slow_rps, gyro, step_s / (step_s + SLOW_S))
            quick = minus(gyro, self._slow_rps)
            if length(quick) > STEERED_RPS:
                self._learn(quick, step_s)
        else:
            self._slow_rps = gyro
        if self.axis is None or self._offset.rps is None:
            return None
        rate_rps = dot(minus(gyro, self._offset.rps), self.axis)
        # The column is raked, so a part of the car's own yaw lies along it.
        return rate_rps - (yaw_rps or 0.0) * dot(unit(accel), self.axis)

    def _learn(self, quick_rps: Vector, step_s: float) -> None:
        size_rps, keep = length(quick_rps), exp(-step_s / MEMORY_S)
        self._scatter.add(quick_rps, step_s / size_rps, keep)
        self._steered_s += step_s
        self._surely_s = self._surely_s * keep + (step_s if size_rps > SURELY_STEERED_RPS else 0)
        # Power iteration, a step a burst. The newest rate keeps it off a minor axis.
        pull = self._scatter.times(self._guess)
        other = self._scatter.times(unit(quick_rps))
        self._guess = guess = unit(pull if length(pull) >= length(other) else other)
        if self._steered_s < LEAST_STEERED_S:
            return
        # The driver's end of the column is the higher one, and from there left is anticlockwise.
        rake = dot(guess, unit(self._gravity_mps2))
        surely = self._surely_s >= SURELY_STEERED_S
        if not surely and not RAKE_SINES[0] < abs(rake) < RAKE_SINES[1]:
            return
        found = guess if rake >= 0 else scaled(guess, -1)
        if self.axis and surely and angle_deg(found, self.axis) > MOVED_DEG:
            self.axis = None
            self.moves += 1
            self._start_afresh()
        elif self._scatter.along(found) > LEAST_SHARE_ON_AXIS * self._scatter.total():
            self.axis = found
