"""Cheap trials, drawn as sums with no engine. Run this file for the figures in docs/results.md."""

from typing import NamedTuple

import numpy as np

from edge_app.schedule import PHASES
from fleet_app.tables.rates import MEASURES
from fleet_app.trial.results import FINDINGS, trial_results
from fleet_app.trial.totals import COLUMNS, km_column

TYPICAL_PER_100KM = np.array([8, 10, 5, 3, 0.3, 1])  # In the order of MEASURES.
CLUMP_KM = 0.4  # Of one spell of tailgating or speeding.
PHASE_LENGTHS = np.array([1, 1, 0.6, 0.25])  # The last has only just begun.


def sums(participant, phase, km=100.0, **amounts):
    """A row of totals. Measures that are not named are unknown."""
    row = dict.fromkeys(COLUMNS) | {"trips": 1, "distance_km": km}
    for measure in MEASURES:
        if amounts.get(measure.amount) is not None:
            row |= {measure.amount: amounts[measure.amount], km_column(measure): km}
    return row | {"participant": participant, "phase": phase, "last_s": None, "last_number": None}


def uneven_trial(drivers, drop, seed):
    """Every measure falls by `drop` after the baseline, on average. The worst drivers quit most."""
    rng, shape = np.random.default_rng(seed), (drivers, len(PHASES), len(MEASURES))
    risk = rng.normal(0, 0.65, (drivers, 1, 1))
    rates = TYPICAL_PER_100KM * np.exp(risk + rng.normal(0, 0.65, (drivers, 1, len(MEASURES))))
    rates = rates * rng.gamma(1 / 0.3**2, 0.3**2, shape)  # No two months are alike.
    rates[:, 1:] *= 1 - drop
    km = 600 * PHASE_LENGTHS * rng.lognormal(0, 1, (drivers, 1)) * rng.lognormal(0, 0.5, shape[:2])
    expected = rates * km[:, :, None] / 100
    amounts = rng.poisson(expected).astype(float)
    amounts[:, :, :2] = rng.gamma(rng.poisson(expected[:, :, :2] / CLUMP_KM), CLUMP_KM)
    stays = (rng.random(shape[:2]) > 0.08 * np.exp(risk[:, :, 0])) | (np.arange(len(PHASES)) == 0)
    present = stays.cumprod(axis=1).astype(bool)
    present[:, 0] = rng.random(drivers) > 0.1  # Late joiners.
    works = rng.random(shape) > 0.05
    return [
        sums(
            f"P{d}",
            PHASES[p],
            km[d, p],
            **{m.amount: amounts[d, p, i] for i, m in enumerate(MEASURES) if works[d, p, i]},
        )
        for d, p in np.argwhere(present)
    ]


class Record(NamedTuple):
    with_interval: float  # Shares of comparisons.
    covered: float
    any_finding: float  # Shares of trials.
    any_plain_miss: float
    any_joint_miss: float
    tailgating_found: float


def record(drivers, drop, seeds):
    def misses(interval):
        high = np.inf if interval.high_percent is None else interval.high_percent
        return not interval.low_percent <= -100 * drop <= high

    trials = [trial_results(uneven_trial(drivers, drop, seed)).effects for seed in seeds]
    tested = [[effect for effect in effects if effect.interval] for effects in trials]
    return Record(
        sum(map(len, tested)) / sum(map(len, trials)),
        1 - np.mean([misses(e.interval) for effects in tested for e in effects]),
        np.mean([any(e.verdict in FINDINGS for e in effects) for effects in tested]),
        np.mean([any(misses(e.interval) for e in effects) for effects in tested]),
        np.mean([any(misses(e.joint_interval) for e in effects) for effects in tested]),
        np.mean([effects[0].verdict == "lower" for effects in trials]),
    )


if __name__ == "__main__":
    print("drivers", "drop", *Record._fields)
    for drivers in (6, 12, 30, 80):
        for drop in (0.0, 0.3):
            shares = record(drivers, drop, range(10_000, 11_000))
            print(drivers, drop, *(f"{share:.1%}" for share in shares), flush=True)
