"""K-means, DBSCAN and mean shift, and the curves from which their settings are read."""

import numpy as np
from sklearn.cluster import DBSCAN, KMeans, MeanShift, estimate_bandwidth
from sklearn.neighbors import NearestNeighbors

from fleet_app.studies.locations.smoothing import Numbers, Values

MOST_CLUSTERS = 10
CURVE_POINTS = 201
BANDWIDTH_QUANTILE, BANDWIDTH_SAMPLE = 0.2, 2000
LEAST_RADIUS = 1e-6  # Where many points coincide.


def k_means(points: Values, count: int, seed: int, starts: int = 10) -> KMeans:
    return KMeans(count, n_init=starts, random_state=seed).fit(points)


def elbow_curve(points: Values, seed: int, starts: int) -> list[float]:
    """The within-cluster sum of squares for 1, 2, ... clusters."""
    most = min(MOST_CLUSTERS, len(np.unique(points, axis=0)))
    return [float(k_means(points, k, seed, starts).inertia_) for k in range(1, most + 1)]


def knee(curve: list[float]) -> int:
    """The index at which it lies farthest below the line between its ends."""
    return int(np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve))


def dbscan(points: Values) -> tuple[Numbers, list[float], float, int]:
    """The labels, the k-distance curve as quantiles, epsilon (its knee), and MinPts."""
    least = 2 * points.shape[1]
    distances = NearestNeighbors(n_neighbors=least).fit(points).kneighbors(points)[0][:, -1]
    curve = np.quantile(distances, np.linspace(0, 1, CURVE_POINTS)).tolist()
    epsilon = max(curve[knee(curve)], LEAST_RADIUS)
    return DBSCAN(epsilon, min_samples=least).fit_predict(points), curve, epsilon, least


def mean_shift(points: Values, starts: int, seed: int) -> tuple[Numbers, float]:
    """The labels and the bandwidth. It climbs from `starts` points, and not from every one."""
    bandwidth = estimate_bandwidth(
        points, quantile=BANDWIDTH_QUANTILE, n_samples=BANDWIDTH_SAMPLE, random_state=seed
    )
    bandwidth = max(float(bandwidth), LEAST_RADIUS)
    seeds = np.random.default_rng(seed).permutation(points)[:starts]
    return MeanShift(bandwidth=bandwidth, seeds=seeds).fit_predict(points), bandwidth
