"""Clusters each vehicle class, then all together, each as measured and oversampled."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from edge_app.errors import SafeGapError
from fleet_app.progress import say
from fleet_app.studies.balancing import balanced
from fleet_app.studies.cluster_scores import score_clusters
from fleet_app.studies.locations import clustering
from fleet_app.studies.locations.features import Vehicles
from fleet_app.studies.locations.model import Centres, Model, points_of
from fleet_app.studies.locations.naming import STYLES, name_clusters
from fleet_app.studies.locations.projection import fit_projection
from fleet_app.studies.locations.results import CHOSEN, UNIFIED, Dataset, Fit, Fitting, Plan
from fleet_app.studies.locations.smoothing import Numbers, Values
from fleet_app.studies.scaling import Standard

FULL = Plan(quick=False, dec_steps=1500, elbow_starts=10, mean_shift_starts=300)
QUICK = Plan(quick=True, dec_steps=300, elbow_starts=1, mean_shift_starts=20)
LEAST_VEHICLES = 30
LEAST_CLASS_SHARE = 0.05  # The paper leaves out buses, at 3.9%.
LEAST_NAMED_SHARE = 0.05  # For the methods that give a few strays a cluster of their own.
MOST_FITTED = 20_000  # DBSCAN's memory grows with the square.
OVERSAMPLED_TO = (1.0, 34.2 / 41.8, 24 / 41.8)  # The paper's classes, against its largest.


@dataclass(frozen=True)
class Clustered:
    """A data set's measured vehicles, for the plots."""

    points: Values
    classes: NDArray[np.str_]
    labels: dict[str, Numbers]


@dataclass(frozen=True)
class _Examples:
    features: Values
    classes: NDArray[np.str_]
    is_measured: NDArray[np.bool_]

    def where(self, rows: NDArray[np.bool_]) -> "_Examples":
        return _Examples(self.features[rows], self.classes[rows], self.is_measured[rows])


def common_classes(vehicles: Vehicles, omitted: Counter[str]) -> Vehicles:
    least = max(LEAST_VEHICLES, LEAST_CLASS_SHARE * len(vehicles))
    for name, count in sorted(Counter(vehicles.classes.tolist()).items()):
        if count < least:
            vehicles = vehicles.without(vehicles.classes == name, f"too rare: {name}", omitted)
    if not len(vehicles):
        why = ", ".join(f"{reason} ({count:,})" for reason, count in omitted.items())
        raise SafeGapError(
            f"no class has {LEAST_VEHICLES} usable vehicles or passes, after leaving out "
            f"{why}; give more data"
        )
    return vehicles


def run_experiment(
    vehicles: Vehicles, layout: str, plan: Plan, seed: int
) -> tuple[Fitting, Model, list[Clustered]]:
    random = np.random.default_rng(seed)
    vehicles = vehicles.take(np.sort(random.permutation(len(vehicles))[:MOST_FITTED]))
    classes = [name for name, _ in Counter(sorted(vehicles.classes.tolist())).most_common()]
    every = _oversampled(vehicles, classes, seed)
    groups = {name: every.where(every.classes == name) for name in classes if len(classes) > 1}
    sets = [
        (name, examples)
        for name, group in (groups | {UNIFIED: every}).items()
        for examples in [group.where(group.is_measured), *[group] * (not group.is_measured.all())]
    ]
    datasets, plotted, not_run = [], [], []
    for number, (name, examples) in enumerate(sets, 1):
        say(f"Clustering {number} of {len(sets)}: {name}, {len(examples.classes):,} points")
        known = classes if name == UNIFIED else []
        # One thread adds up in one order, so a seed gives the same centres every time.
        with threadpool_limits(1):
            outcome = _cluster(name, examples, known, plan, seed)
        if outcome:
            dataset, clustered, centres = outcome
            datasets.append(dataset)
            plotted.append(clustered)
        elif name == UNIFIED:
            raise SafeGapError("the vehicles move too much alike for three clusters; give others")
        else:
            not_run.append(f"{name}: its vehicles move too much alike for three clusters")
    styles = {
        method: {c.label: c.style for c in dataset.fits[method].clusters if c.style}
        for method in centres
    }
    model = Model(layout, plan.quick, classes, dataset.projection, centres, styles)
    shuffled = score_clusters(clustered.points, random.permutation(clustered.labels[CHOSEN]), seed)
    return Fitting(plan, len(vehicles), datasets, sorted({*not_run}), shuffled), model, plotted


def _oversampled(vehicles: Vehicles, classes: list[str], seed: int) -> _Examples:
    """The vehicles, and as many made-up ones as give the paper's mix. `classes` go by size."""
    features, count = vehicles.features, len(vehicles)
    if len(classes) == 1:
        return _Examples(features, vehicles.classes, np.ones(count, bool))
    scale = Standard.fit(features.astype(np.float32))
    scaled, labels = balanced(scale.apply(features.astype(np.float32)), vehicles.classes, seed)
    is_measured = np.arange(len(labels)) < count
    is_kept, largest = is_measured.copy(), np.sum(vehicles.classes == classes[0])
    for place, name in enumerate(classes):
        share = OVERSAMPLED_TO[min(place, len(OVERSAMPLED_TO) - 1)]
        is_kept[np.flatnonzero(labels == name)[: round(share * largest)]] = True
    features = np.vstack([features, scaled[count:] * scale.deviation + scale.mean])
    return _Examples(features, labels, is_measured).where(is_kept)


def _cluster(
    name: str, examples: _Examples, known: list[str], plan: Plan, seed: int
) -> tuple[Dataset, Clustered, dict[str, Centres]] | None:
    real = examples.is_measured
    if not (projection := fit_projection(examples.features[real])):
        return None
    points = points_of(projection, known, examples.features, examples.classes)
    if len(np.unique(points[real].round(4), axis=0)) <= len(STYLES):
        return None
    from fleet_app.studies.locations.dec import fit_dec  # TensorFlow takes seconds to import.

    k_means = clustering.k_means(points, len(STYLES), seed)
    dec, dec_steps = fit_dec(points, k_means.labels_, plan.dec_steps, seed)
    centres = {"kmeans": Centres([], k_means.cluster_centers_.tolist()), "dec": dec}
    dense, k_distances, epsilon, least_points = clustering.dbscan(points)
    shifted, bandwidth = clustering.mean_shift(points, plan.mean_shift_starts, seed)
    found: dict[str, tuple[Numbers, dict[str, float]]] = {
        "kmeans": (centres["kmeans"].assign(points), {}),
        "dbscan": (dense, {"epsilon": epsilon, "min_points": least_points}),
        "mean_shift": (shifted, {"bandwidth": bandwidth}),
        "dec": (dec.assign(points), {"clustering_steps": dec_steps}),
    }
    fits = {}
    for method, (labels, settings) in found.items():
        least_share = 0 if method in centres else LEAST_NAMED_SHARE
        fits[method] = Fit(
            name_clusters(examples.features[real], labels[real], least_share),
            score_clusters(points[real], labels[real], seed),
            None if real.all() else score_clusters(points, labels, seed),
            settings,
        )
    if any(len(fits[method].clusters) < len(STYLES) for method in centres):
        return None
    sse = clustering.elbow_curve(points, seed, plan.elbow_starts)
    dataset = Dataset(
        name=name,
        vehicles=int(real.sum()),
        made_up=int((~real).sum()),
        projection=projection,
        loadings=projection.loadings().tolist(),
        elbow_sse=sse,
        elbow_k=clustering.knee(sse) + 1,
        k_distances=k_distances,
        fits=fits,
    )
    measured = {method: labels[real] for method, (labels, _) in found.items()}
    return dataset, Clustered(points[real], examples.classes[real], measured), centres
