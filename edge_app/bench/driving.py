"""The figures of a calm drive: first SafeGap takes it, and then the baseline."""

import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial

import psutil

from edge_app.bench.figure import Figure, Plan
from edge_app.bench.latency import Round, time_frames
from edge_app.bench.live import BUILDS, QUIETER, Build, ProbedUnit, probed_unit
from edge_app.bench.load import cpu_percent, peak_memory_mb
from edge_app.bench.logging_cost import disk_full, mb_per_hour
from edge_app.bench.speed_age import measure_age_ms
from edge_app.drives.trip_log import read_trip_log
from edge_app.errors import SafeGapError
from edge_app.unit.trip_store import numbered_trips
from firmware_bridge.frame import RATE_HZ

MEASURES = {"latency", "age", "cpu", "memory"}
CPU_S, AGE_S, MEMORY_S = 10, 5, 6
# Past this, the floor's p99 is others' work, and almost any program is within twice of it.
BUSY_TAIL = 10
UPLOADING, STALLED, FULL = "logging and uploading", "disk stalled", "disk full"


@dataclass
class Taken:
    values: dict[str, float] = field(default_factory=dict)
    rounds: dict[str, Round] = field(default_factory=dict)


def driving_figures(plan: Plan) -> Iterator[Figure]:
    if not MEASURES & set(plan.measures):
        return
    taken, taken_baseline = (_drive(plan, build) for build in BUILDS)
    for condition, ours in taken.rounds.items():
        yield from _latency_figures(plan, condition, ours, taken_baseline.rounds.get(condition))
    values, baseline = taken.values, taken_baseline.values

    def figure(measure: str, name: str, unit: str) -> Figure:
        return Figure(measure, name, unit, values[measure], baseline=baseline[measure])

    if "age" in values:
        age = figure("age", "Age of the speed, mean", "ms")
        yield age.at_most(baseline["age"] / 2, "<= baseline / 2")
    if "cpu" in values:
        yield figure("cpu", "CPU of a core, driving", "%").at_most(5)
    if "memory" in values:
        name = f"Memory (PSS), {values['processes']:.0f} processes"
        yield figure("memory", name, "MB").at_most(120)
    if "log" in values:
        yield Figure("latency", "Trip log, an hour of probes", "MB", values["log"])


def _drive(plan: Plan, build: Build) -> Taken:
    taken, wanted, log_dir = Taken(), plan.measures, plan.folder / build / "log"
    plan.show(f"{build}: connecting", 0)
    # A unit whose disk has been full will rightly complain of its log.
    stderr = subprocess.DEVNULL if "latency" in wanted else None
    with probed_unit(log_dir.parent, plan.frames, build, stderr) as unit:
        if "cpu" in wanted:
            plan.show(f"{build}: CPU", 0)
            taken.values["cpu"] = cpu_percent(unit, max(1, CPU_S * plan.scale))
        if "age" in wanted:
            plan.show(f"{build}: age of the speed", 0)
            taken.values["age"] = measure_age_ms(unit, max(1, AGE_S * plan.scale))
        if "memory" in wanted or "latency" in wanted:
            unit.uploads.add_backlog(lasting_s=60 + 6 * plan.frames / RATE_HZ)
            unit.wait_for("begin to upload", lambda: unit.uploads.received_bytes() > 0)
        if "memory" in wanted:
            plan.show(f"{build}: memory", 0)
            taken.values["memory"] = peak_memory_mb(unit, max(1, MEMORY_S * plan.scale))
            taken.values["processes"] = len(unit.processes())
        if "latency" in wanted:
            _time_rounds(plan, unit, taken)
    if not read_trip_log(numbered_trips(log_dir)[0][1]).facts["model_sha256"]:
        raise SafeGapError("the unit ran without the CNN, which flatters it; reinstall SafeGap")
    return taken


def _time_rounds(plan: Plan, unit: ProbedUnit, taken: Taken) -> None:
    is_safegap, frames = unit.build == "safegap", plan.frames
    fewer = max(RATE_HZ, frames // 3)  # For the rounds that have no target.
    rounds: list[tuple[str, int, AbstractContextManager[object]]] = [
        (UPLOADING, frames, nullcontext()),
        (STALLED, frames if is_safegap else fewer, unit.disk_stalled()),
    ]
    if is_safegap and psutil.LINUX:
        rounds.append((FULL, fewer, disk_full(unit.recorder())))
    for condition, count, during in rounds:
        show = partial(plan.show, f"{unit.build}: latency, {condition}")
        taken.rounds[condition] = time_frames(unit, count, during, show)
        if condition == UPLOADING:
            if not taken.rounds[condition].upload_mb_per_s:
                raise SafeGapError(f"{unit.build} uploaded nothing while it was timed; {QUIETER}")
            taken.values["log"] = mb_per_hour(numbered_trips(unit.rig.folder / "log")[0][1])


def _latency_figures(
    plan: Plan, condition: str, ours: Round, baseline: Round | None
) -> Iterator[Figure]:
    name = "Frame to pin" if condition == UPLOADING else f"  {condition}"
    p50 = Figure("latency", f"{name}, p50", "us", ours.unit.p50_us, ours.floor.p50_us)
    p99 = Figure("latency", f"{name}, p99", "us", ours.unit.p99_us, ours.floor.p99_us)
    p99.note = f"{condition}: {_describe(ours)}"
    if baseline:
        p50.baseline, p99.baseline = baseline.unit
        p99.note += f"; the baseline, {_describe(baseline)}"
    is_quiet = ours.floor.p99_us <= BUSY_TAIL * ours.floor.p50_us
    if not is_quiet:
        p99.note += "; the floor's own tail shows a busy machine"
    if condition != FULL:
        p99.at_most(2 * ours.floor.p99_us, "<= 2 x floor", judged=plan.is_full_size and is_quiet)
    yield from (p50, p99)


def _describe(taken: Round) -> str:
    return (
        f"p99 {taken.unit.p99_us / taken.floor.p99_us:.1f} x its floor over {taken.frames:,} "
        f"frames, uploading {taken.upload_mb_per_s:.1f} MB/s"
    )
