"""Plays a car's motion to the engine as the counts of a chip in any mounting."""

from dataclasses import dataclass, field, replace
from heapq import merge
from operator import attrgetter

import numpy as np

from edge_app.core.calibration import Calibration, Mounting
from edge_app.core.engine import Engine
from edge_app.core.outputs import HarshEvent
from edge_app.core.samples import IMU_COUNTS_PER_DPS, IMU_COUNTS_PER_G, ImuBurst, Speed, Start
from edge_app.core.settings import Settings
from edge_app.core.units import GRAVITY_MPS2, to_ns

RATE_HZ = 100
LEVEL = np.eye(3)


@dataclass
class Track:
    """100 Hz, in the car's frame: forward, left, up. Speeds are (time_s, source, km/h)."""

    accel_mps2: np.ndarray
    gyro_dps: np.ndarray
    speeds: list
    truth: dict = field(default_factory=dict)

    @property
    def seconds(self):
        return len(self.accel_mps2) / RATE_HZ

    def piece(self, start_s, end_s):
        rows = slice(round(start_s * RATE_HZ), round(end_s * RATE_HZ))
        speeds = [(t - start_s, *rest) for t, *rest in self.speeds if start_s <= t < end_s]
        return Track(self.accel_mps2[rows], self.gyro_dps[rows], speeds)

    def with_speeds(self, speeds):
        return replace(self, speeds=speeds)


@dataclass
class Chip:
    """`rotation` takes the car's frame to the chip's. From `moved_s` on, `moved_to` does."""

    rotation: np.ndarray = field(default_factory=LEVEL.copy)
    accel_offset_mps2: tuple = (0, 0, 0)
    gyro_offset_dps: tuple = (0, 0, 0)
    gains: tuple = (1,) * 6
    moved_s: float = np.inf
    moved_to: np.ndarray = field(default_factory=LEVEL.copy)

    def counts(self, track):
        both = np.stack([track.accel_mps2, track.gyro_dps], axis=1)
        moved = np.arange(len(both)) >= self.moved_s * RATE_HZ
        both = np.where(moved[:, None, None], both @ self.moved_to.T, both @ self.rotation.T)
        values = both.reshape(-1, 6) * self.gains + [*self.accel_offset_mps2, *self.gyro_offset_dps]
        values *= np.repeat([IMU_COUNTS_PER_G / GRAVITY_MPS2, IMU_COUNTS_PER_DPS], 3)
        return values.round().clip(-32768, 32767).astype(int)

    def rotation_at(self, time_s):
        return self.moved_to if time_s >= self.moved_s else self.rotation

    def mounting(self):
        """As if it had been found exactly, before any move."""
        forward, _, up = self.rotation.T
        level = up * GRAVITY_MPS2 * self.gains[:3] + self.accel_offset_mps2
        return Mounting(*(tuple(each.tolist()) for each in (up, forward, level)))


def random_rotation(rng):
    q, r = np.linalg.qr(rng.normal(size=(3, 3)))
    q *= np.sign(np.diag(r))
    return q * np.linalg.det(q)


def turned(axis, degrees):
    """A rotation about axis 0, 1 or 2."""
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.roll([[1, 0, 0], [0, c, -s], [0, s, c]], (axis, axis), (0, 1))


def worst_chip(rng):
    """Any mounting, with errors drawn evenly from the whole of the MPU6050's tolerances."""
    return Chip(
        random_rotation(rng),
        tuple(rng.uniform(-1, 1, 3) * [0.49, 0.49, 0.78]),
        tuple(rng.uniform(-20, 20, 3)),
        tuple(rng.uniform(0.97, 1.03, 6)),
    )


def bursts(counts, source="imu", sizes=(10,)):
    records, start, turn = list(map(tuple, counts.tolist())), 0, 0
    while start < len(records):
        end = min(len(records), start + sizes[turn % len(sizes)])
        yield ImuBurst(to_ns((end - 1) / RATE_HZ), source, tuple(records[start:end]))
        start, turn = end, turn + 1


def speed_samples(speeds):
    for time_s, source, kmh in speeds:
        yield Speed(to_ns(time_s), source, kmh, to_ns(2.5 if source == "gps" else 0.5))


def in_order(*streams):
    return merge(*streams, key=attrgetter("t_ns"))


@dataclass
class Run:
    mountings: list  # (time_s, Mounting), at the start and at each change.
    advice: list  # (time_s, {source: text}), at each change.
    signals: dict  # name: array of (time_s, value).
    events: list

    @property
    def aligned_s(self):
        return next((time_s for time_s, each in self.mountings if each.forward), None)

    @property
    def moved_s(self):
        return next((t for t, each in self.advice if "moved" in each.get("imu", "")), None)

    def errors_deg(self, chip, after_s=0):
        """For every mounting that was claimed, the error of its worst axis."""
        return [
            apart_deg(axes(each), chip.rotation_at(time_s))
            for time_s, each in self.mountings
            if each.forward and time_s >= after_s
        ]


def axes(mounting):
    return np.column_stack([mounting.forward, np.cross(mounting.up, mounting.forward), mounting.up])


def apart_deg(a, b):
    return float(np.degrees(np.arccos((a * b).sum(axis=0).clip(-1, 1))).max())


def play_samples(samples, mounting=None):
    mounting = mounting or Mounting()
    engine = Engine(Start(0, calibration=Calibration(mounting)), Settings(), None)
    motion = engine._motion
    run = Run([(0.0, motion.mounting)], [(0.0, {})], {}, [])
    for sample in samples:
        run.events += [each for each in engine.step(sample) if isinstance(each, HarshEvent)]
        if not isinstance(sample, ImuBurst):
            continue
        time_s = sample.t_ns / 1e9
        if motion.mounting is not run.mountings[-1][1]:
            run.mountings.append((time_s, motion.mounting))
        if motion.advice != run.advice[-1][1]:
            run.advice.append((time_s, dict(motion.advice)))
        for name, signal in engine.readings.signals.items():
            if signal.t_ns == sample.t_ns:
                run.signals.setdefault(name, []).append((time_s, signal.value))
    run.events += [each for each in engine.finish() if isinstance(each, HarshEvent)]
    run.signals = {name: np.array(values) for name, values in run.signals.items()}
    return run


def play(track, chip, mounting=None, sizes=(10,)):
    imu = bursts(chip.counts(track), sizes=sizes)
    return play_samples(in_order(speed_samples(track.speeds), imu), mounting)
