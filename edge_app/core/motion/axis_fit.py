"""Weighs surges, turns and gravity into the car's axes, with the uncertainty of each angle.

Every sigma here is one standard deviation, in radians unless its name says otherwise.
"""

from math import hypot, radians, sqrt
from typing import NamedTuple

from edge_app.core.motion.axis_evidence import Steady, Surge, Turn
from edge_app.core.units import GRAVITY_MPS2
from edge_app.core.vectors import (
    ZERO,
    Scatter,
    Vector,
    across,
    cross,
    dot,
    length,
    minus,
    plus,
    scaled,
    towards,
    unit,
)

SURE_SIGMA = radians(1.1)
SHORTEST_S = 45
KEEP_PER_S = 1 - 1 / 1200
DRIVING_MPS = 2.0
# Surges overlap in time, so about this many of them share one error.
SHARING = 3.0
LEAST_NOISE_MPS2 = 0.03
# Less than two or three brisk changes of speed could all be turned by one chance error.
LEAST_SURGE = 10.0
LEAST_AGREEMENT = 0.5
# A turn's axis is off by the slope of the ground, by how much that changes during the turn,
# and by lean, of the road or of the body, which is opposite in left and right turns.
GROUND_SIGMA = radians(1.2)
TWIST_SIGMA = radians(2.3)
LEAN_SIGMA_PER_MPS2 = radians(0.4)
LEAN_SIGMA = radians(2.0)
CAMBER_SIGMA = radians(0.8)
GRADE_SIGMA = radians(3.0)
GRADE_LASTS_M = 2000.0
# The MPU6050 may be off by 0.5 m/s2 on x and y and by 0.8 on z. The offset across the car shows
# only in turns, but a chip that is true along the two other axes is taken to be a good one.
OFFSET_SIGMA = 0.45 / GRAVITY_MPS2
GOOD_CHIP_MPS2 = 0.15
GOOD_OFFSET_SIGMA = 0.1 / GRAVITY_MPS2


class Axes(NamedTuple):
    forward: Vector
    left: Vector
    up: Vector
    level_mps2: Vector


def axes_from(forward: Vector, up: Vector, level_mps2: Vector) -> Axes:
    up = unit(up)
    forward = unit(across(forward, up))
    return Axes(forward, cross(up, forward), up, level_mps2)


class AxisFit:
    def __init__(self) -> None:
        self.seconds = 0.0
        self.pointing = ZERO  # Forward, with a length that grows with the evidence.
        self.surge = 0.0  # The weighted sum of the surges' squares.
        self._felt = Scatter()
        self._weight = self._mean_expected = 0.0
        self._mean_felt = ZERO
        self._turn_axes = [ZERO, ZERO]  # Right, then left; the lengths are their weights.
        self._mean = Steady(ZERO, ZERO, ZERO, 0.0, 0.0, 0.0)

    def add_second(self, steady: Steady) -> None:
        """Time spent standing does not count: one parking place says little about level."""
        if steady.speed_mps < DRIVING_MPS:
            return
        self.seconds = self.seconds * KEEP_PER_S + 1
        self._turn_axes = [scaled(each, KEEP_PER_S) for each in self._turn_axes]
        mean, share = self._mean, 1 / self.seconds
        self._mean = Steady(
            towards(mean.accel_mps2, steady.accel_mps2, share),
            towards(mean.swing_mps2, steady.swing_mps2, share),
            ZERO,
            mean.speed_mps + (steady.speed_mps - mean.speed_mps) * share,
            mean.speeding_up_mps2 + (steady.speeding_up_mps2 - mean.speeding_up_mps2) * share,
            0.0,
        )

    def add_surge(self, surge: Surge) -> None:
        felt, expected, weight = surge
        # Means are taken out as in Welford's method: an error in the gyro's offset adds a constant.
        self._weight = self._weight * KEEP_PER_S + weight
        share = weight / self._weight
        felt, expected = minus(felt, self._mean_felt), expected - self._mean_expected
        self._mean_felt = plus(self._mean_felt, felt, share)
        self._mean_expected += expected * share
        weight *= 1 - share
        self.pointing = plus(scaled(self.pointing, KEEP_PER_S), felt, weight * expected)
        self.surge = self.surge * KEEP_PER_S + weight * expected**2
        self._felt.add(felt, (weight * expected) ** 2, KEEP_PER_S**2)

    def add_turn(self, turn: Turn) -> None:
        lean = LEAN_SIGMA_PER_MPS2 * turn.sideways_mps2
        sigma = hypot(GROUND_SIGMA, TWIST_SIGMA / turn.angle_rad, lean)
        side = turn.angle_rad > 0
        self._turn_axes[side] = plus(self._turn_axes[side], turn.axis, sigma**-2)

    def sure_axes(self) -> Axes | None:
        if self.seconds < SHORTEST_S or self.surge < LEAST_SURGE:
            return None
        if length(self.pointing) < LEAST_AGREEMENT * self.surge:
            return None
        # Small corrections are worked out in a frame that rests on the surges and on gravity.
        forward = unit(self.pointing)
        level = self._mean.gravity_mps2(forward)
        up = unit(across(level, forward))
        if up == ZERO:
            return None
        left = cross(up, forward)
        yaw_sigma = self._surge_sigma(left)
        offsets_mps2 = abs(dot(level, forward)), abs(length(level) - GRAVITY_MPS2)
        offset_sigma = GOOD_OFFSET_SIGMA if max(offsets_mps2) < GOOD_CHIP_MPS2 else OFFSET_SIGMA
        pitch, pitch_sigma = self._pitch(forward, level, self._surge_sigma(up))
        roll, roll_sigma = self._roll(left, offset_sigma)
        # Each axis is moved by two of the three angles.
        if hypot(*sorted((yaw_sigma, pitch_sigma, roll_sigma))[1:]) > SURE_SIGMA:
            return None
        return axes_from(forward, plus(plus(up, forward, pitch), left, roll), level)

    def _surge_sigma(self, axis: Vector) -> float:
        """From how much the surges disagree along `axis`, so rough roads take longer."""
        variance = self._felt.along(axis) + LEAST_NOISE_MPS2**2 * self.surge
        return sqrt(SHARING * variance) / length(self.pointing)

    def _pitch(self, forward: Vector, level: Vector, surge_sigma: float) -> tuple[float, float]:
        """How far "up" leans forward, by the surges (not at all), by gravity and by the turns."""
        hills = 1 + self.seconds * self._mean.speed_mps / GRADE_LASTS_M
        gravity_weight = 1 / (OFFSET_SIGMA**2 + GRADE_SIGMA**2 / hills)
        turns = plus(self._turn_axes[0], self._turn_axes[1])
        weight = surge_sigma**-2 + gravity_weight + length(turns)
        pitch = (gravity_weight * dot(unit(level), forward) + dot(turns, forward)) / weight
        misfit = (
            pitch**2 / surge_sigma**2 + length(turns) * (dot(unit(turns), forward) - pitch) ** 2
        )
        return pitch, sqrt(max(1.0, misfit / 2) / weight)

    def _roll(self, left: Vector, offset_sigma: float) -> tuple[float, float]:
        """How far "up" leans left, by gravity (not at all) and by the turns, less their lean."""
        gravity_weight = 1 / (offset_sigma**2 + CAMBER_SIGMA**2)
        right_turns, left_turns = self._turn_axes
        both = length(left_turns) + length(right_turns)
        excess = length(left_turns) - length(right_turns)
        lean_share = excess / (both + LEAN_SIGMA**-2)
        turns_weight = both - excess * lean_share
        pull = dot(left_turns, left) * (1 - lean_share) + dot(right_turns, left) * (1 + lean_share)
        weight = gravity_weight + turns_weight
        misfit = pull**2 / turns_weight * gravity_weight / weight if turns_weight else 0.0
        return pull / weight, sqrt(max(1.0, misfit) / weight)
