"""The scenarios on our engine alone, for use while working on it."""

from collections.abc import Collection, Sequence

from edge_app.core.settings import Settings
from fleet_app.scorecard.ours import first_warning_s
from fleet_app.scorecard.scenarios.outcomes import Outcome, describe, judge, tally
from fleet_app.scorecard.scenarios.sensors import SENSORS
from fleet_app.scorecard.scenarios.threats import LeadProfile
from fleet_app.scorecard.scenarios.trials import BRAKED, QUICK, trials


def run_trials(
    settings: Settings,
    seed: int = 0,
    families: Collection[str] = QUICK,
    sensors: Collection[str] = tuple(SENSORS),
    profiles: Sequence[LeadProfile] = (),
) -> list[Outcome]:
    return [
        judge(trial, first_warning_s(trial.start, trial.samples, settings))
        for trial in trials(seed, families, sensors, profiles)
    ]


def summary(
    settings: Settings,
    seed: int = 0,
    families: Collection[str] = QUICK,
    sensors: Collection[str] = tuple(SENSORS),
    profiles: Sequence[LeadProfile] = (),
    failures: bool = False,
) -> str:
    """Trials passed, by family and sensor. `failures` adds a line for each one that is not."""
    outcomes = run_trials(settings, seed, families, sensors, profiles)
    rows = [["", *sensors]] + [
        [family, *(describe(family, total) for total in by_sensor.values())]
        for family, by_sensor in tally(outcomes).items()
    ]
    lines = ["".join(f"{cell:22}" for cell in row).rstrip() for row in rows]
    if failures:
        lines += [_failure(outcome) for outcome in outcomes if not outcome.passed]
    return "\n".join(lines)


def _failure(outcome: Outcome) -> str:
    facts = ["no warning" if outcome.warned_s is None else f"warned at {outcome.warned_s:.2f} s"]
    if outcome.due_s is not None:
        facts.append(f"due by {outcome.due_s:.2f} s")
    if outcome.ttc_s is not None:
        facts.append(f"true TTC {outcome.ttc_s:.2f} s")
    if outcome.family in BRAKED:
        facts.append(f"impact at {outcome.impact_kmh:.0f} km/h")
    return f"{outcome.family}, {outcome.sensor}, {outcome.name}: {', '.join(facts)}"
