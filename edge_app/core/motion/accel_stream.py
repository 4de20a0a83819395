"""One axis of measured acceleration, cleared of spikes and vibration, and how long it has run."""

from collections import deque

from edge_app.core.motion.manoeuvres import Axis
from edge_app.core.units import to_ns

# Readings further apart cannot show that anything was held, so slower logs go by their speed.
HOLE_NS = to_ns(0.55)
SMOOTHING_NS = to_ns(0.15)
OFFSET_MEMORY_S = 60
LARGEST_OFFSET_MPS2 = 2.0
NEVER_NS = -(2**62)


class AccelStream:
    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self.since_ns = self.until_ns = NEVER_NS  # The latest stretch with no hole.
        self._older = self._old = self._smooth = 0.0
        self._offset_mps2 = self._sum_mps2 = 0.0
        self._count = 0
        self._offsets_mps2 = deque([0.0], maxlen=OFFSET_MEMORY_S)

    def add(self, t_ns: int, mps2: float) -> None:
        last_ns = self.until_ns
        step_ns = t_ns - last_ns
        if step_ns <= 0:
            return
        self.until_ns = t_ns
        self._sum_mps2 += mps2
        self._count += 1
        if step_ns > HOLE_NS:
            self.axis.close()
            self.since_ns = t_ns
            self._older = self._old = self._smooth = self._offset_mps2
        older, old = self._older, self._old
        self._older, self._old = old, mps2
        # The median of three, spelled out: this runs for every row of a replay.
        if older > old:
            older, old = old, older
        middle = older if mps2 < older else old if mps2 > old else mps2
        self._smooth += (middle - self._smooth) * step_ns / (step_ns + SMOOTHING_NS)
        self.axis.add(last_ns, t_ns, self._smooth - self._offset_mps2)

    def learn_offset(self, expected_mps2: float | None) -> None:
        """Once a second, for a file's column: what its mean should have been, if that is known."""
        if self._count and expected_mps2 is not None:
            offset_mps2 = self._sum_mps2 / self._count - expected_mps2
            if abs(offset_mps2) < LARGEST_OFFSET_MPS2:
                self._offsets_mps2.append(offset_mps2)
                self._offset_mps2 = _median(sorted(self._offsets_mps2))
        self._sum_mps2, self._count = 0.0, 0

    def is_running(self, t_ns: int) -> bool:
        return self.since_ns < self.until_ns and t_ns - self.until_ns <= HOLE_NS

    def expire(self, t_ns: int) -> None:
        if t_ns - self.until_ns > HOLE_NS:
            self.axis.close()

    def disown(self) -> None:
        """What it has measured lately was wrong."""
        self.axis.close()
        self.since_ns = self.until_ns = NEVER_NS


def _median(ordered: list[float]) -> float:
    """The statistics module would bring `random` into the core, and slow the start."""
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
