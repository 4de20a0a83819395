import random

import numpy as np
from motion import rig, roads

from edge_app.core.calibration import Calibration
from edge_app.core.engine import Engine, Listener
from edge_app.core.samples import Camera, CarSignals, Gap, SpeedLimit, Start, Tick
from edge_app.core.settings import Settings
from edge_app.core.units import to_ns

SENSORS = ("obd", "lidar", "ultrasonic_a", "mobileye", "imu")


def road_ahead(seconds):
    """With jumps, drop-outs and silences, for the checks to refuse."""
    rng = random.Random(1)
    for step in range(seconds * 20):
        t_ns, gap_m = to_ns(step / 20), 30 - step % 270 / 10
        yield Tick(t_ns)
        if step % 200 < 170:
            gap_m = rng.choices([gap_m, None, rng.uniform(0, 40)], [20, 1, 1])[0]
            yield Gap(t_ns, "lidar", gap_m)
        if step % 300 < 200:
            yield Gap(t_ns, "ultrasonic_a", 2 + rng.random() / 20, reach_m=4)
            yield Camera(t_ns, 1.5, failsafe=step % 300 > 180)
            yield CarSignals(t_ns, brake=step % 50 < 10)
            yield SpeedLimit(t_ns, "map", 50, to_ns(2))


def believed(engine, t_ns):
    readings = engine.readings
    speed_kmh = readings.speed_kmh(t_ns)
    ahead = readings.gap(t_ns, speed_kmh), readings.speed_limit_kmh(t_ns)
    return speed_kmh, *ahead, readings.car_signals(t_ns), readings.signals


def test_the_listener_believes_what_the_whole_engine_does():
    track, chip = roads.ordinary(1, seconds=60), rig.worst_chip(np.random.default_rng(1))
    start = Start(0, SENSORS, Calibration(chip.mounting(), lidar_offset_m=0.3))
    whole, listener = (kind(start, Settings(), None) for kind in (Engine, Listener))
    streams = rig.speed_samples(track.speeds), rig.bursts(chip.counts(track)), road_ahead(60)
    gap_sources = set()
    for sample in rig.in_order(*streams):
        whole.step(sample)
        listener.step(sample)
        wanted = believed(whole, sample.t_ns)
        assert believed(listener, sample.t_ns) == wanted
        gap_sources.add(wanted[1] and wanted[1].source)
    assert gap_sources >= {"lidar", "mobileye", None}
    assert "accel_long_mps2" in listener.readings.signals
