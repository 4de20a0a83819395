"""From a range frame's first byte to the pin, with the floor's in the same seconds."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from statistics import quantiles
from typing import NamedTuple, Self

from edge_app.bench.live import QUIETER, SETTLE_S, ProbedUnit
from edge_app.bench.probes import turned_on_ns
from edge_app.bench.programs import running
from edge_app.errors import SafeGapError
from edge_app.unit.pins import LED_NAMES

TRACE_LAG_S = 0.3


class Latency(NamedTuple):
    p50_us: float
    p99_us: float

    @classmethod
    def between(cls, sent_ns: list[int], done_ns: list[int]) -> Self:
        if len(sent_ns) != len(done_ns):
            raise SafeGapError(
                f"{len(sent_ns)} frames moved the pins {len(done_ns)} times; {QUIETER}"
            )
        delays_us = [(done - sent) / 1000 for sent, done in zip(sent_ns, done_ns, strict=True)]
        percentiles = quantiles(delays_us, n=100, method="inclusive")
        return cls(percentiles[49], percentiles[98])


class Round(NamedTuple):
    frames: int
    unit: Latency
    floor: Latency
    upload_mb_per_s: float


def time_frames(
    unit: ProbedUnit,
    frames: int,
    during: AbstractContextManager[object],
    show: Callable[[float], None],
) -> Round:
    frames += frames % 2  # Ends on the green side, where the calm drive carries on.
    fpga, floor_trace = unit.fpga, unit.rig.folder / "floor.csv"
    floor_trace.unlink(missing_ok=True)
    show(0)
    with running("edge_app.bench.floor", fpga.floor_line.link, floor_trace, frames) as floor:
        unit.wait_for("get its floor started", floor_trace.exists)
        unit.run_for(SETTLE_S / 3)
        with during:
            bytes_before, began_s = unit.uploads.received_bytes(), time.monotonic()
            fpga.probe(frames)
            while fpga.probes_left:
                unit.run_for(1)
                show(len(fpga.sent_ns) / frames)
            uploaded_mb = (unit.uploads.received_bytes() - bytes_before) / 1e6
            upload_mb_per_s = uploaded_mb / (time.monotonic() - began_s)
        unit.run_for(TRACE_LAG_S)
        unit.wait_for("see its floor finish", lambda: floor.poll() is not None)
    sent_ns, floor_sent_ns = fpga.sent_ns, fpga.floor_sent_ns
    return Round(
        frames,
        Latency.between(sent_ns, turned_on_ns(unit.rig.trace_path, sent_ns[0], *LED_NAMES)),
        Latency.between(floor_sent_ns, turned_on_ns(floor_trace, 0, *LED_NAMES)),
        upload_mb_per_s,
    )
