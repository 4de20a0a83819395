"""Gives a drive speed limits and sensor faults, as samples, so that the engine relabels it."""

from collections.abc import Iterable, Iterator
from random import Random

from edge_app.core.samples import Camera, Gap, ImuBurst, Sample, Signal, Speed
from edge_app.core.units import SECOND_NS

# Only the near-crash recordings have a gyro. Without these, a gyro would come to mean danger.
NOT_FITTED_CHANCE = {"gap": 0.15, "steering": 0.3}
DROP_OUT_CHANCE = {"speed": 0.04, "gap": 0.08, "steering": 0.08}
DROP_OUT_S = (1, 6)
LIMIT_STANDS_S = (3, 25)
KMH_PER_MPH = 1.609344


def vary(samples: Iterable[Sample], rng: Random) -> Iterator[Sample]:
    not_fitted = {name for name, chance in NOT_FITTED_CHANCE.items() if rng.random() < chance}
    silent: set[str] = set()
    faults_until_ns = limit_until_ns = -1
    for sample in samples:
        t_ns = sample.t_ns
        if t_ns > faults_until_ns:
            faults_until_ns = t_ns + rng.randint(*DROP_OUT_S) * SECOND_NS
            silent = not_fitted | {n for n, odds in DROP_OUT_CHANCE.items() if rng.random() < odds}
        if isinstance(sample, Speed) and t_ns > limit_until_ns:
            stands_ns = rng.randint(*LIMIT_STANDS_S) * SECOND_NS
            limit_until_ns = t_ns + stands_ns
            if limit_kmh := _speed_limit_kmh(sample.speed_kmh, rng):
                yield Signal(t_ns, "speed_limit_kmh", limit_kmh, stands_ns)
        if _sensor(sample) not in silent:
            yield sample


def _speed_limit_kmh(speed_kmh: float, rng: Random) -> float | None:
    """Often close to the speed, where the label is hardest to get right."""
    if rng.random() < 0.3:
        return None
    near_kmh = rng.choice((speed_kmh + rng.gauss(2, 6), speed_kmh + 20, rng.uniform(20, 140)))
    step_kmh = rng.choice((10, 10, 5, 5 * KMH_PER_MPH))
    return max(1, round(near_kmh / step_kmh)) * step_kmh


def _sensor(sample: Sample) -> str | None:
    if isinstance(sample, Speed):
        return "speed"
    if isinstance(sample, Gap | Camera):
        return "gap"
    turning = isinstance(sample, Signal) and sample.name in ("yaw_rate_dps", "steering_rate_dps")
    return "steering" if turning or isinstance(sample, ImuBurst) else None
