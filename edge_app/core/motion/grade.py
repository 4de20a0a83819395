"""Gravity's pull along the car on a hill, which the accelerometer takes for acceleration."""

from collections import deque
from math import radians

from edge_app.core.motion.imu_seconds import ImuSecond
from edge_app.core.units import GRAVITY_MPS2, KMH_PER_MPS, SECOND_NS

# In a banked turn the gyro shows a pitch rate although the nose does not rise.
STRAIGHT_RPS = radians(3)
PERHAPS_REVERSING_MPS = 12 / KMH_PER_MPS
# Speed that is late or wrong must not eat into a manoeuvre, so it corrects slowly, and only
# when the acceleration is steady.
CORRECTION_SHARE = 0.25
LARGEST_CORRECTION_MPS2 = 0.15
STEADY_MPS2 = 0.7
FADE_S = 20.0
STEEPEST_MPS2 = 3.5


class Grade:
    """Follows the gyro from burst to burst, and is pulled towards what the speed shows."""

    def __init__(self) -> None:
        self.pull_mps2 = 0.0
        self._history: deque[tuple[int, float]] = deque(maxlen=64)  # Less the corrections.
        self._corrected_mps2 = 0.0
        self._seconds: deque[tuple[ImuSecond, float]] = deque(maxlen=3)
        self._fixes = 0

    def pitch(self, t_ns: int, nose_up_rps: float, yaw_rps: float, step_s: float) -> None:
        if abs(yaw_rps) < STRAIGHT_RPS:
            self.pull_mps2 += GRAVITY_MPS2 * nose_up_rps * step_s
        self._history.append((t_ns, self.pull_mps2 - self._corrected_mps2))

    def add(self, second: ImuSecond, forward_mps2: float) -> None:
        seconds = self._seconds
        if not (second.follows and seconds and seconds[-1][0].speed_source == second.speed_source):
            seconds.clear()
        seconds.append((second, forward_mps2))
        if second.speed_mps is None or 0 < second.speed_mps < PERHAPS_REVERSING_MPS:
            self._correct(-self.pull_mps2 / FADE_S)  # Unchecked, the gyro's drift would pile up.
        elif len(seconds) == 3:
            self._compare()

    def _compare(self) -> None:
        (first, a0), (middle, a1), (last, a2) = self._seconds
        if first.speed_mps is None or last.speed_mps is None:
            return
        if max(a0, a1, a2) - min(a0, a1, a2) > STEADY_MPS2:
            return
        by_speed_mps2 = (last.speed_mps - first.speed_mps) * SECOND_NS / (last.t_ns - first.t_ns)
        error_mps2 = (a0 + 2 * a1 + a2) / 4 - by_speed_mps2 - self._pull_at(middle.t_ns)
        self._fixes += 1
        if first.speed_mps == last.speed_mps == 0 and middle.quiet:
            self._correct(error_mps2)
        elif self._fixes * CORRECTION_SHARE < 1:
            self._correct(error_mps2 / self._fixes)
        else:
            limit = LARGEST_CORRECTION_MPS2
            self._correct(max(-limit, min(limit, error_mps2 * CORRECTION_SHARE)))

    def _pull_at(self, t_ns: int) -> float:
        for then_ns, pull_mps2 in reversed(self._history):
            if then_ns <= t_ns:
                return pull_mps2 + self._corrected_mps2
        return self.pull_mps2

    def _correct(self, change_mps2: float) -> None:
        pull_mps2 = max(-STEEPEST_MPS2, min(STEEPEST_MPS2, self.pull_mps2 + change_mps2))
        self._corrected_mps2 += pull_mps2 - self.pull_mps2
        self.pull_mps2 = pull_mps2
