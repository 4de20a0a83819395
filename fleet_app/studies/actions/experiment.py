"""The whole study: split, cluster, fit, score, and rank the trajectories."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from edge_app.errors import SafeGapError
from fleet_app.progress import say
from fleet_app.studies.actions.accuracy import RANGE_EDGES
from fleet_app.studies.actions.clusters import (
    BIN_EDGES_KMH,
    BINS,
    CLUSTERS_PER_BIN,
    Centroid,
    compare_layouts,
    speed_bins,
)
from fleet_app.studies.actions.corpus import Corpus
from fleet_app.studies.actions.fitting import fit_all
from fleet_app.studies.actions.model import STUDY, Contexts, Model, mean_motion
from fleet_app.studies.actions.results import JUDGE, JUDGE_STEP_S, Box, Cluster, Plan, Results
from fleet_app.studies.actions.trajectories import ACTIONS, Trajectory
from fleet_app.studies.actions.trials import StepTrial
from fleet_app.studies.actions.verdicts import (
    Placed,
    example,
    judge,
    most_deviant_first,
    path_of,
    rounded,
)
from fleet_app.studies.splitting import SHARES, Parts, split_by_group

LISTED = 10
MOST_ON_MAP = 600
FEWEST_TO_CONCLUDE = 30  # In the test part.


def run_experiment(corpus: Corpus, plan: Plan, seed: int) -> tuple[Results, Model]:
    trajectories = corpus.trajectories
    split_by, parts = split(trajectories, seed)
    say(f"Clustering {len(trajectories):,} trajectories")
    contexts = Contexts.fit([trajectories[index] for index in parts["train"]], seed)
    means = mean_motion(trajectories)
    bins = speed_bins(means[:, 0])
    part_of = {int(index): part for part, members in parts.items() for index in members}
    placed = [
        Placed(trajectories[index], part_of[index], *place)
        for index, place in enumerate(contexts.place(means))
    ]

    trials = {step_s: StepTrial(step_s, placed, contexts) for step_s in plan.steps_s}
    jobs = [job for trial in trials.values() for job in trial.jobs(seed)]
    weights = {}
    for job, fitted in zip(jobs, fit_all(jobs, plan, seed), strict=True):
        trials[job.step_s].add(job, fitted)
        if (job.kind, job.step_s) == (JUDGE, JUDGE_STEP_S):
            weights[job.network] = fitted.weights

    recommended = trials[JUDGE_STEP_S].recommended[JUDGE]
    verdicts = [judge(each, recommended[index], contexts) for index, each in enumerate(placed)]
    order = most_deviant_first(verdicts)
    ranked = [index for index in order if not np.isnan(verdicts[index].deviation)]
    listed = min(LISTED, len(ranked) // 2)
    most, least = (
        [example(verdicts[i], trajectories[i], recommended[i]) for i in ranking[:listed]]
        for ranking in (ranked, ranked[::-1])
    )
    clustered = (verdict for verdict in verdicts if verdict.cluster)
    on_map = np.sort(np.random.default_rng(seed).permutation(len(placed))[:MOST_ON_MAP])
    results = Results(
        study=STUDY,
        seed=seed,
        plan=plan,
        sources=corpus.sources,
        left_out=corpus.left_out,
        dropped_points=corpus.dropped_points,
        actions=contexts.actions,
        clustered_on=contexts.clustered_on,
        omissions=list(_omissions(contexts, parts, set(weights))),
        split_by=split_by,
        parts={part: len(members) for part, members in parts.items()},
        speed_bin_edges_kmh=list(BIN_EDGES_KMH),
        range_edges=RANGE_EDGES,
        clusters=[_describe(centroid, placed, contexts) for centroid in contexts.centroids],
        layouts=compare_layouts(contexts.points(means[parts["train"]]), bins[parts["train"]], seed),
        trials=[trial.result() for trial in trials.values()],
        most_deviant=most,
        least_deviant=least,
        farthest_from_centroid=sorted(clustered, key=lambda v: -v.centroid_distance)[:listed],
        trajectories=[verdicts[index] for index in order],
        map_paths={
            name: [path for i in on_map if bins[i] == name and (path := path_of(trajectories[i]))]
            for name in BINS
        },
    )
    return results, Model(contexts, weights)


def split(trajectories: Sequence[Trajectory], seed: int) -> tuple[str, Parts]:
    """By the widest unit of which there are enough; never within a trajectory."""
    for unit, groups in (
        ("driver or temporary id", [each.group for each in trajectories]),
        ("trip or track", [each.track for each in trajectories]),
        ("trajectory", [each.name for each in trajectories]),
    ):
        if len(set(groups)) >= len(SHARES):
            return unit, split_by_group(groups, seed)
    raise SafeGapError(
        f"too few trajectories ({len(trajectories)}) for a training, a validation and a test part; "
        f"give at least {len(SHARES)}, or judge these with --model"
    )


def _describe(centroid: Centroid, placed: Sequence[Placed], contexts: Contexts) -> Cluster:
    members = [each for each in placed if each.cluster == centroid.name]
    train = [each.trajectory.steps(JUDGE_STEP_S) for each in members if each.part == "train"]
    boxes = {
        name: Box(*rounded(np.nanpercentile(values, (5, 25, 50, 75, 95))))
        for name, values in zip(ACTIONS, np.concatenate(train).T[1:], strict=True)
        if name in contexts.actions and not np.isnan(values).all()
    }
    columns = [ACTIONS.index(name) for name in contexts.clustered_on]
    scaled = np.zeros(len(ACTIONS), np.float32)
    scaled[columns] = centroid.scaled
    centre = rounded(contexts.unscaled(scaled)[columns])
    months = Counter(each.trajectory.month for each in members if each.trajectory.month)
    return Cluster(
        name=centroid.name,
        speed_bin=centroid.speed_bin,
        centroid=dict(zip(contexts.clustered_on, centre, strict=True)),
        trajectories={part: sum(each.part == part for each in members) for part in SHARES},
        by_month=dict(sorted(months.items())),
        boxes=boxes,
    )


def _omissions(contexts: Contexts, parts: Parts, networks: set[str]) -> Iterator[str]:
    if (tested := len(parts["test"])) < FEWEST_TO_CONCLUDE:
        yield f"Too few test trajectories ({tested}) to conclude anything from the scores."
    for name in ACTIONS:
        if name not in contexts.actions:
            yield f"{name} is left out: in training it is never known, or never varies."
        elif name not in contexts.clustered_on:
            yield f"{name} is not clustered on: most training trajectories lack it."
    counts = Counter(centroid.speed_bin for centroid in contexts.centroids)
    if short := [f"{name} has {counts[name]}" for name in BINS if counts[name] < CLUSTERS_PER_BIN]:
        yield f"Too few trajectories for 3 clusters in each speed bin: {', '.join(short)}."
    if small := [each.name for each in contexts.centroids if each.name not in networks]:
        yield f"Too small for their own networks, so served by pooled ones: {', '.join(small)}."
