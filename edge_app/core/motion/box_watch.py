"""Signs that the box no longer sits as it did."""

from math import cos, exp, radians, sqrt

from edge_app.core.motion.axis_evidence import Steady, Surge
from edge_app.core.motion.axis_fit import DRIVING_MPS, Axes
from edge_app.core.vectors import ZERO, Vector, angle_deg, dot, length, minus, plus, scaled, towards

# Steeper than any street: 35% is 19 degrees.
TIPPED_DEG = 25.0
TIPPED_S = 3
# No road keeps up such a grade (23%) or banking (14%) for a minute or so of driving.
LEANING_S = 40
LEANING_FORWARD_MPS2 = 2.2
LEANING_SIDEWAYS_MPS2 = 1.4
# In the units of `AxisFit.surge`: a brisk start or stop is about 15.
SURGE_MEMORY = 20.0
LEAST_SURGE = 4.0
CONTRARY_COSINE = 0.7
TURNED_DEG = 6.0
TURNED_DEG_AT_UNIT_SURGE = 40.0


def is_tipped(accel_mps2: Vector, level_mps2: Vector) -> bool:
    """A manoeuvre adds to gravity and leaves the vertical part alone; a tilt takes from it."""
    tilt_deg = angle_deg(accel_mps2, level_mps2)
    if tilt_deg < TIPPED_DEG:
        return False
    vertical = dot(accel_mps2, level_mps2) / (dot(level_mps2, level_mps2) or 1.0)
    return vertical < (1 + cos(radians(tilt_deg))) / 2


class BoxWatch:
    """Each method takes in one more second, and says whether the box has moved."""

    def __init__(self) -> None:
        self._tipped_s = 0
        self._lean_mps2 = ZERO
        self._pointing = ZERO
        self._surge = self._against = 0.0

    def tipped(self, accel_mps2: Vector, level_mps2: Vector) -> bool:
        self._tipped_s = self._tipped_s + 1 if is_tipped(accel_mps2, level_mps2) else 0
        return self._tipped_s >= TIPPED_S

    def leaning(self, steady: Steady, axes: Axes) -> bool:
        if steady.speed_mps < DRIVING_MPS:
            return False
        lean = minus(steady.gravity_mps2(axes.forward), axes.level_mps2)
        self._lean_mps2 = towards(self._lean_mps2, lean, 1 / LEANING_S)
        return (
            abs(dot(self._lean_mps2, axes.forward)) > LEANING_FORWARD_MPS2
            or abs(dot(self._lean_mps2, axes.left)) > LEANING_SIDEWAYS_MPS2
        )

    def turned(self, surge: Surge, forward: Vector | None) -> bool:
        """Whether the last few changes of speed were felt in another direction than `forward`."""
        felt, expected, weight = surge
        news = weight * expected**2
        keep = exp(-news / SURGE_MEMORY)
        self._pointing = plus(scaled(self._pointing, keep), felt, weight * expected)
        self._surge = self._surge * keep + news
        if forward is None:
            return False
        # A large turn need not wait for the older evidence to fade.
        against = abs(expected) * length(felt) * CONTRARY_COSINE - expected * dot(felt, forward)
        self._against = max(0.0, self._against + weight * against)
        if self._against > LEAST_SURGE:
            return True
        if (strength := length(self._pointing)) < LEAST_SURGE:
            return False
        doubt_deg = TURNED_DEG_AT_UNIT_SURGE * sqrt(self._surge) / strength
        return angle_deg(self._pointing, forward) > max(TURNED_DEG, doubt_deg)
