"""Whether a lidar's or an ultrasonic's readings can be believed."""

from edge_app.core.checks.continuity import Continuity, Limits
from edge_app.core.samples import Gap, Source
from edge_app.core.units import MILLISECOND_NS

LIDAR = Limits(noise=0.75, per_s=45.0, run=3)
ULTRASONIC = Limits(noise=0.3, per_s=6.0, run=2)
# A target that returns nothing for less than this has not gone.
LIDAR_DROP_OUT_NS = 150 * MILLISECOND_NS
ULTRASONIC_DROP_OUT_NS = 300 * MILLISECOND_NS
# From a moving car, centimetre readings of a real target never stay the same for this long.
FROZEN_NS = 4700 * MILLISECOND_NS
MOVING_KMH = 5.0
# Nothing stays this near at this speed but mud, snow or a leaf.
COVERED_M, COVERED_KMH, COVERED_NS = 0.6, 15.0, 300 * MILLISECOND_NS

BABBLING = "its readings jump at random"
FROZEN = "frozen on one value"
COVERED = "something covers it: clean it"


class RangeCheck:
    def __init__(self, source: Source) -> None:
        is_lidar = source == "lidar"
        self._continuity = Continuity(LIDAR if is_lidar else ULTRASONIC)
        self._drop_out_ns = LIDAR_DROP_OUT_NS if is_lidar else ULTRASONIC_DROP_OUT_NS
        self._changed_ns = self._clear_ns = 0
        self._target_ns: int | None = None
        self.problem: str | None = None

    def accepts(self, gap: Gap, speed_kmh: float | None) -> bool:
        """A refusal with no `problem` is a passing glitch: the reading before it still stands."""
        t_ns, continuity = gap.t_ns, self._continuity
        if not gap.valid:
            self.problem = "reports a fault"
            return False
        after_pause = continuity.value is not None and t_ns - continuity.t_ns > self._drop_out_ns
        if gap.gap_m is None:
            if self.problem in (BABBLING, FROZEN, COVERED) and not after_pause:
                return False
            self.problem, self._clear_ns = None, t_ns
            return self._target_ns is None or t_ns - self._target_ns > self._drop_out_ns
        if after_pause:
            continuity.restart()
        if (
            gap.gap_m != continuity.value
            or after_pause
            or (self.problem != FROZEN and (speed_kmh is None or speed_kmh < MOVING_KMH))
        ):
            self._changed_ns = t_ns
        believable = continuity.accepts(t_ns, gap.gap_m)
        is_fast = speed_kmh is not None and speed_kmh >= COVERED_KMH
        if gap.gap_m < COVERED_M and (is_fast or self.problem == COVERED):
            if t_ns - self._clear_ns >= COVERED_NS:
                self.problem = COVERED
            return False
        self._clear_ns = t_ns
        if t_ns - self._changed_ns >= FROZEN_NS:
            self.problem = FROZEN
        else:
            self.problem = BABBLING if continuity.babbling else None
        if believable and not self.problem:
            self._target_ns = t_ns
            return True
        return False
