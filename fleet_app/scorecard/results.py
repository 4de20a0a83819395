"""The whole scorecard, as results.json holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge_app.core.settings import Settings
from fleet_app.scorecard.contest import ALGORITHMS, TARGETS, score_drive, score_family
from fleet_app.scorecard.drives import VIEWS, read_index
from fleet_app.scorecard.measures import Measures, Scored, Sounds, Target, measure, measure_sounds
from fleet_app.scorecard.scenarios.outcomes import Outcome, Tally, tally
from fleet_app.scorecard.scenarios.sensors import SENSORS
from fleet_app.scorecard.scenarios.threats import OUT_OF_COVERAGE, LeadProfile, read_profiles
from fleet_app.scorecard.scenarios.trials import FAMILIES
from fleet_app.scorecard.workers import run_all

QUADRIS = Path("quadris-rear-end", "Combined_incidents.csv")


@dataclass(frozen=True)
class View:
    algorithms: dict[str, Measures]
    targets_met: dict[str, bool | None]
    sounds: dict[str, dict[str, Sounds]]  # By algorithm, then data set.


@dataclass(frozen=True)
class Results:
    seed: int
    notes: list[str]  # What was left out, and why.
    targets: dict[str, Target]
    views: dict[str, View]
    scenarios: dict[str, dict[str, dict[str, Tally]]]  # By algorithm, family, then sensor.
    out_of_coverage: tuple[str, ...]
    trials: dict[str, list[Outcome]]  # Of our engine alone.


def score(drives_dir: Path | None, settings: Settings, seed: int) -> Results:
    notes: list[str] = []
    views: dict[str, View] = {}
    profiles: list[LeadProfile] = []
    if drives_dir is None:
        notes.append("No DRIVES_DIR: the recorded drives and the real lead profiles are left out.")
    else:
        entries = read_index(drives_dir)
        beside = (
            folder.parent / QUADRIS for folder in (drives_dir.absolute(), drives_dir.resolve())
        )
        if table := next((path for path in beside if path.is_file()), None):
            profiles = read_profiles(table)
        if not profiles:
            notes.append(f"No {QUADRIS} beside the drives: the real lead profiles are left out.")
        scored = run_all([partial(score_drive, e, settings) for e in entries], "Scoring drives")
        views = {name: _view([drive[name] for drive in scored]) for name in VIEWS}
    outcomes = _scenarios(settings, seed, profiles)
    scenarios = {name: tally(judged) for name, judged in outcomes.items()}
    ours = {name: outcomes[name] for name in TARGETS}
    return Results(seed, notes, TARGETS, views, scenarios, OUT_OF_COVERAGE, ours)


def _view(drives: Sequence[Scored]) -> View:
    measures = {name: measure(drives, name) for name in ALGORITHMS}
    return View(
        measures,
        {name: target.is_met(measures[name]) for name, target in TARGETS.items()},
        {name: measure_sounds(drives, name) for name in TARGETS},
    )


def _scenarios(
    settings: Settings, seed: int, profiles: list[LeadProfile]
) -> dict[str, list[Outcome]]:
    tasks = [
        partial(score_family, family, sensor, seed, profiles, settings)
        for family in FAMILIES
        for sensor in SENSORS
        if profiles or family != "quadris"
    ]
    outcomes: dict[str, list[Outcome]] = {}
    for batch in run_all(tasks, "Running scenario sets"):
        for name, judged in batch.items():
            outcomes.setdefault(name, []).extend(judged)
    return outcomes
