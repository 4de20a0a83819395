"""Runs every fit of the study, on all cores, and gathers the results."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from edge_app.core.zones import ZONE_NAMES
from fleet_app.progress import say
from fleet_app.studies.importance import forest_importance
from fleet_app.studies.jobs import as_they_finish
from fleet_app.studies.saved_model import saving_model
from fleet_app.studies.zones import paper
from fleet_app.studies.zones.classify import STUDY, ModelSettings
from fleet_app.studies.zones.fitting import Task, majority_fit, run_job
from fleet_app.studies.zones.intervals import Intervals, Rows, select
from fleet_app.studies.zones.results import (
    BASELINE,
    HYBRIDS,
    SAVED,
    STAND_ALONE,
    Fit,
    Phase,
    Plan,
    Results,
    Trial,
)
from fleet_app.studies.zones.trials import Design, design_trials, zone_counts

MOST_WORKERS = 4  # Each may hold TensorFlow and a forest, at over 1 GB.


def run_experiment(intervals: Intervals, plan: Plan, seed: int, out: Path) -> Results:
    rows = intervals.rows
    selection = select(rows)
    design = design_trials(rows, selection, plan, seed)
    is_pooled = selection.is_used & ~rows.is_evaluation_only
    say(f"Ranking the candidate predictors of {is_pooled.sum():,} intervals")
    random = design.splits["random"]
    assert isinstance(random, Task)
    importance, importance_with_headway = rank_candidates(rows, random)
    fits: defaultdict[str, dict[str, Fit]] = defaultdict(dict)
    settings = ModelSettings(selection.predictors, intervals.trip_means)
    total = len(design.jobs())
    say(f"Fitting models: {total}")
    with saving_model(out, STUDY, settings) as folder:
        for done, ((trial, name), found) in enumerate(_run_jobs(design, plan, folder), 1):
            fits[trial] |= found
            say(f"  {done} of {total}: {name}, {trial.replace('_', ' ')}")

    def phase_of(name: str, task: Task | str) -> Phase:
        members = is_pooled & (rows.phase == name)
        means = {p: round(float(rows.values[p][members].mean()), 4) for p in selection.predictors}
        return Phase(
            zone_counts(rows.zone[members]), means, _trial(rows, task, fits[f"phase {name}"])
        )

    return Results(
        study=STUDY,
        seed=seed,
        plan=plan,
        sources=intervals.sources,
        left_out=intervals.left_out,
        notes=intervals.notes + design.notes,
        trip_means=intervals.trip_means,
        intervals_read=len(rows.zone),
        intervals_left_out=selection.left_out,
        intervals=int(is_pooled.sum()),
        zone_counts=dict(zip(ZONE_NAMES, zone_counts(rows.zone[is_pooled]), strict=True)),
        evaluation_only_intervals=len(random.evaluation_only),
        predictors=selection.predictors,
        predictors_omitted=selection.omitted,
        importance=importance,
        importance_with_headway=importance_with_headway,
        splits={name: _trial(rows, task, fits[name]) for name, task in design.splits.items()},
        main_split=design.main_split,
        sequences=_trial(rows, design.sequences, fits["sequences"]),
        phases={name: phase_of(name, task) for name, task in design.phases.items()},
        paper_table_3=paper.TABLE_3,
        paper_table_4=paper.TABLE_4,
        paper_table_a1={n: {"Belgium": c.belgium, "UK": c.uk} for n, c in paper.TABLE_A1.items()},
    )


def rank_candidates(rows: Rows, task: Task) -> tuple[dict[str, float], dict[str, float]]:
    """Without headway and with it: beside the label's own source, the rest all look idle."""
    train = task.parts["train"]
    known = {name: v[train][~np.isnan(v[train])] for name, v in rows.values.items()}
    names = [name for name, values in known.items() if len(values) and np.ptp(values)]
    car, gps = (rows.values[name][train] for name in (paper.CAR_SPEED, paper.GPS_SPEED))
    if paper.CAR_SPEED in names and np.array_equal(car, gps, equal_nan=True):
        names.remove(paper.CAR_SPEED)  # Each copy would stand in for the other when shuffled.

    def rank(some: list[str]) -> dict[str, float]:
        if not some:
            return {}
        examples, trees = rows.matrix(some)[train], task.plan.importance_trees
        return forest_importance(examples, rows.zone[train], some, task.seed, trees)

    without = rank([name for name in names if name != paper.HEADWAY])
    return without, rank(names) if paper.HEADWAY in names else {}


def _run_jobs(
    design: Design, plan: Plan, folder: Path
) -> Iterator[tuple[tuple[str, str], dict[str, Fit]]]:
    jobs = {
        key: partial(run_job, key[1], task, folder if key == (design.main_split, SAVED) else None)
        for key, task in design.jobs().items()
    }
    # A quick run is not worth importing TensorFlow again.
    return as_they_finish(jobs, 1 if plan.quick else MOST_WORKERS)


def _trial(rows: Rows, task: Task | str, fits: dict[str, Fit]) -> Trial:
    if isinstance(task, str):
        return Trial(not_run=task)
    models = {name: fits[name] for name in (*HYBRIDS, *STAND_ALONE) if name in fits}
    return Trial(
        intervals={part: zone_counts(task.zones[at]) for part, at in task.parts.items()},
        drivers={part: len(set(rows.driver[at]) - {""}) or None for part, at in task.parts.items()},
        models=models | {BASELINE: majority_fit(task)},
    )
