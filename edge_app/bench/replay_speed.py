"""How many times faster than real time a replay runs, on one core, from reading to writing."""

import csv
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from edge_app.drives.replay import replay_drive
from edge_app.sim.scenarios import SCENARIOS

ROWS_PER_S = 10
DEMO_LAPS = 100


def write_busy_drive(path: Path, duration_s: float | None = None) -> Path:
    """The demo's near-crashes and tailgating, with every motion column: by default, an hour."""
    demo = SCENARIOS["demo"]
    world = replace(demo, phases=demo.phases * DEMO_LAPS).world()
    world_rows, noise = int(world.duration_s * ROWS_PER_S), Random(0)
    signals = ("accel_long_mps2", "yaw_rate_dps", "brake")
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time_s", "speed_kmh", "gap_m", *signals])
        for step in range(int((duration_s or world.duration_s) * ROWS_PER_S)):
            time_s = step % world_rows / ROWS_PER_S
            gap_m = world.gap_m(time_s)
            writer.writerow(
                [
                    step / ROWS_PER_S,
                    round(world.speed_kmh(time_s) or 0),
                    gap_m and round(abs(noise.gauss(gap_m, 0.05)), 2),
                    *(f"{world.series[name].at(time_s, 0) or 0:.2g}" for name in signals),
                ]
            )
    return path


def times_real_time(drives: Sequence[Path], out: Path) -> float:
    began_s = time.perf_counter()
    driven_s = sum(replay_drive(drive, out).summary.duration_s for drive in drives)
    return driven_s / (time.perf_counter() - began_s)
