"""The FPGA's end of the range link, with a lidar and two ultrasonic sensors behind it."""

import time
from pathlib import Path
from random import Random

from edge_app.core.readings import ULTRASONIC_REACH_M
from edge_app.sim.serial_line import SerialLine
from edge_app.sim.stage import Stage
from firmware_bridge.frame import FAULT, NEW_READING, NO_TARGET, RATE_HZ, Frame, encode

NOISE_M = 0.02
FRAMES_PER_PING = 6  # The two sensors take turns, 60 ms apart.
STRENGTH = 120
BOARD_AWAY_FILE = "board-away"  # While it is there, beside the port, nothing is ahead.


class FpgaEmulator:
    def __init__(self, stage: Stage, link: Path, lidar_reach_m: float) -> None:
        self._stage = stage
        self._reach_m = lidar_reach_m
        self.line = SerialLine(stage, link, lambda _: None)
        self._board_away = link.with_name(BOARD_AWAY_FILE)
        self._board_away.unlink(missing_ok=True)
        self._noise = Random(1)
        self._frames = 0
        self._echoes_cm = [NO_TARGET, NO_TARGET]
        self._started_ns = time.monotonic_ns()
        self.line.on_reset = self._restart
        stage.every(1 / RATE_HZ, lambda: self.send(self.measure()))

    def close(self) -> None:
        self.line.close()

    def _restart(self) -> None:
        self._frames, self._started_ns = 0, time.monotonic_ns()

    def send(self, frame: Frame) -> None:
        self.line.write(encode(frame))

    def measure(self) -> Frame:
        self._frames += 1
        world, time_s = self._stage.world, self.line.time_s
        gap_m = None if self._board_away.exists() else world.gap_m(time_s)
        if self.line.fault == "wild":
            gap_m = self._noise.uniform(0, self._reach_m)
        status = NEW_READING if world.sees_ahead(time_s) else FAULT
        if self._frames % FRAMES_PER_PING == 0:
            which = self._frames // FRAMES_PER_PING % 2
            self._echoes_cm[which] = self._distance_cm(gap_m, ULTRASONIC_REACH_M)
            status |= NEW_READING << 1 + which
        lidar_m = None if gap_m is None else gap_m + world.lidar_setback_m
        lidar_cm = self._distance_cm(lidar_m, self._reach_m)
        return Frame(
            self._frames % 256,
            (time.monotonic_ns() - self._started_ns) // 1000 % 2**32,
            lidar_cm,
            self._echoes_cm[0],
            self._echoes_cm[1],
            status,
            0 if lidar_cm == NO_TARGET else STRENGTH,
        )

    def _distance_cm(self, gap_m: float | None, reach_m: float) -> int:
        if gap_m is None or gap_m > reach_m:
            return NO_TARGET
        noise_m = 0 if self.line.fault == "frozen" else NOISE_M
        return min(NO_TARGET, max(1, round(100 * self._noise.gauss(gap_m, noise_m))))
