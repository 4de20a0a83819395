"""Runs every segment length, split and model."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from edge_app.core.settings import Rules
from edge_app.errors import SafeGapError
from fleet_app.progress import say
from fleet_app.studies.drives import Corpus, describe_datasets
from fleet_app.studies.metrics import Labels, majority_class, score
from fleet_app.studies.profiling.paper import table_6
from fleet_app.studies.profiling.results import (
    BASELINE,
    NETWORKS,
    Count,
    Fit,
    Learning,
    Plan,
    Results,
    SplitName,
    Trial,
)
from fleet_app.studies.profiling.segments import (
    INPUTS,
    Segments,
    count_broken_rules,
    count_unknowns,
    cut_segments,
    scaled,
)
from fleet_app.studies.scaling import Floats, MinMax
from fleet_app.studies.splitting import Parts, assign_groups, group_split, stratified_split

# With a patience of 5, noise in the validation loss can stop a fit before it has learnt anything.
FULL = Plan(False, tuple(range(1, 11)), batch=128, max_epochs=150, patience_epochs=15)
QUICK = Plan(True, (2,), batch=32, max_epochs=10, patience_epochs=2)
# Of each class, in each part. With fewer, one segment moves a recall by more than 20 points.
MIN_SEGMENTS = 5


def run_experiment(corpus: Corpus, rules: Rules, plan: Plan, seed: int) -> Results:
    drives = [drive for drive in corpus.drives if not drive.evaluation_only]
    scored_only = [drive for drive in corpus.drives if drive.evaluation_only]
    if not drives:
        raise SafeGapError(
            f"the {scored_only[0].dataset} set may be scored but not trained on; add other drives"
        )
    # Dealt once, so that every segment length is tested on the same drivers.
    driver_split = assign_groups(((d.dataset, d.group, len(d.rows)) for d in drives), seed)
    trials = []
    for place, segment_s in enumerate(plan.segment_lengths_s, 1):
        segments = cut_segments(drives, segment_s)
        apart = cut_segments(scored_only, segment_s)
        splits: dict[SplitName, Parts] = {
            "stratified": stratified_split(segments.aggressive, seed),
            "by_driver": group_split(segments.groups, driver_split),
        }
        for split, parts in splits.items():
            trial = _count(segments, split, parts, len(driver_split))
            if not trial.not_run:
                step = f"length {place} of {len(plan.segment_lengths_s)}"
                say(f"Fitting {segment_s} s segments, {split.replace('_', ' ')} ({step})")
                trial = _fit(trial, segments, parts, apart, plan, seed)
            trials.append(trial)
    if all(trial.not_run for trial in trials):
        raise SafeGapError(
            f"too little data at {trials[0].segment_s} s: {trials[0].not_run}; "
            "add drives with both safe and aggressive driving"
        )
    rows = [row for drive in corpus.drives for row in drive.rows]
    return Results(
        study="profiling",
        seed=seed,
        plan=plan,
        rules=rules,
        datasets=describe_datasets(corpus.drives),
        left_out=corpus.left_out,
        rows=len(rows),
        unknown_rows=count_unknowns(rows),
        rows_by_broken_rule=count_broken_rules(rows),
        driver_split=dict(sorted(driver_split.items())),
        trials=trials,
        paper_table_6=table_6(),
    )


def _count(segments: Segments, split: SplitName, parts: Parts, drivers: int) -> Trial:
    labels = segments.aggressive
    counts = {p: Count(int(np.sum(~labels[i])), int(np.sum(labels[i]))) for p, i in parts.items()}
    trial = Trial(segments.inputs.shape[1], split, counts, segments.left_out)
    if split == "by_driver" and drivers < len(parts):
        return replace(trial, not_run=f"it needs {len(parts)} drivers, and has {drivers}")
    for part, count in counts.items():
        if min(count.safe, count.aggressive) < MIN_SEGMENTS:
            reason = (
                f"the {part} part has {count.safe} safe and {count.aggressive} aggressive "
                f"segments, and needs {MIN_SEGMENTS} of each"
            )
            return replace(trial, not_run=reason)
    return trial


def _fit(
    trial: Trial, segments: Segments, parts: Parts, apart: Segments, plan: Plan, seed: int
) -> Trial:
    # TensorFlow takes seconds to load, which a complaint about the data need not wait for.
    from fleet_app.studies.profiling.networks import Network

    scaler = MinMax.fit(segments.inputs[parts["train"]])
    train, validation, test = (
        (scaled(segments.inputs[members], scaler), segments.aggressive[members])
        for members in (parts["train"], parts["validation"], parts["test"])
    )
    apart_inputs = scaled(apart.inputs, scaler)

    def judge(predict: Callable[[Floats], Labels], learning: Learning | None) -> Fit:
        return Fit(
            score(train[1], predict(train[0])).accuracy,
            score(test[1], predict(test[0])),
            score(apart.aggressive, predict(apart_inputs)) if len(apart_inputs) else None,
            learning,
        )

    models = {}
    for kind in NETWORKS:
        network = Network(kind, segments.inputs.shape[1:], seed)
        learning = network.fit(train, validation, plan)
        models[kind] = judge(network.predict, learning)
    commoner = majority_class(train[1])
    models[BASELINE] = judge(lambda inputs: np.full(len(inputs), commoner), None)
    ranges = zip(INPUTS, scaler.low.tolist(), scaler.high.tolist(), strict=True)
    return replace(trial, training_ranges={n: (lo, hi) for n, lo, hi in ranges}, models=models)
