"""One label under one split: the choice of predictors, then each model's fit and scores."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from fleet_app.studies.harsh_events import models
from fleet_app.studies.harsh_events.paper import CANDIDATES, DISTANCE, PREDICTOR_COUNT
from fleet_app.studies.harsh_events.predictors import why_unusable
from fleet_app.studies.harsh_events.results import Fit, Measures, Part, Plan, SplitName, Trial
from fleet_app.studies.harsh_events.trips import Trips, Values
from fleet_app.studies.importance import forest_importance
from fleet_app.studies.metrics import Labels, judge, majority_class
from fleet_app.studies.scaling import Floats
from fleet_app.studies.splitting import Indices, Shares, split_by_group, stratified_split

SHARES: Shares = {"train": 0.8, "test": 0.2}
LEAST_OF_A_CLASS = {"train": 6, "test": 1}
CUT = 0.5
ROC_POINTS = 200
FOLDS = 3
MOST_SEARCHED = 10_000
LENGTH_ALONE = "Distance alone"


@dataclass(frozen=True)
class Examples:
    values: Floats
    labels: Labels


@dataclass(frozen=True)
class Task:
    """All that a worker needs to fit any model."""

    parts: dict[str, Examples]
    folds: list[tuple[Indices, Indices]]  # Of the training part, for the grid search.
    plan: Plan
    seed: int


def prepare(
    trips: Trips, labels: Labels, split: SplitName, plan: Plan, seed: int
) -> tuple[Trial, Task | None]:
    own, groups = np.flatnonzero(~trips.evaluation_only), np.array(trips.groups())
    dealt = (
        split_by_group(groups[own].tolist(), seed, SHARES)
        if split == "by_driver"
        else stratified_split(labels[own], seed, SHARES)
    )
    rows: dict[str, Indices] = {part: own[dealt[part]] for part in SHARES}
    if trips.evaluation_only.any():
        rows["evaluation_only"] = np.flatnonzero(trips.evaluation_only)
    trial = Trial(split, {part: Part(len(of), int(labels[of].sum())) for part, of in rows.items()})
    train = rows["train"]
    offered = plan.predictors or [name for name in CANDIDATES if name in trips.columns]
    trial.not_run = _why_too_few(trial)
    if trial.not_run:
        return trial, None
    trial.unusable = {n: why for n in offered if (why := why_unusable(trips.column(n)[train]))}
    if not (usable := [name for name in offered if name not in trial.unusable]):
        trial.not_run = "no predictor is both known and varied; add other columns of Table A1"
        return trial, None
    trees = models.QUICK_TREES if plan.quick else 100
    trial.importance = forest_importance(
        trips.matrix(usable)[train], labels[train], usable, seed, trees
    )
    trial.predictors = list(trial.importance)[: None if plan.predictors else PREDICTOR_COUNT]
    trial.baselines = _baselines(trips.column(DISTANCE), labels, train, rows["test"])
    values = trips.matrix(trial.predictors)
    parts = {part: Examples(values[of], labels[of]) for part, of in rows.items()}
    folds = _folds(labels[train], groups[train], split, seed) if plan.grid_search else []
    return trial, Task(parts, folds, plan, seed)


def fit_model(model: str, task: Task, is_kept: bool) -> tuple[Fit, models.Classifier | None]:
    train, quick = task.parts["train"], task.plan.quick
    grid = []
    if task.folds:
        grid = models.search_grid(model, train.values, train.labels, task.folds, quick, task.seed)
    settings = grid[0].settings if grid else models.paper_settings(model, quick)
    classifier, settings = models.fit(model, settings, train.values, train.labels, task.seed)
    scores = {
        name: measure(part.labels, classifier.probabilities(part.values))
        for name, part in task.parts.items()
        if name != "train"
    }
    fit = Fit(settings, scores["test"], scores.get("evaluation_only"), grid)
    return fit, classifier if is_kept else None


def measure(actual: Labels, scores: Values, cut: float = CUT) -> Measures:
    verdicts, auc, roc = judge(actual, scores > cut, 2), None, []
    if has_both := _has_both(actual):
        auc = float(roc_auc_score(actual, scores))
        points = np.column_stack(roc_curve(actual, scores)[:2]).round(4)
        some = np.unique(np.linspace(0, len(points) - 1, ROC_POINTS).round().astype(int))
        roc = [(false_alarms, recall) for false_alarms, recall in points[some].tolist()]
    return Measures(
        verdicts.accuracy,
        verdicts.macro.precision if has_both else None,
        verdicts.macro.recall if has_both else None,
        verdicts.macro_false_alarm_rate if has_both else None,
        verdicts.macro.f_measure if has_both else None,
        auc,
        verdicts.classes[0].recall,
        verdicts,
        roc,
    )


def _has_both(labels: Labels) -> bool:
    return 0 < int(labels.sum()) < len(labels)


def _why_too_few(trial: Trial) -> str | None:
    for name, least in LEAST_OF_A_CLASS.items():
        part = trial.parts[name]
        if min(part.dangerous_trips, part.trips - part.dangerous_trips) < least:
            return (
                f"{part.dangerous_trips:,} of the {name} part's {part.trips:,} trips are "
                f"dangerous, and it needs {least} of each class"
            )
    return None


def _baselines(km: Values, labels: Labels, train: Indices, test: Indices) -> dict[str, Fit]:
    """A rate is divided by the distance, so a trip's length says much before any model does."""
    always = np.full(len(test), float(majority_class(labels[train])))
    baselines = {"Majority": Fit({}, measure(labels[test], always))}
    if not why_unusable(km[train]):
        shortness = -np.where(np.isnan(km), np.nanmedian(km[train]), km)
        false_alarms, recalls, cuts = roc_curve(labels[train], shortness[train])
        cut = float(cuts[1:][np.argmax((recalls - false_alarms)[1:])])
        scores = measure(labels[test], shortness[test], float(np.nextafter(cut, -np.inf)))
        baselines[LENGTH_ALONE] = Fit({"dangerous_up_to_km": round(-cut, 3)}, scores)
    return baselines


def _folds(
    labels: Labels, groups: np.ndarray, split: SplitName, seed: int
) -> list[tuple[Indices, Indices]]:
    """Only those with both classes on both sides, so there may be none."""
    some = np.random.default_rng(seed).permutation(len(labels))[:MOST_SEARCHED]
    if np.bincount(labels[some], minlength=2).min() < FOLDS or len(set(groups[some])) < FOLDS:
        return []
    if split == "by_driver":
        folds = StratifiedGroupKFold(FOLDS).split(some, labels[some], groups[some])
    else:
        folds = StratifiedKFold(FOLDS).split(some, labels[some])
    pairs = ((some[inside], some[held]) for inside, held in folds)
    return [pair for pair in pairs if all(_has_both(labels[side]) for side in pair)]
