"""A real `safegap run` and its uploader, or the baseline, with every sensor at full rate."""

import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Literal, TypeAlias

import psutil

from edge_app.bench.logging_cost import frozen
from edge_app.bench.probes import CALM_GAP_M, SPEED_KMH, ProbeElm327, ProbeFpga
from edge_app.bench.programs import running
from edge_app.bench.uploads import Uploads
from edge_app.errors import SafeGapError
from edge_app.sim.mpu6050 import Mpu6050Emulator
from edge_app.sim.rig import Rig
from edge_app.sim.scenarios import Phase, Scenario
from edge_app.sim.unit_process import UnitProcess
from edge_app.sim.world import World
from edge_app.unit.processes import find_child
from firmware_bridge.frame import RATE_HZ

Build: TypeAlias = Literal["safegap", "baseline"]
BUILDS: tuple[Build, ...] = ("safegap", "baseline")
SETTLE_S = 1.5
PATIENCE_S = 60
QUIETER = "run the bench again on a quieter machine"


class ProbedUnit:
    """Everything that it starts ends with the rig."""

    def __init__(self, rig: Rig, build: Build, search_s: float) -> None:
        self.rig, self.build = rig, build
        self.fpga = rig.enter_context(closing(ProbeFpga(rig.stage, rig.folder)))
        self.obd = rig.enter_context(closing(ProbeElm327(rig.stage, rig.folder, search_s)))
        rig.obd = self.obd
        rig.tables |= {"range": {"port": "range.tty"}, "obd": {"port": "obd.tty"}}
        if rig.i2c and rig.mobileye:
            rig.i2c.chips[0x69] = Mpu6050Emulator(rig.stage, in_wheel=True)
            rig.tables["steering_imu"] = rig.tables["imu"]
            rig.mobileye.sends_obstacles = True
        self.uploads = Uploads(rig)
        self._started: list[subprocess.Popen[bytes]] = []

    def start(self, stderr: int | None = None) -> None:
        rig = self.rig
        if self.build == "safegap":
            unit = rig.enter_context(closing(UnitProcess(rig, stderr=stderr)))
            uploader = running("edge_app", "upload", "--watch", "--config", rig.config_path)
            self._started = [unit.process, rig.enter_context(uploader)]
        else:
            rig.write_config()
            self._started = [rig.enter_context(running("edge_app.bench.baseline", rig.config_path))]

    def processes(self) -> list[psutil.Process]:
        roots = [psutil.Process(process.pid) for process in self._started]
        return [each for root in roots for each in (root, *root.children(recursive=True))]

    def recorder(self) -> psutil.Process:
        return find_child(self._started[0].pid, "recorder")

    def disk_stalled(self) -> AbstractContextManager[None]:
        return frozen(self.recorder()) if self.build == "safegap" else self._log_thread_held()

    def wait_for(self, what: str, is_done: Callable[[], bool], poll_s: float = 0.05) -> None:
        """Looks only now and then, so that the emulators keep their time."""
        deadline_s = time.monotonic() + PATIENCE_S
        while not is_done():
            if time.monotonic() > deadline_s:
                raise SafeGapError(f"{self.build} did not {what} in {PATIENCE_S} s; {QUIETER}")
            self.run_for(poll_s)

    def run_for(self, duration_s: float) -> None:
        self.rig.stage.run_for(duration_s)
        for process in self._started:
            if (status := process.poll()) is not None:
                raise SafeGapError(
                    f"a process of {self.build} stopped early, with status {status}; "
                    "see whether `safegap demo` runs"
                )

    @contextmanager
    def _log_thread_held(self) -> Iterator[None]:
        self._started[0].send_signal(signal.SIGUSR1)
        try:
            yield
        finally:
            self._started[0].send_signal(signal.SIGUSR2)


@contextmanager
def wired_unit(
    folder: Path, world: World, build: Build, search_s: float = 0.0
) -> Iterator[ProbedUnit]:
    """Not started yet."""
    with Rig(folder, world, ("imu", "mobileye", "gps")) as rig:
        yield ProbedUnit(rig, build, search_s)


@contextmanager
def probed_unit(
    folder: Path, frames: int, build: Build = "safegap", stderr: int | None = None
) -> Iterator[ProbedUnit]:
    """Connected, and on a calm drive with room for several rounds of `frames` probes."""
    following = Phase(2 * PATIENCE_S + 4 * frames / RATE_HZ, new_lead=(CALM_GAP_M, SPEED_KMH))
    world = Scenario("steady following", SPEED_KMH, (following,)).world()
    with wired_unit(folder, world, build) as unit:
        unit.rig.tables["warnings"] = {"light_hold_s": 0, "light_margin_s": 0}
        unit.start(stderr)
        unit.wait_for("connect", unit.rig.is_unit_connected)
        unit.rig.stage.play()
        unit.run_for(SETTLE_S)
        yield unit
