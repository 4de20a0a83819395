"""Turns the truth of a scene into samples, with the errors of real sensors."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from edge_app.core.samples import (
    LIDAR_REACH_M,
    Gap,
    Sample,
    Signal,
    SignalName,
    Source,
    Speed,
    Start,
    Tick,
)
from edge_app.core.units import GRAVITY_MPS2, KMH_PER_MPS, to_ns
from fleet_app.scorecard.scenarios.scene import STEP_S, Scene, Series, Truth, slope

STEP_NS = to_ns(STEP_S)
TICK_STEPS = IMU_STEPS = 10
LONG_REACH_M = 150.0
OBD_HZ = (10.0, 20.0)
OBD_DELAY_S = (0.1, 0.3)
WANDER_S = 1.0  # The beam moves between bumper, plate and boot lid about this slowly.
DROP_OUTS_PER_S = 0.2
DROP_OUT_S = (0.05, 0.3)
GHOSTS_PER_S = 4.0  # In a downpour, as are the clouds of spray.
GHOST_S = (0.01, 0.05)
SPRAYS_PER_S = 0.4
SPRAY_S = (0.1, 0.4)
SPRAY_STD_M = 0.3
GHOST_M = (1.0, 15.0)


@dataclass(frozen=True)
class RangeSensor:
    source: Source
    reach_m: float
    every_steps: int
    delay_steps: int
    noise_std_m: float
    wander_std_m: float
    missed_share: float


SENSORS = {
    # A deviation of 5 cm keeps 95% of the readings within the lidar's +-10 cm.
    "lidar": RangeSensor("lidar", LIDAR_REACH_M, 1, 1, 0.05, 0.04, 0.02),
    "long-lidar": RangeSensor("lidar", LONG_REACH_M, 1, 1, 0.05, 0.04, 0.02),
    "radar": RangeSensor("file", LONG_REACH_M, 10, 5, 0.25, 0.04, 0.03),
}


def start_of(sensor: RangeSensor) -> Start:
    """The IMU is not listed: it comes as signals, and would be missed as a silent chip."""
    return Start(0, ("obd", "lidar") if sensor.source == "lidar" else ("obd",))


def observe(scene: Scene, sensor: RangeSensor, imu: bool, rng: np.random.Generator) -> list[Sample]:
    """Every sample up to the end of the scene, or to the impact."""
    truth = scene.truth
    crashed = truth.gap_m <= 0
    steps = int(crashed.argmax()) if crashed.any() else len(crashed)
    speeds, gaps = _speeds(truth, steps, rng), _gaps(scene, sensor, steps, rng)
    signals = _signals(truth, steps, rng) if imu else []
    ticks = [Tick(step * STEP_NS) for step in range(0, steps, TICK_STEPS)]
    samples: list[Sample] = [*speeds, *signals, *gaps, *ticks]
    return sorted(samples, key=attrgetter("t_ns"))


def _speeds(truth: Truth, steps: int, rng: np.random.Generator) -> list[Speed]:
    period_s, delay_s = 1 / rng.uniform(*OBD_HZ), rng.uniform(*OBD_DELAY_S)
    times_s = np.arange(0, (steps - 1) * STEP_S - period_s / 4, period_s)
    times_s[1:] += rng.uniform(-period_s / 4, period_s / 4, len(times_s) - 1)
    true_mps = np.interp((times_s - delay_s) / STEP_S, np.arange(steps), truth.own_mps[:steps])
    # Wheel speed jitters, so a speed near a half km/h flickers between two readings.
    jitter_kmh = rng.normal(0, 0.1, len(times_s))
    speeds_kmh = np.abs(np.round(true_mps * KMH_PER_MPS + jitter_kmh))
    return [
        Speed(to_ns(time_s), "obd", speed_kmh)
        for time_s, speed_kmh in zip(times_s.tolist(), speeds_kmh.tolist(), strict=True)
    ]


def _gaps(scene: Scene, sensor: RangeSensor, steps: int, rng: np.random.Generator) -> list[Gap]:
    read_m = scene.truth.beam_m[np.maximum(0, np.arange(steps) - sensor.delay_steps)]
    knots_s = np.arange(0, steps * STEP_S + WANDER_S, WANDER_S)
    wander_m = rng.normal(0, sensor.wander_std_m, len(knots_s))
    read_m += np.interp(np.arange(steps) * STEP_S, knots_s, wander_m)
    wet = 1 + 2 * scene.rain
    read_m[rng.random(steps) < sensor.missed_share * wet] = np.inf
    for span in _spans(steps, DROP_OUTS_PER_S * wet, DROP_OUT_S, rng):
        read_m[span] = np.inf
    for per_s, lasts_s in ((GHOSTS_PER_S, GHOST_S), (SPRAYS_PER_S, SPRAY_S)):
        for span in _spans(steps, per_s * scene.rain, lasts_s, rng):
            ghost_m = rng.normal(rng.uniform(*GHOST_M), SPRAY_STD_M, len(span))
            read_m[span] = np.minimum(read_m[span], ghost_m)
    read_m = np.maximum(0.01, np.round(read_m + rng.normal(0, sensor.noise_std_m, steps), 2))
    source, reach_m = sensor.source, sensor.reach_m
    return [
        Gap(step * STEP_NS, source, gap_m if gap_m <= reach_m else None, True, reach_m)
        for step, gap_m in list(enumerate(read_m.tolist()))[:: sensor.every_steps]
    ]


def _spans(
    steps: int, per_s: float, lasts_s: tuple[float, float], rng: np.random.Generator
) -> list[NDArray[np.int_]]:
    firsts = rng.integers(0, steps, rng.poisson(per_s * steps * STEP_S))
    return [
        np.arange(first, min(steps, first + round(rng.uniform(*lasts_s) / STEP_S)))
        for first in firsts
    ]


def _signals(truth: Truth, steps: int, rng: np.random.Generator) -> list[Signal]:
    along_mps2 = slope(truth.own_mps) + GRAVITY_MPS2 * np.sin(truth.pitch_rad)
    across_mps2 = truth.own_mps * np.radians(truth.yaw_rate_dps)
    # Each with its noise, and the offset that calibration leaves.
    channels: list[tuple[SignalName, Series, float, float]] = [
        ("yaw_rate_dps", truth.yaw_rate_dps, 0.2, 0.1),
        ("accel_long_mps2", along_mps2, 0.15, 0.1),
        ("accel_lat_mps2", across_mps2, 0.15, 0.1),
    ]
    signals = []
    for name, true, noise_std, offset_std in channels:
        values = true[:steps:IMU_STEPS]
        values = values + rng.normal(rng.normal(0, offset_std), noise_std, len(values))
        signals += [
            Signal(row * IMU_STEPS * STEP_NS, name, value)
            for row, value in enumerate(values.tolist())
        ]
    return signals
