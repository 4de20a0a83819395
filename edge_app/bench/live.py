"""Latency, CPU and memory of a real `safegap run` with every emulated sensor at full rate."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from statistics import quantiles
from typing import Self

import psutil
from msgspec import Struct

from edge_app.core.samples import LIDAR_REACH_M
from edge_app.errors import SafeGapError
from edge_app.sim.fpga import FpgaEmulator
from edge_app.sim.mpu6050 import Mpu6050Emulator
from edge_app.sim.rig import DEVICES, Rig
from edge_app.sim.scenarios import Phase, Scenario
from edge_app.sim.serial_line import SerialLine
from edge_app.sim.stage import Stage
from edge_app.sim.unit_process import UnitProcess
from firmware_bridge.frame import FRAME_BYTES, RATE_HZ, Frame, encode

# At 54 km/h the amber light begins at 30 m. Probe frames fall on either side of that in turn, so
# each goes through the decoder, tracker, rules and arbiter, and each moves a pin.
SPEED_KMH = 54
PROBES_CM = (2995, 3005)
CALM_GAP_M = 30.3
SETTLE_S = 1.5


class Latency(Struct):
    p50_us: float
    p99_us: float

    @classmethod
    def between(cls, sent_ns: list[int], done_ns: list[int]) -> Self:
        if len(sent_ns) != len(done_ns):
            raise SafeGapError(
                f"{len(sent_ns)} frames moved the pins {len(done_ns)} times; "
                "run the bench again on a quieter machine"
            )
        delays_us = [(done - sent) / 1000 for sent, done in zip(sent_ns, done_ns, strict=True)]
        percentiles = quantiles(delays_us, n=100, method="inclusive")
        return cls(round(percentiles[49], 1), round(percentiles[98], 1))


class LiveFigures(Struct):
    frames: int
    unit: Latency
    bare_wake_up: Latency
    cpu_percent: float
    memory_mb: float
    processes: int


class ProbeFpga(FpgaEmulator):
    """Sends each probe to the unit and, half a period later, to the bare process."""

    def __init__(self, stage: Stage, folder: Path) -> None:
        super().__init__(stage, folder / "range.tty", LIDAR_REACH_M)
        self.floor_line = SerialLine(stage, folder / "floor.tty", lambda _: None)
        self.probes_wanted = 0
        self.sent_ns: list[int] = []
        self.floor_sent_ns: list[int] = []

    def close(self) -> None:
        super().close()
        self.floor_line.close()

    def send(self, frame: Frame) -> None:
        if len(self.sent_ns) >= self.probes_wanted:
            super().send(frame)
            return
        data = encode(frame._replace(lidar_cm=PROBES_CM[len(self.sent_ns) % 2]))
        _send_timed(self.line, data, self.sent_ns)
        self._stage.after(
            0.5 / RATE_HZ, lambda: _send_timed(self.floor_line, data, self.floor_sent_ns)
        )


def _send_timed(line: SerialLine, data: bytes, sent_ns: list[int]) -> None:
    sent_ns.append(time.monotonic_ns())
    line.write(data)


class ProbedUnit:
    """A running unit on a calm drive, whose latency can be taken again and again."""

    def __init__(self, rig: Rig, fpga: ProbeFpga, unit: UnitProcess) -> None:
        self.rig, self._fpga, self._unit = rig, fpga, unit
        daemon = psutil.Process(unit.process.pid)
        self.processes = [daemon, *daemon.children(recursive=True)]

    def latencies(
        self,
        frames: int,
        show: Callable[[float], None],
        during: AbstractContextManager[object] | None = None,
    ) -> tuple[Latency, Latency]:
        """The unit's, and the bare process's."""
        frames += frames % 2  # Ends on the green side, where the calm drive carries on.
        rig, fpga = self.rig, self._fpga
        floor_arguments = [str(fpga.floor_line.link), str(FRAME_BYTES), str(frames)]
        floor = subprocess.Popen(
            [sys.executable, "-I", str(Path(__file__).with_name("floor.py")), *floor_arguments],
            stdout=subprocess.PIPE,
            process_group=0,
        )
        rig.callback(floor.kill)
        rig.stage.run_for(SETTLE_S)
        with during or nullcontext():
            fpga.sent_ns, fpga.floor_sent_ns, fpga.probes_wanted = [], [], frames
            for second in range(1, frames // RATE_HZ + 2):
                show(len(fpga.floor_sent_ns) / frames)
                goal = min(frames, second * RATE_HZ)
                self._unit.run_until(lambda: len(fpga.floor_sent_ns) >= goal)  # noqa: B023
        rig.stage.run_for(0.3)
        woke_ns = [int(stamp) for stamp in floor.communicate(timeout=10)[0].split()]
        lit_ns = _lights_turned_on_ns(rig.trace_path, fpga.sent_ns[0])
        return Latency.between(fpga.sent_ns, lit_ns), Latency.between(fpga.floor_sent_ns, woke_ns)


@contextmanager
def probed_unit(folder: Path, frames: int, stderr: int | None = None) -> Iterator[ProbedUnit]:
    following = Phase(60 + 2 * frames / RATE_HZ, new_lead=(CALM_GAP_M, SPEED_KMH))
    world = Scenario("steady following", SPEED_KMH, (following,)).world()
    with Rig(folder, world, [device for device in DEVICES if device != "range"]) as rig:
        fpga = rig.enter_context(closing(ProbeFpga(rig.stage, rig.folder)))
        rig.tables["range"] = {"port": "range.tty"}
        rig.tables["warnings"] = {"light_hold_s": 0, "light_margin_s": 0}
        if rig.i2c and rig.mobileye:
            rig.i2c.chips[0x69] = Mpu6050Emulator(rig.stage, in_wheel=True)
            rig.tables["steering_imu"] = rig.tables["imu"]
            rig.mobileye.sends_obstacles = True
        with closing(UnitProcess(rig, stderr=stderr)) as unit:
            unit.run_until(rig.is_unit_connected)
            rig.stage.play()
            rig.stage.run_for(SETTLE_S)
            yield ProbedUnit(rig, fpga, unit)


def measure_live(folder: Path, frames: int, show: Callable[[str, float], None]) -> LiveFigures:
    show("Connecting", 0)
    with probed_unit(folder, frames) as unit:
        show("CPU and memory", 0)
        processes, cpu_s = unit.processes, frames / RATE_HZ / 3
        cpu_percent = _cpu_percent(processes, lambda: unit.rig.stage.run_for(cpu_s))
        memory_mb = sum(_memory_bytes(process) for process in processes) / 1e6
        latencies = unit.latencies(frames, lambda done: show("Latency", done))
    return LiveFigures(
        frames + frames % 2, *latencies, round(cpu_percent, 2), round(memory_mb, 1), len(processes)
    )


def _cpu_percent(processes: list[psutil.Process], wait: Callable[[], None]) -> float:
    def used_s() -> float:
        return sum(times.user + times.system for times in (p.cpu_times() for p in processes))

    used_before_s, began_s = used_s(), time.monotonic()
    wait()
    return 100 * (used_s() - used_before_s) / (time.monotonic() - began_s)


def _memory_bytes(process: psutil.Process) -> int:
    """PSS, which counts shared libraries once. Only Linux has it."""
    return int(process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss)


def _lights_turned_on_ns(trace: Path, since_ns: int) -> list[int]:
    changes = (line.split(",") for line in trace.read_text().splitlines())
    return [int(t_ns) for t_ns, _, level in changes if level == "1" and int(t_ns) > since_ns]
