"""Keeps the chassis IMU's axes: finds them, refines them, and gives them up if the box moves."""

from collections import deque
from math import dist

from edge_app.core.calibration import Mounting
from edge_app.core.motion.axis_evidence import SurgeFinder, TurnFinder
from edge_app.core.motion.axis_fit import LEAST_SURGE, Axes, AxisFit, axes_from
from edge_app.core.motion.box_watch import BoxWatch
from edge_app.core.motion.imu_seconds import ImuSecond
from edge_app.core.units import GRAVITY_MPS2
from edge_app.core.vectors import (
    ZERO,
    Vector,
    angle_deg,
    dot,
    is_direction,
    minus,
    scaled,
    towards,
    unit,
)

BACKLOG_S = 60
ROUGH_UP_AFTER_S = 2
ROUGH_UP_MEMORY_S = 60
# Two fits that are each within 3 degrees hardly ever differ by this much.
MOVED_DEG = 5.0
STORED_FITS = 2
REMEMBERED_FITS = 5
LARGEST_OFFSET_MPS2 = 3.0


def stored_axes(mounting: Mounting) -> Axes | None:
    """None if there are none, or if they make no sense."""
    up, forward = mounting.up, mounting.forward
    if up is None or forward is None or not (is_direction(up) and is_direction(forward)):
        return None
    if abs(dot(up, forward)) > 0.1:
        return None
    gravity = scaled(unit(up), GRAVITY_MPS2)
    level = mounting.level_mps2 or gravity
    return axes_from(forward, up, level) if dist(level, gravity) < LARGEST_OFFSET_MPS2 else None


class Alignment:
    """A fit runs until it is sure, is merged into the axes, and gives way to a new one."""

    def __init__(self, mounting: Mounting) -> None:
        self.moves = 0
        self._start_afresh()
        self.axes = stored_axes(mounting)
        self._fits = STORED_FITS

    def _start_afresh(self) -> None:
        self._backlog: deque[ImuSecond] = deque(maxlen=BACKLOG_S)
        self._surges, self._turns = SurgeFinder(), TurnFinder()
        self._fit, self._watch = AxisFit(), BoxWatch()
        self._unsolved = False
        self._gravity_mps2 = ZERO
        self._rough_up: Vector | None = None
        self._seconds = 0

    @property
    def up(self) -> Vector | None:
        """Good enough for a yaw rate long before the axes are: 10 degrees cost 1.5%."""
        return self.axes.up if self.axes else self._rough_up

    def add(self, second: ImuSecond) -> None:
        gravity = self.axes.level_mps2 if self.axes else self._gravity_mps2
        if self._watch.tipped(second.accel_mps2, gravity):
            self._moved()
            return
        self._seconds += 1
        share = 1 / min(self._seconds, ROUGH_UP_MEMORY_S)
        self._gravity_mps2 = towards(self._gravity_mps2, second.accel_mps2, share)
        if self._seconds >= ROUGH_UP_AFTER_S:
            self._rough_up = unit(self._gravity_mps2)
        if len(self._backlog) == BACKLOG_S:
            self._backlog[1].follows = False
        self._backlog.append(second)

    def work(self, gyro_offset_rps: Vector) -> None:
        """One short step, so that no burst pays for a backlog or for all of a second's work."""
        if self._backlog:
            if up := self.up:
                second = self._backlog.popleft()
                self._learn(second, minus(second.gyro_rps, gyro_offset_rps), up)
        elif self._unsolved:
            self._unsolved = False
            if found := self._fit.sure_axes():
                self._merge(found)

    def _learn(self, second: ImuSecond, rate_rps: Vector, up: Vector) -> None:
        fit, axes = self._fit, self.axes
        if turn := self._turns.add(second, rate_rps, up):
            fit.add_turn(turn)
        steady = self._surges.add(second, rate_rps, up)
        if steady is None:
            return
        fit.add_second(steady)
        self._unsolved = True
        forward = axes.forward if axes else unit(fit.pointing)
        moved = axes is not None and self._watch.leaning(steady, axes)
        for surge in self._surges.surges(forward, up):
            moved |= self._watch.turned(surge, forward if axes or fit.surge > LEAST_SURGE else None)
            fit.add_surge(surge)
        if moved:
            self._moved()

    def _merge(self, found: Axes) -> None:
        axes, self._fit = self.axes, AxisFit()
        if axes is None:
            self.axes, self._fits = found, 1
        elif max(angle_deg(axes.forward, found.forward), angle_deg(axes.up, found.up)) > MOVED_DEG:
            self._moved()  # This fit may straddle the move, so it cannot take over.
        else:
            self._fits = min(self._fits + 1, REMEMBERED_FITS)
            share = 1 / self._fits
            self.axes = axes_from(
                towards(axes.forward, found.forward, share),
                towards(axes.up, found.up, share),
                towards(axes.level_mps2, found.level_mps2, share),
            )

    def _moved(self) -> None:
        self.moves += self.axes is not None
        self.axes = None
        self._start_afresh()
