"""Every fitted device, behind one wait."""

import selectors
import time
from collections.abc import Iterator

from edge_app.config import Config
from edge_app.core.outputs import PowerState
from edge_app.core.samples import Sample, Source
from edge_app.unit.device_process import DeviceProcess
from edge_app.unit.range_port import RangePort

OWN_PROCESS: tuple[Source, ...] = ("obd", "imu", "steering_imu", "mobileye", "gps", "ignition")


class Inputs:
    def __init__(self, config: Config) -> None:
        self._range_config = config.range
        self._selector = selectors.DefaultSelector()
        self._devices = {s: DeviceProcess(s, config) for s in config.sensors() if s in OWN_PROCESS}
        if config.buttons:
            self._devices["buttons"] = DeviceProcess("buttons", config)
        for device in self._devices.values():
            self._selector.register(device, selectors.EVENT_READ, device)
        self._range: RangePort | None = None
        self._range_is_watched = False

    def wait(self, timeout_s: float) -> Iterator[Sample]:
        for key, _ in self._selector.select(timeout_s):
            yield from key.data.read(time.monotonic_ns())
        if self._range and self._range.lost:
            self._unwatch_range()
            self._range.reopen()

    def tend(self, power: PowerState) -> list[Sample]:
        """Called on each tick. Parked, only the devices that could notice a drive stay on."""
        if obd := self._devices.get("obd"):
            obd.set_parked(not power.may_poll)
        if power.on_trip and self._range_config and not self._range:
            self._range = RangePort(self._range_config)
        elif self._range and not power.on_trip:
            self._close_range()
        if not self._range:
            return []
        if self._range.is_open and not self._range_is_watched:
            self._range.discard_backlog()
            self._selector.register(self._range, selectors.EVENT_READ, self._range)
            self._range_is_watched = True
        return self._range.take_notes()

    def close(self) -> None:
        self._close_range()
        for device in self._devices.values():
            device.close()

    def _unwatch_range(self) -> None:
        if self._range and self._range_is_watched:
            self._selector.unregister(self._range)
        self._range_is_watched = False

    def _close_range(self) -> None:
        self._unwatch_range()
        if self._range:
            self._range.close()
        self._range = None
