"""The whole scorecard, as results.json holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import asdict, replace

from edge_app.core.settings import Settings, ThreatWeights
from fleet_app.scorecard.contest import ALGORITHMS, TARGETS, score_drive, score_family
from fleet_app.scorecard.drives import VIEWS, Entry, read_index
from fleet_app.scorecard.fitting import FOLDS, collect, fit, fit_folds, fold_of
from fleet_app.scorecard.measures import Measures, Scored, Sounds, Target, measure, measure_sounds
from fleet_app.scorecard.scenarios.outcomes import Outcome, Tally, tally
from fleet_app.scorecard.scenarios.sensors import SENSORS
from fleet_app.scorecard.scenarios.threats import OUT_OF_COVERAGE, LeadProfile, read_profiles
from fleet_app.scorecard.scenarios.trials import FAMILIES
from fleet_app.scorecard.workers import run_all
from fleet_app.training.credits import EVALUATION_ONLY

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
    fitted: dict[str, float] | None  # For [warnings.threat], from all the drives that may train.
    targets: dict[str, Target]
    views: dict[str, View]
    scenarios: dict[str, dict[str, dict[str, Tally]]]  # By algorithm, family, then sensor.
    out_of_coverage: tuple[str, ...]
    trials: dict[str, list[Outcome]]  # Of our engine alone.


def score(drives_dir: Path | None, settings: Settings, seed: int, refit: bool) -> Results:
    fitted = None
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
        fitted, held_out = _cross_validate(entries, settings, notes) if refit else (None, None)
        tasks = [
            partial(score_drive, e, held_out[fold_of(e)] if held_out else settings) for e in entries
        ]
        scored = run_all(tasks, "Scoring drives")
        views = {name: _view([drive[name] for drive in scored]) for name in VIEWS}
    outcomes = _scenarios(settings, seed, profiles)
    scenarios = {name: tally(judged) for name, judged in outcomes.items()}
    ours = {name: outcomes[name] for name in TARGETS}
    return Results(
        seed,
        notes,
        asdict(fitted) if fitted else None,
        TARGETS,
        views,
        scenarios,
        OUT_OF_COVERAGE,
        ours,
    )


def _cross_validate(
    entries: list[Entry], settings: Settings, notes: list[str]
) -> tuple[ThreatWeights | None, list[Settings] | None]:
    """The fit on everything, and for each fold the settings fitted without it."""
    moments = run_all([partial(collect, entry, settings) for entry in entries], "Fitting on drives")
    folds = fit_folds(moments)
    if folds is None:
        notes.append(
            "Too few conflicts to fit on: the drives are scored with the config's weights."
        )
        return None, None
    notes.append(
        f"Cross-validated: each drive is scored with threat weights and thresholds fitted without "
        f"its group, in {FOLDS} folds, and never on {', '.join(EVALUATION_ONLY)}."
    )
    warnings = settings.warnings
    return fit(moments), [replace(settings, warnings=replace(warnings, threat=f)) for f in folds]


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
