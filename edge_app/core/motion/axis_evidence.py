"""What ordinary driving shows of the car's axes, in forms that no accelerometer offset can turn.

With F forward, the chip reads  f = a F + v (w x F) + g + offset,  where v is the speed, a its
rate of change, w the rotation and g gravity, which turns as  dg/dt = g x w.  Between two instants
a few seconds apart the offset drops out and the gyro accounts for hills and banking, so what is
left of the change in f lies along F. A whole turn, for its part, is a rotation about "up".
"""

from collections import deque
from math import copysign, hypot, radians
from typing import NamedTuple

from edge_app.core.motion.imu_seconds import ImuSecond
from edge_app.core.units import GRAVITY_MPS2, KMH_PER_MPS, SECOND_NS
from edge_app.core.vectors import ZERO, Vector, cross, dot, length, minus, plus, scaled, unit

APART_S = 4
# Speed has no sign. Nobody reverses this fast.
SURELY_FORWARD_MPS = 25 / KMH_PER_MPS
PERHAPS_STOPPED_MPS = 1.0
HELD_SURGES = 10
# What a straight road leaves unexplained, and what is added in a turn: a share of the sideways
# acceleration (scale errors, late speed), and an amount per rad/s (lever arm, tilted gravity).
STRAIGHT_NOISE_MPS2 = 0.08
TURN_NOISE_SHARE = 0.05
TURN_NOISE_MPS = 4.0
TURNING_RPS = radians(2)
SMALLEST_TURN_RAD = radians(20)
LARGEST_TURN_RAD = radians(120)


class Steady(NamedTuple):
    """A second, smoothed with its neighbours so that it matches the change of speed across it."""

    accel_mps2: Vector
    swing_mps2: Vector  # v w
    attitude_rad: Vector  # The running sum of w.
    speed_mps: float
    speeding_up_mps2: float
    yaw_rps: float

    def gravity_mps2(self, forward: Vector) -> Vector:
        """The chip's offset is still in it."""
        own = plus(cross(self.swing_mps2, forward), forward, self.speeding_up_mps2)
        return minus(self.accel_mps2, own)


class Surge(NamedTuple):
    """A change of acceleration: `felt_mps2` should be `forward` times `expected_mps2`."""

    felt_mps2: Vector
    expected_mps2: float
    weight: float  # 1 on a straight road.


class Turn(NamedTuple):
    axis: Vector  # Upwards, whichever way the car turned.
    angle_rad: float  # Left is positive.
    sideways_mps2: float


class SurgeFinder:
    def __init__(self) -> None:
        self._seconds: deque[tuple[ImuSecond, float, Vector, Vector]] = deque(maxlen=3)
        self._steady: deque[Steady] = deque(maxlen=APART_S + 1)
        self._attitude = ZERO
        self._held: deque[Surge] = deque(maxlen=HELD_SURGES)
        self._forward_for_s = 0  # Counts down from a stop, to take in the end of the braking.

    def add(self, second: ImuSecond, rate_rps: Vector, up: Vector) -> Steady | None:
        seconds = self._seconds
        # Two sources differ in scale and delay, so nothing is compared across a change.
        if not (second.follows and seconds and seconds[-1][0].speed_source == second.speed_source):
            seconds.clear()
            self._steady.clear()
            self._held.clear()
            self._forward_for_s = 0
            self._attitude = ZERO
        if second.speed_mps is None:
            return None
        middle = plus(self._attitude, rate_rps, second.span_s / 2)
        self._attitude = plus(self._attitude, rate_rps, second.span_s)
        seconds.append((second, second.speed_mps, rate_rps, middle))
        if len(seconds) < 3:
            return None
        (s0, v0, w0, r0), (s1, v1, w1, r1), (s2, v2, w2, r2) = seconds
        steady = Steady(
            _smooth(s0.accel_mps2, s1.accel_mps2, s2.accel_mps2),
            _smooth(scaled(w0, v0), scaled(w1, v1), scaled(w2, v2)),
            _smooth(r0, r1, r2),
            v1,
            (v2 - v0) * SECOND_NS / (s2.t_ns - s0.t_ns),
            (abs(dot(w0, up)) + 2 * abs(dot(w1, up)) + abs(dot(w2, up))) / 4,
        )
        self._steady.append(steady)
        return steady

    def surges(self, forward: Vector, up: Vector) -> list[Surge]:
        """Those that the newest second completes. A rough `forward` will do, or zero."""
        last = self._steady[-1]
        if len(self._steady) > APART_S:
            self._held.append(self._surge(self._steady[0], last, forward, up))
        if last.speed_mps >= SURELY_FORWARD_MPS:
            self._forward_for_s = APART_S
        elif last.speed_mps < PERHAPS_STOPPED_MPS and not self._forward_for_s:
            # A start from here counts only if it goes on to a speed that proves it forward.
            self._held.clear()
        elif self._forward_for_s and (
            last.speed_mps < PERHAPS_STOPPED_MPS or self._forward_for_s < APART_S
        ):
            self._forward_for_s -= 1
        if not self._forward_for_s:
            return []
        surges = list(self._held)
        self._held.clear()
        return surges

    def _surge(self, first: Steady, last: Steady, forward: Vector, up: Vector) -> Surge:
        swing = minus(last.swing_mps2, first.swing_mps2)
        rotation = minus(last.attitude_rad, first.attitude_rad)
        felt = minus(minus(last.accel_mps2, first.accel_mps2), cross(swing, forward))
        felt = plus(felt, cross(rotation, up), GRAVITY_MPS2)
        expected = last.speeding_up_mps2 - first.speeding_up_mps2
        # A jump in the speed that the chip did not feel is the speed's fault, and proves nothing.
        expected = copysign(min(abs(expected), length(felt)), expected)
        yaw_rps = max(first.yaw_rps, last.yaw_rps, abs(dot(rotation, up)) / APART_S)
        turn_noise = hypot(TURN_NOISE_SHARE * dot(swing, up), TURN_NOISE_MPS * yaw_rps)
        return Surge(felt, expected, 1 / (1 + (turn_noise / STRAIGHT_NOISE_MPS2) ** 2))


class TurnFinder:
    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._rotation = ZERO
        self._sideways = 0.0

    def add(self, second: ImuSecond, rate_rps: Vector, up: Vector) -> Turn | None:
        if not second.follows:
            self._begin()
        yaw_rps, angle_rad = dot(rate_rps, up), dot(self._rotation, up)
        turning = abs(yaw_rps) > TURNING_RPS and second.speed_mps != 0
        turn = None
        if not turning or yaw_rps * angle_rad < 0 or abs(angle_rad) > LARGEST_TURN_RAD:
            if abs(angle_rad) > SMALLEST_TURN_RAD:
                axis = unit(scaled(self._rotation, angle_rad))
                turn = Turn(axis, angle_rad, self._sideways / abs(angle_rad))
            self._begin()
        if turning:
            self._rotation = plus(self._rotation, rate_rps, second.span_s)
            self._sideways += (second.speed_mps or 10.0) * yaw_rps**2 * second.span_s
        return turn


def _smooth(a: Vector, b: Vector, c: Vector) -> Vector:
    return (
        (a[0] + c[0]) / 4 + b[0] / 2,
        (a[1] + c[1]) / 4 + b[1] / 2,
        (a[2] + c[2]) / 4 + b[2] / 2,
    )
