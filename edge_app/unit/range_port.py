"""The FPGA's serial port. It alone is read on the alert loop, since its frames cannot wait."""

import os
import threading
import time
from contextlib import suppress

import serial

from edge_app.config import RangeConfig
from edge_app.core.samples import Note, Sample
from edge_app.sensors.device import describe
from edge_app.sensors.range_link import RangeDecoder
from firmware_bridge.frame import BAUD

REOPEN_PERIOD_S = 0.25
READ_BYTES = 1024


class RangePort:
    """Opening a port can block, so a thread does it and the loop picks the port up."""

    def __init__(self, config: RangeConfig) -> None:
        self._config = config
        self._decoder = RangeDecoder(config.lidar_reach_m, config.ultrasonics)
        self._port: serial.Serial | None = None
        self._problem: str | None = None
        self._closing = threading.Event()
        self.lost = False
        self.reopen()

    @property
    def is_open(self) -> bool:
        return self._port is not None

    def fileno(self) -> int:
        assert self._port
        return self._port.fileno()

    def read(self, now_ns: int) -> list[Sample]:
        """Sets `lost` if the port has gone; the loop then stops watching it and calls `reopen`."""
        try:
            data = os.read(self.fileno(), READ_BYTES)
        except BlockingIOError:
            return []
        except OSError:
            data = b""
        self.lost = not data
        return self._decoder.feed(data, now_ns)

    def discard_backlog(self) -> None:
        """What came before the loop was listening is of unknown age."""
        with suppress(OSError):
            while os.read(self.fileno(), 4096):
                pass

    def take_notes(self) -> list[Sample]:
        problem, self._problem = self._problem, None
        return [Note(time.monotonic_ns(), "lidar", problem)] if problem else []

    def reopen(self) -> None:
        old, self._port, self.lost = self._port, None, False
        threading.Thread(target=self._open, args=[old], name="range", daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self.reopen()  # Its thread closes the port, and finds nothing more to do.

    def _open(self, old: serial.Serial | None) -> None:
        if old:
            old.close()
            self._closing.wait(REOPEN_PERIOD_S)
        reported = None
        while not self._closing.is_set():
            try:
                # Exclusive: two readers of one port would each get half of the frames.
                self._port = serial.Serial(self._config.port, BAUD, timeout=0, exclusive=True)
                if self._closing.is_set():
                    self._port.close()
                return
            except Exception as error:  # A path that is no serial port raises termios.error.
                if (problem := describe(error, self._config.port)) != reported:
                    self._problem = reported = problem
            self._closing.wait(REOPEN_PERIOD_S)
