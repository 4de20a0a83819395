"""Catches and nuisance, each with an interval from a bootstrap over groups."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fleet_app.scorecard.drives import Entry

CATCH_FROM_S = 5.0
CATCH_UNTIL_S = 0.5
LEAD_UP_MARGIN_S = 5.0
RESAMPLES = 2000
# Times are tenths of a second, which floats do not hold exactly.
ROUNDING_S = 1e-6


@dataclass(frozen=True)
class Scored:
    """What each algorithm did on one view of one drive."""

    entry: Entry
    calm_km: float  # All of an ordinary drive, or the lead-up to an event.
    hours: float
    alerts_s: dict[str, list[float]]  # Collision alerts, by algorithm.
    sounds: dict[str, Counter[str]]  # Of every kind, for our engine alone.


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # The 95% interval. None: one group cannot give one.
    high: float | None
    count: int
    exposure: float  # Conflicts, km or hours.


@dataclass(frozen=True)
class Measures:
    """None where the drives hold nothing to measure it on."""

    caught_percent: Estimate | None
    ordinary_per_100_km: Estimate | None
    lead_up_per_100_km: Estimate | None
    ordinary_by_dataset: dict[str, Estimate | None]


@dataclass(frozen=True)
class Target:
    caught_percent: float
    ordinary_per_100_km: float
    lead_up_per_100_km: float

    def is_met(self, measures: Measures) -> bool | None:
        caught, lead_up = measures.caught_percent, measures.lead_up_per_100_km
        ordinary = measures.ordinary_per_100_km
        if not (caught and ordinary and lead_up):
            return None
        return (
            caught.value >= self.caught_percent
            and ordinary.value <= self.ordinary_per_100_km
            and lead_up.value <= self.lead_up_per_100_km
        )


def calm_until_s(entry: Entry) -> float:
    return np.inf if entry.event_start_s is None else entry.event_start_s - LEAD_UP_MARGIN_S


def is_caught(hardest_brake_s: float, alerts_s: list[float]) -> bool:
    return any(
        CATCH_UNTIL_S - ROUNDING_S <= hardest_brake_s - time_s <= CATCH_FROM_S + ROUNDING_S
        for time_s in alerts_s
    )


def measure(drives: Sequence[Scored], algorithm: str) -> Measures:
    def catches(drive: Scored) -> tuple[int, float]:
        brake_s = drive.entry.hardest_brake_s
        return (0, 0) if brake_s is None else (is_caught(brake_s, drive.alerts_s[algorithm]), 1)

    def nuisance(drive: Scored) -> tuple[int, float]:
        until_s = calm_until_s(drive.entry) - ROUNDING_S
        return sum(time_s < until_s for time_s in drive.alerts_s[algorithm]), drive.calm_km

    ordinary = [drive for drive in drives if drive.entry.event_start_s is None]
    events = [drive for drive in drives if drive.entry.event_start_s is not None]
    return Measures(
        _rate(events, catches, 100),
        _rate(ordinary, nuisance, 100),
        _rate(events, nuisance, 100),
        {name: _rate(alike, nuisance, 100) for name, alike in _by_dataset(ordinary).items()},
    )


@dataclass(frozen=True)
class Sounds:
    per_hour: Estimate | None
    by_kind: dict[str, int]


def measure_sounds(drives: Sequence[Scored], algorithm: str) -> dict[str, Sounds]:
    """By data set, for ordinary driving."""
    ordinary = [drive for drive in drives if drive.entry.event_start_s is None]
    return {
        name: Sounds(
            _rate(alike, lambda drive: (drive.sounds[algorithm].total(), drive.hours), 1),
            dict(sum((drive.sounds[algorithm] for drive in alike), Counter[str]()).most_common()),
        )
        for name, alike in _by_dataset(ordinary).items()
    }


def _by_dataset(drives: Sequence[Scored]) -> dict[str, list[Scored]]:
    names = sorted({drive.entry.dataset for drive in drives})
    return {name: [drive for drive in drives if drive.entry.dataset == name] for name in names}


def _rate(
    drives: Sequence[Scored], count_in: Callable[[Scored], tuple[int, float]], per: float
) -> Estimate | None:
    """Groups are drawn within each data set: else ngsim's many short ones would swamp the mix.

    The seed is fixed, so every algorithm meets the same draws.
    """
    rng = np.random.default_rng(0)
    total, drawn, most_groups = np.zeros(2), np.zeros((RESAMPLES, 2)), 0
    for alike in _by_dataset(drives).values():
        groups: dict[str, list[tuple[int, float]]] = {}
        for drive in alike:
            groups.setdefault(drive.entry.group, []).append(count_in(drive))
        sums = np.array([np.sum(groups[name], axis=0) for name in sorted(groups)])
        sums = sums[sums.any(axis=1)]
        if len(sums):
            total += sums.sum(axis=0)
            drawn += rng.multinomial(len(sums), [1 / len(sums)] * len(sums), RESAMPLES) @ sums
            most_groups = max(most_groups, len(sums))
    count, exposure = total.tolist()
    if not exposure:
        return None
    drawn = drawn[drawn[:, 1] > 0]
    low, high = np.percentile(per * drawn[:, 0] / drawn[:, 1], (2.5, 97.5)).tolist()
    if most_groups < 2:
        low = high = None
    return Estimate(per * count / exposure, low, high, round(count), exposure)
