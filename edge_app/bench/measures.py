"""Every measure, in the order in which they run, each with its target."""

import subprocess
from collections.abc import Callable, Iterator
from statistics import median

from edge_app.bench.driving import driving_figures
from edge_app.bench.figure import Figure, Plan
from edge_app.bench.live import BUILDS
from edge_app.bench.load import parked_cpu_percent
from edge_app.bench.programs import running
from edge_app.bench.start_time import ELM327_SEARCH_S, help_s, start_to_buzzer_s
from edge_app.errors import SafeGapError
from edge_app.sim.scenarios import SCENARIOS
from edge_app.unit.trip_store import sealed_trips

PARKED_S = 10
STARTS, HELPS = 3, 9
FULL_HOURS, WARM_UP_SHARE, FLAT_MB = 12, 0.25, 1
SHORT_DRIVE_S, LONG_DRIVE_S, SHORT_REPLAYS = 600, 36_000, 10
AS_FAST = 1.1  # Runs of the same replay differ by about this much.


def _parked(plan: Plan) -> Iterator[Figure]:
    percent = parked_cpu_percent(plan.folder / "parked", max(1, PARKED_S * plan.scale))
    yield Figure("parked", "CPU of a core, parked", "%", percent).at_most(0.5)


def _start(plan: Plan) -> Iterator[Figure]:
    runs = range(max(1, round(STARTS * plan.scale)))
    ours_s, baseline_s = (
        median(start_to_buzzer_s(plan.folder / f"start-{build}-{n}", build) for n in runs)
        for build in BUILDS
    )
    note = f"start: the ELM327 takes {ELM327_SEARCH_S:g} s to find the car"
    yield Figure("start", "Start to buzzer", "s", ours_s, None, baseline_s, note=note).at_most(1)


def _help(plan: Plan) -> Iterator[Figure]:
    took_s = median(help_s() for _ in range(max(1, round(HELPS * plan.scale))))
    yield Figure("help", "safegap --help", "s", took_s).at_most(0.15)


def _growth(plan: Plan) -> Iterator[Figure]:
    laps = plan.hours * 3600 / SCENARIOS["demo"].world().duration_s
    sizes_mb = []
    log_dir = plan.folder / "growth"
    with running("edge_app.bench.growth", log_dir, plan.hours, stdout=subprocess.PIPE) as trip:
        for line in trip.stdout or ():
            sizes_mb.append(int(line) / 1e6)
            plan.show("growth", len(sizes_mb) / laps)
        if trip.wait():
            raise SafeGapError("the long trip stopped early; see the lines above")
    warm_mb = sizes_mb[int(len(sizes_mb) * WARM_UP_SHARE) :]
    figure = Figure(
        "growth", f"Growth, {plan.hours:g} h simulated", "MB", max(warm_mb) - warm_mb[0]
    )
    if plan.hours < FULL_HOURS:
        figure.note = f"growth: the target is for {FULL_HOURS} hours; use --hours {FULL_HOURS}"
    yield figure.at_most(FLAT_MB, judged=plan.hours >= FULL_HOURS)


def _replay(plan: Plan) -> Iterator[Figure]:
    # Only now: libraries that the bench shared with a unit would count for less in its PSS.
    from edge_app.bench.model_speed import call_us
    from edge_app.bench.replay_speed import times_real_time, write_busy_drive
    from edge_app.config import Config
    from edge_app.model import load_model

    model = load_model(Config())  # Without the CNN the figures would flatter.
    out, long_s = plan.folder / "out", LONG_DRIVE_S * plan.scale
    short = write_busy_drive(plan.folder / "short.csv", SHORT_DRIVE_S)
    long = write_busy_drive(plan.folder / "long.csv", long_s)
    times_real_time([short], out)  # Pays for the imports.
    plan.show("replay", 0.2)
    short_speed = times_real_time([short] * max(1, round(SHORT_REPLAYS * plan.scale)), out)
    long_speed, hours = times_real_time([long], out), f"{long_s / 3600:.2g} h"
    yield Figure("replay", "Replay at 10 Hz, 10 min", "x", short_speed).at_least(1000)
    yield Figure("replay", f"Replay at 10 Hz, {hours}", "x", long_speed).at_least(1000)
    slowing = Figure("replay", f"  a sample, {hours} / 10 min", "x", short_speed / long_speed)
    yield slowing.at_most(AS_FAST, judged=plan.is_full_size)
    for name, paths in (
        ("Replay, log of all sensors", sealed_trips(plan.folder / "safegap" / "log")[:1]),
        ("Replay, the drives given", plan.drives),
    ):
        if paths:
            yield Figure("replay", name, "x", times_real_time(paths, out))
    yield Figure("replay", "CNN and its features, p50", "us", call_us(model))


OTHERS: dict[str, Callable[[Plan], Iterator[Figure]]] = {
    "parked": _parked,
    "growth": _growth,
    "start": _start,
    "help": _help,
    "replay": _replay,
}


def all_figures(plan: Plan) -> Iterator[Figure]:
    yield from driving_figures(plan)
    for name, figures in OTHERS.items():
        if name in plan.measures:
            plan.show(name, 0)
            yield from figures(plan)
