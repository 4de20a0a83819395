"""Following for the forecast to learn from: recordings at other speeds, through worse sensors.

The ordinary drives that may train a model are slow or automated, and far smoother than any range
sensor. The motion is theirs; the speed, the spacing and the faults are drawn at random.
"""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.core.samples import DEFAULT_TTL_NS, Gap, Sample, Speed
from edge_app.core.units import KMH_PER_MPS, SECOND_NS
from edge_app.drives.drive_csv import FILE_REACH_M, TTL_STEPS

RATE_HZ = 10
PIECE_S = 120
Doubles: TypeAlias = NDArray[np.float64]


class Trace(NamedTuple):
    """At RATE_HZ, with NaN where there is no reading or no target."""

    speed_mps: Doubles
    gap_m: Doubles


def trace_of(samples: Sequence[Sample], start_ns: int) -> Trace:
    times_ns = np.arange(start_ns, samples[-1].t_ns + 1 if samples else 0, SECOND_NS // RATE_HZ)

    def resampled(readings: list[tuple[int, float | None]]) -> Doubles:
        read_ns, values = np.array(readings or [(0, None)], np.float64).T
        order = np.argsort(read_ns, kind="stable")
        return np.asarray(np.interp(times_ns, read_ns[order], values[order]), np.float64)

    speeds = [s for s in samples if isinstance(s, Speed)]
    gaps = [s for s in samples if isinstance(s, Gap) and s.source in ("file", "lidar")]
    return Trace(
        resampled([(s.t_ns, s.speed_kmh) for s in speeds if s.source == speeds[0].source])
        / KMH_PER_MPS,
        resampled([(s.t_ns, s.gap_m if s.valid else None) for s in gaps]),
    )


def simulated_following(rng: Random) -> Trace:
    """A driver who reacts late and loosely to a lead whose own speed wanders."""
    cruise_mps = lead_mps = own_mps = rng.uniform(8, 35)
    wanted_s, unrest_mps2 = rng.uniform(0.7, 2.8), rng.uniform(0.1, 0.7)
    gap_gain, rate_gain, lag_s = (
        rng.uniform(0.01, 0.06),
        rng.uniform(0.15, 0.6),
        rng.uniform(0.5, 1.2),
    )
    gap_m, step_s = 2 + wanted_s * own_mps, 1 / RATE_HZ
    lead_mps2 = own_mps2 = whim_mps2 = 0.0
    rows = []
    for _ in range(PIECE_S * RATE_HZ):
        lead_mps2 += -lead_mps2 * step_s / 3 + rng.gauss(0, unrest_mps2 / 4)
        whim_mps2 += -whim_mps2 * step_s / 3 + rng.gauss(0, 0.07)
        lead_mps = max(0.0, lead_mps + (lead_mps2 + 0.03 * (cruise_mps - lead_mps)) * step_s)
        wish_mps2 = gap_gain * (gap_m - 2 - wanted_s * own_mps) + whim_mps2
        wish_mps2 += (rate_gain + 3 / gap_m) * (lead_mps - own_mps)
        own_mps2 += (max(-7.0, min(2.5, wish_mps2)) - own_mps2) * step_s / lag_s
        own_mps = max(0.0, own_mps + own_mps2 * step_s)
        gap_m = max(1.0, gap_m + (lead_mps - own_mps) * step_s)
        rows.append((own_mps, gap_m))
    return Trace(*np.array(rows).T)


def reimagined(trace: Trace, rng: np.random.Generator) -> Iterator[Sample]:
    """A random piece of the trace, as a drive that starts at time 0."""
    pace = rng.uniform(0.6, 1.1) if rng.random() < 0.5 else 1.0
    length = len(trace.gap_m)
    first = rng.integers(max(RATE_HZ, length - PIECE_S * RATE_HZ))
    places = np.arange(first, min(length - 1, first + PIECE_S * RATE_HZ * pace), pace)
    if len(places) < 3 * RATE_HZ:
        return
    speed_mps, gap_m = (np.interp(places, np.arange(length), values) for values in trace)
    if rng.random() < 0.65:
        # Distances scale as one and both cars gain the same speed, so the physics still holds.
        size, gained_mps = rng.uniform(0.7, 1.5), rng.uniform(0, 25)
        smooth_mps = np.convolve(np.pad(speed_mps, 3, "edge"), np.ones(7) / 7, "valid")
        speed_mps = smooth_mps * size * pace
        gained_mps = min(gained_mps, max(0.0, 38 - np.nan_to_num(speed_mps).max()))
        speed_mps += gained_mps
        gap_m = gap_m * size + gained_mps * rng.uniform(0.3, 1.6)
    if rng.random() < 0.75:
        gap_m = _through_a_poor_sensor(_with_target_changes(gap_m, rng), rng)
    speed_kmh = np.rint(speed_mps * KMH_PER_MPS + rng.normal(0, rng.choice((0, 0.1)), len(places)))
    every = int(rng.choice((1, 2, RATE_HZ), p=(0.85, 0.05, 0.1)))
    speed_every = max(every, int(rng.choice((1, 3), p=(0.85, 0.15))))
    yield from _samples(speed_kmh, gap_m, speed_every, every)


def begun_later(trace: Trace, steps: int) -> Iterator[Sample]:
    """The trace as it is, with its seconds falling on other readings."""
    return _samples(trace.speed_mps[steps:] * KMH_PER_MPS, trace.gap_m[steps:], 1, 1)


def _samples(speed_kmh: Doubles, gap_m: Doubles, speed_every: int, every: int) -> Iterator[Sample]:
    ttl_ns = max(DEFAULT_TTL_NS, round(TTL_STEPS * every * SECOND_NS / RATE_HZ))
    for step, (kmh, metres) in enumerate(zip(speed_kmh.tolist(), gap_m.tolist(), strict=True)):
        t_ns = step * SECOND_NS // RATE_HZ
        if step % speed_every == 0 and kmh >= 0:
            yield Speed(t_ns, "file", kmh, ttl_ns)
        if step % every == 0:
            yield Gap(t_ns, "file", metres if metres > 0 else None, True, FILE_REACH_M, ttl_ns)


def _with_target_changes(gap_m: Doubles, rng: np.random.Generator) -> Doubles:
    """Cut-ins and cut-outs: a step, or a slide where the sensor blends the two vehicles."""
    steps, offset_m, gap_m = np.arange(len(gap_m)), 0.0, gap_m.copy()
    usual_m = float(np.median(np.nan_to_num(gap_m, nan=20.0)))
    for at in np.flatnonzero(rng.random(len(gap_m)) < 1 / (35 * RATE_HZ)):
        change_m = usual_m * rng.uniform(-0.4, 0.9) - offset_m
        offset_m += change_m
        gap_m += change_m * np.clip((steps - at) / rng.choice((1, 1, 1, 4, 8, 15)), 0, 1)
    return gap_m


def _through_a_poor_sensor(gap_m: Doubles, rng: np.random.Generator) -> Doubles:
    count = len(gap_m)
    wander = np.convolve(rng.normal(0, 1, count + 19), 0.85 ** np.arange(20), "valid") / 1.9
    gap_m = gap_m + wander * rng.choice((0, 0.05, 0.1, 0.25))
    gap_m += rng.normal(0, rng.choice((0, 0.02, 0.05, 0.15)), count)
    # The beam moves between bumper and boot lid.
    gap_m += np.cumsum(rng.normal(0, 0.5, count) * (rng.random(count) < rng.choice((0, 0.01))))
    for at in np.flatnonzero(rng.random(count) < 1 / (60 * RATE_HZ)):
        stretch = slice(at, at + rng.integers(RATE_HZ, 20 * RATE_HZ))
        gap_m[stretch] = np.rint(gap_m[stretch])
    for at in np.flatnonzero(rng.random(count) < 1 / (40 * RATE_HZ)):
        gap_m[at : at + rng.integers(1, 5)] *= rng.choice((np.nan, rng.uniform(0.3, 2)))
    return np.asarray(np.round(gap_m, 2), np.float64)
