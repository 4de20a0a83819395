"""The CPU and memory of all of a unit's processes, driving and parked."""

import time
from contextlib import suppress
from math import ceil
from pathlib import Path

import psutil

from edge_app.bench.live import SETTLE_S, ProbedUnit, wired_unit
from edge_app.sim.scenarios import Phase, Scenario
from edge_app.unit.trip_store import receipt_path, sealed_trips

MEMORY_PERIOD_S = 0.5


def cpu_percent(unit: ProbedUnit, duration_s: float) -> float:
    used_before_s, began_s = _used_s(unit), time.monotonic()
    unit.run_for(duration_s)
    return 100 * (_used_s(unit) - used_before_s) / (time.monotonic() - began_s)


def peak_memory_mb(unit: ProbedUnit, duration_s: float) -> float:
    sizes_mb = []
    for _ in range(ceil(duration_s / MEMORY_PERIOD_S)):
        unit.run_for(MEMORY_PERIOD_S)
        sizes_mb.append(_memory_mb(unit))
    return max(sizes_mb)


def _memory_mb(unit: ProbedUnit) -> float:
    """PSS, which counts shared libraries once. Only Linux has it."""
    processes = unit.processes()
    if psutil.LINUX:
        return sum(int(process.memory_full_info().pss) for process in processes) / 1e6
    return sum(process.memory_info().rss for process in processes) / 1e6


def parked_cpu_percent(folder: Path, duration_s: float) -> float:
    """With the engine off, and every other sensor still sending."""
    world = Scenario("parked", 0, (Phase(1, new_lead=(5, 0)),)).world()
    with wired_unit(folder, world, "safegap") as unit:
        unit.rig.tables["power"] = {"retry_s": 1, "standstill_s": 1}
        unit.obd.engine_rpm, unit.obd.volts = 0, 12.6
        unit.start()
        unit.wait_for(
            "park and send its trip",
            lambda: any(receipt_path(trip).exists() for trip in sealed_trips(folder / "log")),
        )
        unit.run_for(SETTLE_S)
        return cpu_percent(unit, duration_s)


def _used_s(unit: ProbedUnit) -> float:
    """Readers that have ended count too, through their parents."""
    used_s = 0.0
    for process in unit.processes():
        with suppress(psutil.NoSuchProcess, OSError):
            times = process.cpu_times()
            own_s = _cpu_clock_s(process.pid) if psutil.LINUX else times.user + times.system
            used_s += own_s + times.children_user + times.children_system
    return used_s


def _cpu_clock_s(pid: int) -> float:
    """As clock_getcpuclockid(3). psutil's steps of 10 ms are too coarse for a parked unit."""
    return time.clock_gettime(~pid << 3 | 2)
