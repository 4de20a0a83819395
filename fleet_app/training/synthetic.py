"""Made-up drives for what recordings lack: harsh manoeuvres, high speeds and empty roads.

They cover each rule's inputs on both sides of its threshold. They are not realistic traffic.
"""

from collections.abc import Iterator
from random import Random

from edge_app.core.samples import Gap, Sample, Signal, Speed
from edge_app.core.settings import Rules
from edge_app.core.units import KMH_PER_MPS, SECOND_NS

DURATION_S = 300
TOP_SPEED_KMH = 220.0


def synthetic_drive(rules: Rules, rng: Random) -> Iterator[Sample]:
    """One reading a second of speed, gap and yaw rate, from time 0."""
    speeds, headways, yaw_rates = _speeds_kmh(rules, rng), _headways_s(rules, rng), _yaw_dps(rng)
    digits = rng.choice((0, 0, 2))  # OBD-II gives whole km/h; a drive file may give more.
    for time_s in range(DURATION_S + 1):
        t_ns, speed_kmh, headway_s = time_s * SECOND_NS, round(next(speeds), digits), next(headways)
        yield Speed(t_ns, "file", speed_kmh)
        yield Signal(t_ns, "yaw_rate_dps", next(yaw_rates))
        gap_m = None if headway_s is None else headway_s * max(speed_kmh, 5.0) / KMH_PER_MPS
        yield Gap(t_ns, "file", gap_m)


def _speeds_kmh(rules: Rules, rng: Random) -> Iterator[float]:
    """Heads for one speed after another, gently or harshly, and holds each for a while."""
    speed_kmh = rng.uniform(0, 130)
    while True:
        highest_kmh = min(TOP_SPEED_KMH, rng.choice((0, 2 * rules.crawl_kmh, 130, 130, 220)))
        wanted_kmh = rng.uniform(0, highest_kmh)
        harsh_mps2 = rules.accel_mps2 if wanted_kmh > speed_kmh else rules.decel_mps2
        effort = rng.choice((0.4, 0.9, 1.0, 1.1, 1.6, rng.uniform(0.2, 4)))
        for _ in range(rng.randint(2, 15)):
            step_kmh = harsh_mps2 * effort * rng.uniform(0.85, 1.15) * KMH_PER_MPS
            speed_kmh += max(-step_kmh, min(step_kmh, wanted_kmh - speed_kmh))
            yield speed_kmh
        for _ in range(rng.randint(0, 10)):
            yield max(0.0, speed_kmh + rng.uniform(-1.5, 1.5)) if speed_kmh else 0.0


def _headways_s(rules: Rules, rng: Random) -> Iterator[float | None]:
    """None is an empty road."""
    least_safe_s = rules.gap_m_per_15_kmh / 15 * KMH_PER_MPS
    while True:
        close, borderline = rng.uniform(0.05, 1), rng.uniform(0.9, 1.1)
        ratio = rng.choice((None, None, close, borderline, rng.uniform(1, 3), rng.uniform(2, 20)))
        for _ in range(rng.randint(1, 20)):
            yield None if ratio is None else ratio * least_safe_s * rng.uniform(0.95, 1.05)


def _yaw_dps(rng: Random) -> Iterator[float]:
    """Mostly straight, with bends and swerves to either side."""
    while True:
        for _ in range(rng.randint(5, 50)):
            yield rng.gauss(0, 0.2)
        turn_dps = rng.choice((-1, 1)) * rng.choice((1, 3, 10, 30))
        for _ in range(rng.randint(1, 8)):
            yield turn_dps * rng.uniform(0.5, 1.5)
