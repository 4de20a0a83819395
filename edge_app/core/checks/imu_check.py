"""Whether an IMU's bursts can be believed. Its noise and gravity are always there to be seen."""

from math import hypot

from edge_app.core.checks.range_check import BABBLING, FROZEN
from edge_app.core.samples import IMU_COUNTS_PER_G, ImuBurst
from edge_app.core.units import SECOND_NS

FROZEN_NS = SECOND_NS
# A burst's mean. Hard braking and a dip stay inside; a chip on the wrong scale reads 0.5 or 2 g.
LEAST_G, MOST_G = 0.6, 1.7
# No road shakes all three axes through this much within one burst.
WILD_RANGE_COUNTS = 2 * IMU_COUNTS_PER_G


class ImuCheck:
    def __init__(self) -> None:
        self._record: tuple[int, ...] = ()
        self._changed_ns = 0
        self._believed_ns: int | None = None
        self.problem: str | None = None

    def accepts(self, burst: ImuBurst) -> bool:
        records = burst.counts
        if not records:
            return False
        if records.count(self._record) < len(records):
            self._changed_ns = burst.t_ns
        self._record = records[-1]
        if burst.t_ns - self._changed_ns >= FROZEN_NS:
            self.problem = FROZEN
            return False
        x, y, z, *_ = zip(*records, strict=True)
        gravity_g = hypot(sum(x), sum(y), sum(z)) / len(records) / IMU_COUNTS_PER_G
        if _is_wild(x) and _is_wild(y) and _is_wild(z):
            doubt = BABBLING
        elif not LEAST_G <= gravity_g <= MOST_G:
            doubt = "does not read 1 g of gravity"
        else:
            self._believed_ns, self.problem = burst.t_ns, None
            return True
        # One such burst is a kerb or a pothole.
        if self._believed_ns is None or burst.t_ns - self._believed_ns > SECOND_NS // 4:
            self.problem = doubt
        return False


def _is_wild(axis: tuple[int, ...]) -> bool:
    return max(axis) - min(axis) > WILD_RANGE_COUNTS
