"""The whole experiment: thresholds, then five classifiers for each label and split."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from edge_app.errors import SafeGapError
from fleet_app.progress import say
from fleet_app.studies.harsh_events import paper
from fleet_app.studies.harsh_events.clusters import cluster
from fleet_app.studies.harsh_events.notices import about_target, about_trips
from fleet_app.studies.harsh_events.predictors import give_aways
from fleet_app.studies.harsh_events.results import (
    SPLIT_NAMES,
    Plan,
    Results,
    SplitName,
    Statistics,
    Target,
)
from fleet_app.studies.harsh_events.saved import Model, TargetModel
from fleet_app.studies.harsh_events.trial import Task, fit_model, prepare
from fleet_app.studies.harsh_events.trips import Trips, Values
from fleet_app.studies.jobs import as_they_finish

LEAST_TRIPS = 10
TRIPS_WORTH_WORKERS = 5000
MOST_WORKERS = 4  # Each may hold a forest.

T = TypeVar("T")


def run_experiment(given: Trips, plan: Plan, seed: int) -> tuple[Results, Model]:
    for name in plan.predictors + (paper.DISTANCE,) * bool(plan.min_km):
        if name not in given.columns:
            raise SafeGapError(f"no trip has {name}; add it, or leave out the option that needs it")
    trips = given.only(given.column(paper.DISTANCE) >= plan.min_km) if plan.min_km else given
    say("Clustering the rates")
    rated = {name: trips.only(~np.isnan(trips.column(rate))) for name, rate in paper.RATES.items()}
    targets = {name: _find_threshold(of, name, seed) for name, of in rated.items()}
    thresholds = {
        name: target.clusters.threshold_per_100km if target.clusters else None
        for name, target in targets.items()
    }
    if not any(thresholds.values()):
        causes = " and ".join(dict.fromkeys(str(target.not_run) for target in targets.values()))
        raise SafeGapError(f"no threshold can be fitted, as {causes}; give more trips")
    model = _classify(rated, targets, thresholds, plan, seed)
    notices = about_trips(len(given), trips, plan)
    notices += [line for name, target in targets.items() for line in about_target(name, target)]
    results = Results(
        study=paper.STUDY,
        seed=seed,
        thresholds_per_100km=thresholds,
        trips=int((~trips.evaluation_only).sum()),
        plan=plan,
        notices=notices,
        sources=trips.sources,
        left_out=trips.left_out,
        withheld_columns=[name for name in paper.WITHHELD if name in trips.columns],
        unread_columns=trips.unread_columns,
        statistics={
            name: _statistics(name, known)
            for name, values in trips.columns.items()
            if len(known := values[~np.isnan(values) & ~trips.evaluation_only])
        },
        targets=targets,
        paper=paper.PUBLISHED,
    )
    return results, model


def _find_threshold(rated: Trips, name: str, seed: int) -> Target:
    trips = rated.only(~rated.evaluation_only)
    rates = trips.column(paper.RATES[name])
    if len(trips) < LEAST_TRIPS:
        barred = " (the i24 set is never fitted to)" if rated.evaluation_only.any() else ""
        return Target(None, f"it takes {LEAST_TRIPS} trips with a rate, not {len(trips)}{barred}")
    if not (clusters := cluster(rates, trips.column(name), trips.groups(), seed)):
        return Target(None, f"every trip has the rate {rates[0]:g}")
    suspects = give_aways(trips, name, rates, rates > clusters.threshold_per_100km)
    return Target(clusters, give_aways=suspects)


def _classify(
    rated: dict[str, Trips],
    targets: dict[str, Target],
    thresholds: dict[str, float | None],
    plan: Plan,
    seed: int,
) -> Model:
    """Adds the trials to `targets`."""
    is_large = max(map(len, rated.values())) >= TRIPS_WORTH_WORKERS
    workers = MOST_WORKERS if is_large or (plan.grid_search and not plan.quick) else 1
    kept = {name: TargetModel(threshold) for name, threshold in thresholds.items() if threshold}
    tasks: dict[tuple[str, SplitName], Task] = {}
    for name, of_target in kept.items():
        trips = rated[name]
        labels = trips.column(paper.RATES[name]) > of_target.threshold_per_100km
        has_drivers = len(set(trips.groups())) < len(trips)
        for split in (split for split in SPLIT_NAMES if has_drivers or split != "by_driver"):
            say(f"Ranking the predictors: {name}, {SPLIT_NAMES[split]}")
            trial, task = prepare(trips, labels, split, plan, seed)
            targets[name].trials.append(trial)
            tasks |= {(name, split): task} if task else {}
    fits = [
        (model, name, trial, model == plan.keep and trial is target.headline)
        for model in paper.SETTINGS
        for name, target in targets.items()
        for trial in target.trials
        if not trial.not_run
    ]
    jobs = {
        f"{model}: {name}, {SPLIT_NAMES[trial.split]}": partial(
            _on_one_thread, partial(fit_model, model, tasks[name, trial.split], is_kept)
        )
        for model, name, trial, is_kept in fits
    }
    outcomes = {}
    for title, outcome in as_they_finish(jobs, workers):
        outcomes[title] = outcome
        say(f"Fitted {len(outcomes)} of {len(jobs)}, {title}")
    for title, (model, name, trial, _) in zip(jobs, fits, strict=True):
        trial.models[model], classifier = outcomes[title]
        if classifier:
            kept[name] = TargetModel(kept[name].threshold_per_100km, trial.predictors, classifier)
    return Model(plan.keep, kept)


def _on_one_thread(job: Callable[[], T]) -> T:
    """So that sums are made in one order, whatever the machine's number of cores."""
    with threadpool_limits(1):
        return job()


def _statistics(name: str, known: Values) -> Statistics:
    figures = (known.mean(), known.std(), known.min(), known.max())
    return Statistics(paper.COLUMNS[name].unit, len(known), *map(float, figures))
