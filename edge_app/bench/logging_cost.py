"""The trip log's size, and the alert latency while logging is in trouble."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
from msgspec import Struct

from edge_app.bench.live import Latency, probed_unit
from edge_app.core.units import SECOND_NS
from edge_app.drives.trip_log_chunks import whole_chunks
from edge_app.unit.trip_store import sealed_trips
from firmware_bridge.frame import RATE_HZ

FAULT_S = 10
STEADY_SHARE = 0.4  # The end of the trip, by when every sensor has long been connected.


class Latencies(NamedTuple):
    unit: Latency
    bare_wake_up: Latency


class LoggingFigures(Struct):
    mb_per_hour: float
    latency: dict[str, Latencies]


@contextmanager
def frozen(recorder: psutil.Process) -> Iterator[None]:
    recorder.suspend()
    try:
        yield
    finally:
        recorder.resume()


@contextmanager
def disk_full(recorder: psutil.Process) -> Iterator[None]:
    """A file size limit of zero fails every write as a full disk does, and needs no root."""
    limits = recorder.rlimit(psutil.RLIMIT_FSIZE)
    recorder.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        recorder.rlimit(psutil.RLIMIT_FSIZE, limits)


def measure_logging(
    folder: Path, frames: int, show: Callable[[str, float], None]
) -> LoggingFigures:
    """`folder` holds the trip of an undisturbed run."""
    frames = min(frames, FAULT_S * RATE_HZ)
    faults = {"recorder frozen": frozen} | ({"disk full": disk_full} if psutil.LINUX else {})
    latency = {}
    # This unit will rightly complain of its log.
    with probed_unit(folder / "faults", frames, stderr=subprocess.DEVNULL) as unit:
        recorder = next(p for p in unit.processes if "edge_app.unit.recorder" in p.cmdline())
        for name, fault in faults.items():
            progress = partial(show, f"Latency, {name}")
            latency[name] = Latencies(*unit.latencies(frames, progress, fault(recorder)))
    return LoggingFigures(round(mb_per_hour(sealed_trips(folder / "log")[0]), 1), latency)


def mb_per_hour(trip: Path) -> float:
    with trip.open("rb") as file:
        *chunks, _ = whole_chunks(file)  # The last is short, and holds the summary.
    first, last = chunks[-1 - max(1, round(len(chunks) * STEADY_SHARE))], chunks[-1]
    hours = (last.last_ns - first.last_ns) / SECOND_NS / 3600
    return (last.end_offset - first.end_offset) / 1e6 / hours
