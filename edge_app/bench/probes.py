"""Emulators that ask questions whose answers show on the pins, and note when they asked."""

import time
from pathlib import Path
from random import Random

from edge_app.core.samples import LIDAR_REACH_M
from edge_app.core.units import to_ns
from edge_app.sim.elm327 import ECU_DELAY_S, Elm327Emulator
from edge_app.sim.fpga import FpgaEmulator
from edge_app.sim.serial_line import SerialLine
from edge_app.sim.stage import Stage
from firmware_bridge.frame import RATE_HZ, Frame, encode

# At 54 km/h the amber light begins at 30 m. Probe frames fall on either side of that in turn, so
# each goes through the decoder, tracker, rules and arbiter, and each moves a pin.
SPEED_KMH = 54
PROBES_CM = (2995, 3005)
CALM_GAP_M = 30.3
# At 55 km/h it begins at 30.6 m, so in the calm gap each of these speeds in turn moves a pin too.
PROBES_KMH = (SPEED_KMH + 1, SPEED_KMH)


class ProbeFpga(FpgaEmulator):
    """Probes go to the unit and to the floor in turn, 100 a second to each.

    The pauses are random, or one of the two would always meet the same emulator or tick.
    """

    def __init__(self, stage: Stage, folder: Path) -> None:
        super().__init__(stage, folder / "range.tty", LIDAR_REACH_M)
        self.floor_line = SerialLine(stage, folder / "floor.tty", lambda _: None)
        self.calm_sent_ns: list[int] = []
        self.sent_ns: list[int] = []
        self.floor_sent_ns: list[int] = []
        self.probes_left = 0
        self._pauses = Random(0)
        self._due_s = 0.0

    def close(self) -> None:
        super().close()
        self.floor_line.close()

    def probe(self, frames: int) -> None:
        self.sent_ns, self.floor_sent_ns, self.probes_left = [], [], 2 * frames
        self._due_s = time.monotonic()
        self._plan_probe()

    def measure(self) -> Frame:
        """While probes take the place of the regular frames, those use up no sequence number."""
        if not self.probes_left:
            self._frame = super().measure()
        return self._frame

    def send(self, frame: Frame) -> None:
        if not self.probes_left:
            _send_timed(self.line, encode(frame), self.calm_sent_ns)

    def _plan_probe(self) -> None:
        now_s = time.monotonic()
        self._due_s = max(self._due_s + self._pauses.uniform(0.25, 0.75) / RATE_HZ, now_s)
        self._stage.after(self._due_s - now_s, self._send_probe)

    def _send_probe(self) -> None:
        is_for_unit = self.probes_left % 2 == 0
        self.probes_left -= 1
        if self.probes_left:
            self._plan_probe()
        if is_for_unit:
            self._frame = super().measure()._replace(lidar_cm=PROBES_CM[len(self.sent_ns) % 2])
            _send_timed(self.line, encode(self._frame), self.sent_ns)
        else:
            _send_timed(self.floor_line, encode(self._frame), self.floor_sent_ns)


class ProbeElm327(Elm327Emulator):
    def __init__(self, stage: Stage, folder: Path, search_s: float) -> None:
        """It takes `search_s` to find the car's protocol."""
        super().__init__(stage, folder / "obd.tty")
        self._search_s = search_s
        self.is_probing = False
        self.asked_ns: list[int] = []

    def answer(self, request: str) -> None:
        if request == "0100" and self._search_s:
            self._stage.after(self._search_s, lambda: Elm327Emulator.answer(self, request))
        elif request == "010D" and self.is_probing:
            speed_kmh = PROBES_KMH[len(self.asked_ns) % 2]
            self.asked_ns.append(time.monotonic_ns() - to_ns(ECU_DELAY_S))
            self._send_frame(bytes([0x41, 0x0D, speed_kmh]))
        else:
            super().answer(request)


def _send_timed(line: SerialLine, data: bytes, sent_ns: list[int]) -> None:
    sent_ns.append(time.monotonic_ns())
    line.write(data)


def turned_on_ns(trace: Path, since_ns: int, *pins: str) -> list[int]:
    """When any of these pins went high."""
    whole_lines = trace.read_text().split("\n")[:-1] if trace.exists() else []
    return [
        int(t_ns)
        for t_ns, pin, level in (line.split(",") for line in whole_lines)
        if level == "1" and pin in pins and int(t_ns) > since_ns
    ]
