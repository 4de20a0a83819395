"""Gives a drive speed limits, other sensors and drop-outs, as samples, for the engine to label."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

from edge_app.core.samples import Camera, Gap, ImuBurst, Sample, Signal, Speed, Tick
from edge_app.core.units import KMH_PER_MPH, SECOND_NS

# Only the near-crash recordings have a gyro. Without these, a gyro would come to mean danger.
NOT_FITTED_CHANCE = {"gap": 0.15, "steering": 0.3}
ADDED_GYRO_CHANCE, GYRO_NOISES_DPS = 0.3, (0.0, 0.05, 0.05, 0.3)
DROP_OUT_CHANCE = {"speed": 0.08, "gap": 0.08, "steering": 0.04}
DROP_OUT_S = (1, 4)
LIMIT_STANDS_S = (3, 25)


def at_whole_seconds(samples: Sequence[Sample], start_ns: int) -> list[Sample]:
    """Only the readings that rows are made of, which spares the engine most of a 10 Hz file."""
    kept: dict[object, Sample] = {}
    for place, sample in enumerate(samples):
        key: object = place
        if isinstance(sample, Speed | Gap | Signal):
            what = sample.name if isinstance(sample, Signal) else sample.source
            if isinstance(sample, Signal) or what == "file":  # A live sensor's checks need it all.
                key = (type(sample), what, (start_ns - sample.t_ns) // SECOND_NS)
                kept.pop(key, None)
        kept[key] = sample
    return list(kept.values())


def refitted(samples: Sequence[Sample], rng: Random) -> Iterator[Sample]:
    """The same drive in a car with other sensors, on roads with other limits."""
    not_fitted = {name for name, chance in NOT_FITTED_CHANCE.items() if rng.random() < chance}
    if rng.random() < ADDED_GYRO_CHANCE:
        samples = with_gyro(samples, rng.choice(GYRO_NOISES_DPS), rng)
    limit_until_ns = -1
    for sample in samples:
        t_ns = sample.t_ns
        if isinstance(sample, Speed) and t_ns > limit_until_ns:
            stands_ns = rng.randint(*LIMIT_STANDS_S) * SECOND_NS
            limit_until_ns = t_ns + stands_ns
            if limit_kmh := _speed_limit_kmh(sample.speed_kmh, rng):
                yield Signal(t_ns, "speed_limit_kmh", limit_kmh, stands_ns)
        yield Tick(t_ns) if _sensor(sample) in not_fitted else sample


def with_gyro(samples: Sequence[Sample], noise_dps: float, rng: Random) -> Sequence[Sample]:
    """Adds one that finds the road straight, unless the drive has its own."""
    if any(_sensor(sample) == "steering" for sample in samples):
        return samples
    fitted: list[Sample] = []
    for sample in samples:
        fitted.append(sample)
        if isinstance(sample, Speed):
            fitted.append(
                Signal(sample.t_ns, "yaw_rate_dps", rng.gauss(0, noise_dps), sample.ttl_ns)
            )
    return fitted


def with_drop_outs(samples: Iterable[Sample], rng: Random) -> Iterator[Sample]:
    silent: set[str] = set()
    until_ns = -1
    for sample in samples:
        if sample.t_ns >= until_ns:
            until_ns = sample.t_ns + rng.randint(*DROP_OUT_S) * SECOND_NS
            silent = {name for name, chance in DROP_OUT_CHANCE.items() if rng.random() < chance}
        yield Tick(sample.t_ns) if _sensor(sample) in silent else sample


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
