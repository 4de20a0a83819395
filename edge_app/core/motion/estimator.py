"""The car's motion, from the IMUs' counts or from speed. docs/motion.md describes it."""

from collections import deque
from math import degrees, dist

from msgspec.structs import replace

from edge_app.core.calibration import Mounting
from edge_app.core.event_settings import Events
from edge_app.core.motion.axis_fit import Axes
from edge_app.core.motion.chassis_imu import ChassisImu
from edge_app.core.motion.harsh_events import HarshEvents
from edge_app.core.motion.steering_imu import SteeringImu
from edge_app.core.outputs import Output
from edge_app.core.samples import DEFAULT_TTL_NS, ImuBurst, Signal, Source, Speed

NOT_ALIGNED = "not aligned yet"
MOVED = "has moved, and is not aligned yet"
SPEEDS_KEPT = 400  # Some seconds' worth, even from a CAN bus.
# The wheel's axis shifts a little with every turn. Three degrees are worth saving.
STEERING_AXIS_STEP = 0.05


class Motion:
    """`mounting` is replaced when there is something new to keep: once a minute at most, as a rule.

    `advice` has an entry for each IMU that has been heard and is not aligned.
    """

    def __init__(self, mounting: Mounting, events: Events, outputs: list[Output]) -> None:
        self.mounting = mounting
        self.advice: dict[Source, str] = {}
        self._speeds: deque[Speed] = deque(maxlen=SPEEDS_KEPT)
        self._chassis = ChassisImu(mounting, self._speeds)
        self._wheel = SteeringImu(mounting.steering_axis, self._speeds)
        self.events = HarshEvents(events, outputs)
        self._axes = self._chassis.alignment.axes
        self._chassis_ns = 0
        self._from_file = False
        if self._axes is None and (mounting.up or mounting.forward):
            self._keep(None)

    def on_speed(self, speed: Speed) -> None:
        """Each reading from the speed source that is believed at the time."""
        self._speeds.append(speed)
        self.events.slope.add(speed)

    def on_burst(self, burst: ImuBurst) -> list[Signal]:
        """Each plausible burst of either IMU. Returns what it shows in the car's frame."""
        if not burst.counts:
            return []
        return self._on_wheel(burst) if burst.source == "steering_imu" else self._on_chassis(burst)

    def on_signal(self, signal: Signal) -> None:
        """Each signal from a drive file, already in the car's frame."""
        name = signal.name
        if name == "accel_long_mps2":
            self._from_file = True
            self.events.along.add(signal.t_ns, signal.value)
        elif name == "accel_lat_mps2":
            self._from_file = True
            self.events.sideways.add(signal.t_ns, signal.value)
        elif name == "yaw_rate_dps":
            self.events.add_yaw_rate(signal.t_ns, signal.value)

    def on_second(self, t_ns: int) -> None:
        """Once a second, whether or not anything is heard."""
        self.events.on_second(t_ns, self._from_file)

    def finish(self, t_ns: int) -> None:
        """The drive has ended."""
        self.events.finish(t_ns)

    def _on_chassis(self, burst: ImuBurst) -> list[Signal]:
        chassis, t_ns = self._chassis, burst.t_ns
        chassis.add(burst)
        self._chassis_ns = t_ns
        axes = chassis.alignment.axes
        if axes is not self._axes:
            self._keep(axes)
            if axes is None:
                self.events.disown_imu()
        self._advise("imu", axes is not None, chassis.alignment.moves)
        signals = []
        if chassis.accel_mps2:
            along_mps2, sideways_mps2 = chassis.accel_mps2
            self.events.along.add(t_ns, along_mps2)
            self.events.sideways.add(t_ns, sideways_mps2)
            signals.append(Signal(t_ns, "accel_long_mps2", along_mps2))
            signals.append(Signal(t_ns, "accel_lat_mps2", sideways_mps2))
        if chassis.yaw_rps is not None:
            yaw_dps = degrees(chassis.yaw_rps)
            self.events.add_yaw_rate(t_ns, yaw_dps)
            signals.append(Signal(t_ns, "yaw_rate_dps", yaw_dps))
        return signals

    def _on_wheel(self, burst: ImuBurst) -> list[Signal]:
        fresh = burst.t_ns - self._chassis_ns <= DEFAULT_TTL_NS
        rate_rps = self._wheel.add(burst, self._chassis.yaw_rps if fresh else None)
        axis, kept = self._wheel.axis, self.mounting.steering_axis
        if axis is not kept and not (axis and kept and dist(axis, kept) < STEERING_AXIS_STEP):
            self.mounting = replace(self.mounting, steering_axis=axis)
        self._advise("steering_imu", axis is not None, self._wheel.moves)
        if rate_rps is None:
            return []
        return [Signal(burst.t_ns, "steering_rate_dps", degrees(rate_rps))]

    def _keep(self, axes: Axes | None) -> None:
        self._axes = axes
        wheel = self.mounting.steering_axis
        if axes is None:
            self.mounting = Mounting(steering_axis=wheel)
        else:
            self.mounting = Mounting(axes.up, axes.forward, axes.level_mps2, wheel)

    def _advise(self, source: Source, aligned: bool, moves: int) -> None:
        if aligned:
            self.advice.pop(source, None)
        else:
            self.advice[source] = MOVED if moves else NOT_ALIGNED
