"""How well a labelling separates points: silhouette, Davies-Bouldin, Calinski-Harabasz and SSE."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score, silhouette_score

NOISE = -1
# The silhouette needs the distance between every pair of points.
SILHOUETTE_SAMPLE = 4000


@dataclass(frozen=True)
class ClusterScores:
    """A score is None where the labelling does not define it, as with one cluster."""

    clusters: int
    points: int
    noise_points: int
    silhouette: float | None
    silhouette_sampled: bool
    dbi: float | None
    chi: float | None
    sse: float | None


def score_clusters(
    points: NDArray[np.floating], labels: NDArray[np.integer], seed: int
) -> ClusterScores:
    """Scores the rows of `points` that are in a cluster; those labelled NOISE are only counted."""
    clustered = labels != NOISE
    points, labels = points[clustered].astype(np.float64), labels[clustered]
    members = [points[labels == label] for label in np.unique(labels)]
    sse = float(sum(((rows - rows.mean(axis=0)) ** 2).sum() for rows in members))
    comparable = _is_comparable(labels)
    # CHI divides by the spread within clusters, and scikit-learn gives 1.0 where there is none.
    has_spread = any(np.ptp(rows, axis=0).any() for rows in members)
    return ClusterScores(
        clusters=len(members),
        points=len(labels),
        noise_points=int((~clustered).sum()),
        silhouette=_silhouette(points, labels, seed),
        silhouette_sampled=comparable and len(labels) > SILHOUETTE_SAMPLE,
        dbi=float(davies_bouldin_score(points, labels)) if comparable else None,
        chi=float(calinski_harabasz_score(points, labels)) if comparable and has_spread else None,
        sse=sse if members else None,
    )


def _is_comparable(labels: NDArray[np.integer]) -> bool:
    return 2 <= len(np.unique(labels)) < len(labels)


def _silhouette(
    points: NDArray[np.floating], labels: NDArray[np.integer], seed: int
) -> float | None:
    sample = np.random.default_rng(seed).permutation(len(labels))[:SILHOUETTE_SAMPLE]
    if not _is_comparable(labels[sample]):
        return None
    return float(silhouette_score(points[sample], labels[sample]))
