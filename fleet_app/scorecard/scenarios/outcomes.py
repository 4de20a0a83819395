"""Judges a trial by its first warning, and sums the trials of a family up."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite
from statistics import fmean

from fleet_app.scorecard.scenarios.driver import impact_kmh
from fleet_app.scorecard.scenarios.trials import BRAKED, NHTSA, Trial

ABSURD_TTC_S = 5.0


@dataclass(frozen=True)
class Outcome:
    name: str
    family: str
    sensor: str
    weight: float
    passed: bool  # Warned in time, stayed silent, or avoided the impact.
    warned_s: float | None
    due_s: float | None
    ttc_s: float | None  # The true one, at the warning. None: no warning, or no collision course.
    impact_kmh: float | None


@dataclass(frozen=True)
class Tally:
    trials: int
    passed: int
    weighted_share: float
    least_ttc_s: float | None
    most_ttc_s: float | None
    mean_impact_kmh: float | None  # Over all the trials, with 0 for one that is avoided.


def judge(trial: Trial, warned_s: float | None) -> Outcome:
    truth, ttc_s, hit_kmh = trial.truth, None, None
    if warned_s is not None:
        true_s = float(truth.ttc_s()[truth.index(warned_s)])
        ttc_s = true_s if isfinite(true_s) else None
    if trial.due_s is None:
        passed = warned_s is None
    elif trial.family in BRAKED:
        hit_kmh = impact_kmh(truth, warned_s)
        passed = hit_kmh == 0
    else:
        in_time = warned_s is not None and warned_s <= trial.due_s + 1e-9
        passed = in_time and ttc_s is not None and ttc_s <= ABSURD_TTC_S
    names = trial.name, trial.family, trial.sensor
    return Outcome(*names, trial.weight, passed, warned_s, trial.due_s, ttc_s, hit_kmh)


def tally(outcomes: Iterable[Outcome]) -> dict[str, dict[str, Tally]]:
    """By family, then by sensor."""
    grouped: dict[str, dict[str, list[Outcome]]] = {}
    for outcome in outcomes:
        grouped.setdefault(outcome.family, {}).setdefault(outcome.sensor, []).append(outcome)
    return {
        family: {sensor: _tally(alike) for sensor, alike in by_sensor.items()}
        for family, by_sensor in grouped.items()
    }


def _tally(outcomes: list[Outcome]) -> Tally:
    ttcs_s = [outcome.ttc_s for outcome in outcomes if outcome.ttc_s is not None]
    impacts_kmh = [outcome.impact_kmh for outcome in outcomes if outcome.impact_kmh is not None]
    passed = [outcome for outcome in outcomes if outcome.passed]
    return Tally(
        len(outcomes),
        len(passed),
        sum(o.weight for o in passed) / (sum(o.weight for o in outcomes) or 1.0),
        min(ttcs_s, default=None),
        max(ttcs_s, default=None),
        fmean(impacts_kmh) if impacts_kmh else None,
    )


def describe(family: str, total: Tally) -> str:
    text = f"{total.passed}/{total.trials}"
    if family in NHTSA and total.least_ttc_s is not None:
        return f"{text} ({total.least_ttc_s:.2f}-{total.most_ttc_s:.2f} s)"
    if family == "quadris":
        return f"{text} ({total.weighted_share:.0%})"
    if family in BRAKED:
        return f"{text} ({total.mean_impact_kmh:.0f} km/h)"
    return text
