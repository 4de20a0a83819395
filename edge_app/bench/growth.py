"""One long trip on simulated time, through the trips, engine, model and recorder.

It runs as a process of its own, and prints its resident bytes after each lap of the demo drive.
"""

import sys
from collections.abc import Iterator
from contextlib import closing
from math import ceil
from pathlib import Path
from random import Random
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from edge_app.config import Config, LogConfig
from edge_app.core import samples as s
from edge_app.core.power.trips import Trips
from edge_app.core.units import GRAVITY_MPS2, SECOND_NS
from edge_app.core.zones import time_headway_s
from edge_app.errors import SafeGapError
from edge_app.model import load_model
from edge_app.sim.gps import START
from edge_app.sim.scenarios import SCENARIOS
from edge_app.sim.world import World
from edge_app.unit.recorder import Recorder
from edge_app.unit.recorder_messages import Batch, Report
from firmware_bridge.frame import RATE_HZ

IMUS: tuple[s.Source, ...] = ("imu", "steering_imu")
SENSORS: tuple[s.Source, ...] = ("obd", "lidar", "ultrasonic_a", *IMUS, "mobileye", "gps")
FRAMES_PER_TICK = 10


def lap_samples(world: World, lap_s: int) -> Iterator[s.Sample]:
    """Each sensor at about its full rate."""
    noise = Random(0)
    for frame in range(1, lap_s * RATE_HZ + 1):
        t_ns, time_s = frame * SECOND_NS // RATE_HZ, min(frame / RATE_HZ, world.duration_s)
        speed_kmh, gap_m = world.speed_kmh(time_s) or 0.0, world.gap_m(time_s)
        yield s.Gap(t_ns, "lidar", gap_m and round(noise.gauss(gap_m, 0.02), 2))
        if frame % 5 == 0:
            yield s.Speed(t_ns, "obd", float(round(speed_kmh)))
        if frame % 7 == 0:
            headway_s = time_headway_s(gap_m, speed_kmh)
            yield s.Gap(t_ns, "ultrasonic_a", None)
            yield s.Camera(t_ns, headway_s and round(headway_s, 1))
            yield s.CarSignals(t_ns, bool(world.value("brake", time_s)))
            yield s.Speed(t_ns, "mobileye", float(round(speed_kmh)))
        if frame % RATE_HZ == 0:
            yield s.Position(t_ns, "gps", START[0], START[1] + time_s / 5000, 2 * SECOND_NS)
            yield s.Speed(t_ns, "gps", round(speed_kmh, 1), 2 * SECOND_NS)
        if frame % FRAMES_PER_TICK == 0:
            forward_g = world.accel_long_mps2(time_s) / GRAVITY_MPS2
            means = [g * s.IMU_COUNTS_PER_G for g in (forward_g, 0, 1, 0, 0, 0)]
            for imu in IMUS:
                counts: Any = tuple(
                    tuple(round(noise.gauss(mean, 10)) for mean in means)
                    for _ in range(FRAMES_PER_TICK)
                )
                yield s.ImuBurst(t_ns, imu, counts)
            yield s.Tick(t_ns)


def drive(log_dir: Path, hours: float) -> Iterator[None]:
    """Yields after each lap."""
    world = SCENARIOS["demo"].world()
    lap_s = ceil(world.duration_s)
    lap = list(lap_samples(world, lap_s))
    config = Config(log=LogConfig(str(log_dir)))
    model, start, index = load_model(config), s.Start(0, SENSORS), 0
    records: list[Any] = []
    trips = Trips(start, config, config.power, model.classify, records)
    decode = msgspec.json.Decoder(Batch).decode
    with closing(Recorder(config, model.sha256, _insist_on_logging)) as recorder:
        for number in range(ceil(hours * 3600 / lap_s)):
            offset_ns = number * lap_s * SECOND_NS
            for sample in lap:
                t_ns = offset_ns + sample.t_ns
                trips.step(replace(sample, t_ns=t_ns))
                if type(sample) is s.Tick:
                    batch = Batch(t_ns, start, index, False, records)
                    recorder.write(decode(msgspec.json.encode(batch)))
                    index += len(records)
                    records.clear()
            yield


def _insist_on_logging(report: Report) -> None:
    if report.problem:
        raise SafeGapError(f"{report.problem}; the long trip needs about 20 MB an hour")


def main() -> None:
    process = psutil.Process()
    for _ in drive(Path(sys.argv[1]), float(sys.argv[2])):
        print(process.memory_info().rss, flush=True)


if __name__ == "__main__":
    main()
