"""The device's end of a pseudo-terminal, and the ways in which it can fail."""

import os
import termios
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

from edge_app.sim.stage import Fault, Stage


class SerialLine:
    """The host opens `link`. The line acts out the wire's faults, and its device the others."""

    def __init__(self, stage: Stage, link: Path, on_bytes: Callable[[bytes], None]) -> None:
        self._stage = stage
        self.link = link
        self._on_bytes = on_bytes
        self._noise = Random(3)
        self._held = self._last_written = b""
        self._fds: tuple[int, int] | None = None
        self._frozen_at_s = 0.0
        self.fault: Fault | None = None
        self.baud: int | None = None  # None: any will do, as on a USB or Bluetooth link.
        self.on_reset: Callable[[], None] = lambda: None
        self._plug_in()

    @property
    def time_s(self) -> float:
        """The moment of the drive that the device is measuring."""
        return self._frozen_at_s if self.fault == "frozen" else self._stage.time_s

    def set_fault(self, fault: Fault | None) -> None:
        was, self.fault, self._frozen_at_s = self.fault, fault, self._stage.time_s
        if fault == "unplugged":
            self.close()
        elif was == "unplugged":
            self._plug_in()
        if "unplugged" in (was, fault) or fault == "reset":
            self.on_reset()
        held, self._held = self._held, b""
        if held:
            self.write(held)

    def write(self, data: bytes) -> None:
        if self.fault == "late":
            self._held += data
        elif self._fds and self.fault != "silent":
            if self.fault == "noise":
                data = self._noise.randbytes(4 * len(data))
            elif self.fault == "repeating":
                data = self._last_written
            elif not self._is_in_step():
                data = self._noise.randbytes(len(data))
            self._last_written = data
            with suppress(BlockingIOError):  # As on a wire, what nobody reads is lost.
                os.write(self._fds[0], data)

    def close(self) -> None:
        fds, self._fds = self._fds, None
        if fds:
            self.link.unlink(missing_ok=True)
            self._stage.unwatch(fds[0])
            for fd in fds:
                os.close(fd)

    def _plug_in(self) -> None:
        device_end, host_end = self._fds = os.openpty()
        tty.setraw(host_end)
        os.set_blocking(device_end, False)
        self.link.unlink(missing_ok=True)
        self.link.symlink_to(os.ttyname(host_end))
        self._stage.watch(device_end, lambda: self._receive(device_end))

    def _receive(self, fd: int) -> None:
        with suppress(BlockingIOError):  # The host may flush what it wrote before it is read.
            data = os.read(fd, 4096)
            if self._is_in_step():
                self._on_bytes(data)

    def _is_in_step(self) -> bool:
        if self.baud is None or self._fds is None:
            return True
        *_, host_speed, _ = termios.tcgetattr(self._fds[1])
        return bool(host_speed == getattr(termios, f"B{self.baud}"))
