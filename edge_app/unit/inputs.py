"""Every fitted device, behind one wait."""

import select
import time
from collections.abc import Iterator

from edge_app.config import Config
from edge_app.core.outputs import PowerState
from edge_app.core.samples import Sample, Source
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.unit.device_process import DeviceProcess
from edge_app.unit.range_port import RangePort

OWN_PROCESS: tuple[Source, ...] = ("obd", "imu", "steering_imu", "mobileye", "gps", "ignition")
SPARE_NS, FRAME_OVERDUE_NS = 5 * MILLISECOND_NS, 15 * MILLISECOND_NS  # From the last frame.


class Inputs:
    """While range frames flow, slower devices are read just after one, so none delays the next."""

    def __init__(self, config: Config) -> None:
        self._range_config = config.range
        self._devices = {s: DeviceProcess(s, config) for s in config.sensors() if s in OWN_PROCESS}
        if config.buttons:
            self._devices["buttons"] = DeviceProcess("buttons", config)
        self._by_fd = {device.fileno(): device for device in self._devices.values()}
        # The camera's warnings are as urgent as the lidar's.
        self._urgent_fds = [d.fileno() for s, d in self._devices.items() if s == "mobileye"]
        self._patient_fds = [fd for fd in self._by_fd if fd not in self._urgent_fds]
        self._range = RangePort(config.range) if config.range else None  # A start is a trip.
        self._range_fd: int | None = None  # Set while it is watched.
        self._frame_ns = 0

    def has_time_to_spare(self, now_ns: int) -> bool:
        """Whether the next range frame is some milliseconds off, or not coming at all."""
        return not SPARE_NS < now_ns - self._frame_ns < FRAME_OVERDUE_NS

    def wait(self, timeout_s: float) -> Iterator[Sample]:
        fds, port = self._urgent_fds, self._range
        frames_flow = time.monotonic_ns() - self._frame_ns < FRAME_OVERDUE_NS
        if frames_flow:
            timeout_s = min(timeout_s, FRAME_OVERDUE_NS / SECOND_NS)
        else:
            fds = fds + self._patient_fds
        ready = select.select(fds, (), (), max(0.0, timeout_s))[0]
        if port and self._range_fd in ready:
            self._frame_ns = time.monotonic_ns()
            yield from port.read(self._frame_ns)
            ready = select.select(self._by_fd, (), (), 0)[0]
            if port.lost:
                self._unwatch_range()
                port.reopen()
        for fd in ready:
            yield from self._by_fd[fd].read(time.monotonic_ns())

    def tend(self, power: PowerState) -> list[Sample]:
        """Called on each tick. Parked, only the devices that could notice a drive stay on."""
        if obd := self._devices.get("obd"):
            obd.set_may_poll(power.may_poll)
        for device in self._devices.values():
            device.set_on_trip(power.on_trip)
        if power.on_trip and self._range_config and not self._range:
            self._range = RangePort(self._range_config)
        elif self._range and not power.on_trip:
            self._close_range()
        if not self._range:
            return []
        if self._range.is_open and self._range_fd is None:
            self._range.discard_backlog()
            self._range_fd = self._range.fileno()
            self._urgent_fds.append(self._range_fd)
        return self._range.take_notes()

    def close(self) -> None:
        self._close_range()
        for device in self._devices.values():
            device.close()

    def _unwatch_range(self) -> None:
        if self._range_fd is not None:
            self._urgent_fds.remove(self._range_fd)
        self._range_fd = None

    def _close_range(self) -> None:
        self._unwatch_range()
        if self._range:
            self._range.close()
        self._range = None
