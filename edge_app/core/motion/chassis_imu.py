"""The chassis IMU's counts as acceleration and yaw rate in the car's frame."""

from collections.abc import Sequence
from math import radians

from edge_app.core.calibration import Mounting
from edge_app.core.motion.alignment import Alignment
from edge_app.core.motion.box_watch import is_tipped
from edge_app.core.motion.grade import PERHAPS_REVERSING_MPS, Grade
from edge_app.core.motion.gyro_offset import GyroOffset
from edge_app.core.motion.imu_seconds import ImuSecond, ImuSeconds, burst_means
from edge_app.core.samples import ImuBurst, Speed
from edge_app.core.vectors import dot, minus, towards

STRAIGHT_RPS = radians(1.5)
# Long enough to ride out a pothole.
TIPPED_SMOOTHING_S = 0.3


class ChassisImu:
    """After `add`, the two attributes hold what the burst showed, or None for what is unknown."""

    def __init__(self, mounting: Mounting, speeds: Sequence[Speed]) -> None:
        self.alignment = Alignment(mounting)
        self.accel_mps2: tuple[float, float] | None = None  # Forward, left.
        self.yaw_rps: float | None = None
        self._seconds = ImuSeconds(speeds)
        self._offset = GyroOffset()
        self._grade = Grade()
        self._smooth_mps2 = (0.0, 0.0, 0.0)

    def add(self, burst: ImuBurst) -> None:
        accel, gyro = burst_means(burst)
        self._seconds.add(burst.t_ns, accel, gyro, len(burst.counts))
        if second := self._seconds.take(burst.t_ns):
            self._add_second(second)
        elif self._offset.rps:
            self.alignment.work(self._offset.rps)

        step_s = self._seconds.step_s
        share = step_s / (step_s + TIPPED_SMOOTHING_S) if step_s else 1.0
        self._smooth_mps2 = towards(self._smooth_mps2, accel, share)
        self.accel_mps2 = self.yaw_rps = None
        axes, up, offset = self.alignment.axes, self.alignment.up, self._offset.rps
        # It takes seconds to be sure of a move, and gravity must not pass for braking meanwhile.
        if axes and is_tipped(self._smooth_mps2, axes.level_mps2):
            return
        if up and offset:
            rate = minus(gyro, offset)
            self.yaw_rps = dot(rate, up)
            if axes:
                self._grade.pitch(burst.t_ns, -dot(rate, axes.left), self.yaw_rps, step_s)
        if axes:
            own = minus(accel, axes.level_mps2)
            self.accel_mps2 = dot(own, axes.forward) - self._grade.pull_mps2, dot(own, axes.left)

    def _add_second(self, second: ImuSecond) -> None:
        self.alignment.add(second)
        straight = False
        if axes := self.alignment.axes:
            own = minus(second.accel_mps2, axes.level_mps2)
            self._grade.add(second, dot(own, axes.forward))
            if second.speed_mps and second.speed_mps > PERHAPS_REVERSING_MPS:
                straight = abs(dot(own, axes.left)) < STRAIGHT_RPS * second.speed_mps
        else:
            self._grade = Grade()
        self._offset.add(second, straight)
