"""Speed bins, and k-means on the trajectories' mean actions within each (section 3.1.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from edge_app.core.units import KMH_PER_MPS
from fleet_app.studies.actions.results import Layout
from fleet_app.studies.cluster_scores import NOISE, score_clusters
from fleet_app.studies.scaling import Floats

BINS = ("low", "medium", "high")
BIN_EDGES_KMH = (30.0, 60.0)
CLUSTERS_PER_BIN = 3
SMALLEST_CLUSTER = 3
FEWEST_FOR_OUTLIERS = 15  # Among fewer points, any cluster is small.
# The paper's choice, and others to set beside it: (speed bins, clusters in each).
LAYOUTS = ((1, 3), (1, 9), (3, 2), (3, 3), (3, 4))


@dataclass(frozen=True)
class Centroid:
    name: str
    speed_bin: str
    scaled: list[float]


def speed_bins(speed_mps: Floats) -> NDArray[np.str_]:
    return np.array(BINS)[np.digitize(speed_mps * KMH_PER_MPS, BIN_EDGES_KMH)]


def fit_centroids(points: Floats, bins: NDArray[np.str_], seed: int) -> list[Centroid]:
    """`points` are scaled mean actions. One with an unknown action has no say."""
    whole = ~np.isnan(points).any(axis=1)
    return [
        Centroid(f"{name}-{number}", name, centre)
        for name in BINS
        for number, centre in enumerate(
            sorted(_k_means(points[whole & (bins == name)], CLUSTERS_PER_BIN, seed)[0].tolist()), 1
        )
    ]


def nearest(
    centroids: Sequence[Centroid], point: Floats, speed_bin: str
) -> tuple[str | None, float]:
    """The cluster and the distance to it, over the actions that are known."""
    choices = [
        (float(np.sqrt(np.nansum((point - np.array(each.scaled)) ** 2))), each.name)
        for each in centroids
        if each.speed_bin == speed_bin and not np.isnan(point).all()
    ]
    distance, name = min(choices) if choices else (np.nan, None)
    return name, distance


def compare_layouts(points: Floats, bins: NDArray[np.str_], seed: int) -> list[Layout]:
    whole = ~np.isnan(points).any(axis=1)
    layouts = []
    for bin_count, clusters in LAYOUTS:
        members = {name: bins == name for name in BINS} if bin_count > 1 else {"any": whole}
        by_bin = {
            name: score_clusters(own, _k_means(own, clusters, seed)[1], seed)
            for name, rows in members.items()
            if len(own := points[whole & rows])
        }
        chi, dbi, sse = (
            [score for scores in by_bin.values() if (score := getattr(scores, name)) is not None]
            for name in ("chi", "dbi", "sse")
        )
        means = (fmean(chi) if chi else None, fmean(dbi) if dbi else None)
        layouts.append(Layout(bin_count, clusters, *means, sum(sse) if sse else None, by_bin))
    return layouts


def _k_means(points: Floats, most: int, seed: int) -> tuple[Floats, NDArray[np.intp]]:
    """Centres and labels. An outlier that took a cluster would be its own norm, and never stand
    out, so clusters of one or two are set aside as noise and the rest is clustered again.
    """
    labels, kept = np.full(len(points), NOISE), np.arange(len(points))
    while len(kept):
        distinct = len(np.unique(points[kept], axis=0))
        count = max(1, min(most, distinct, len(kept) // 2))
        with threadpool_limits(1):  # Threads add up in no fixed order.
            fitted = KMeans(count, n_init=10, random_state=seed).fit(points[kept])
        is_stray = np.bincount(fitted.labels_)[fitted.labels_] < SMALLEST_CLUSTER
        if len(kept) < FEWEST_FOR_OUTLIERS or not is_stray.any():
            labels[kept] = fitted.labels_
            return fitted.cluster_centers_, labels
        kept = kept[~is_stray]
    return points[:0], labels
