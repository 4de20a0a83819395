"""Two-cluster k-means on one rate, with the threshold midway between the centroids."""

from collections.abc import Sequence

import numpy as np

from fleet_app.studies.harsh_events.results import Clusters
from fleet_app.studies.harsh_events.trips import Values

RESAMPLES = 200
BINS = 60


def cluster(rates: Values, events: Values, groups: Sequence[str], seed: int) -> Clusters | None:
    """None if the rates are all alike. `events` is each trip's count, or NaN."""
    values, value_of = np.unique(rates, return_inverse=True)
    if not (centroids := _two_means(values, np.bincount(value_of).astype(np.float64))):
        return None
    threshold = sum(centroids) / 2
    names, group_of = np.unique(groups, return_inverse=True)
    rng, resampled = np.random.default_rng(seed), []
    for _ in range(RESAMPLES if len(names) > 1 else 0):
        draws = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        if again := _two_means(values, np.bincount(value_of, draws[group_of]).astype(np.float64)):
            resampled.append(sum(again) / 2)
    dangerous_events = events[rates > threshold]
    trips, edges = np.histogram(rates, BINS, (0, values[-1]))
    return Clusters(
        centroids,
        threshold,
        tuple(np.percentile(resampled, (2.5, 97.5)).tolist()) if resampled else None,
        len(rates),
        len(dangerous_events),
        None if np.isnan(dangerous_events).any() else int((dangerous_events == 1).sum()),
        edges.tolist(),
        trips.tolist(),
    )


def _two_means(rising: Values, weights: Values) -> tuple[float, float] | None:
    """On a line, every cut can be tried. So it is the optimum, which Lloyd's method may miss."""
    rising, weights = rising[weights > 0], weights[weights > 0]
    if len(rising) < 2:
        return None
    sizes, sums = np.cumsum(weights), np.cumsum(weights * rising)
    below, above = sizes[:-1], sizes[-1] - sizes[:-1]
    low, high = sums[:-1] / below, (sums[-1] - sums[:-1]) / above
    best = np.argmax(below * above * (high - low) ** 2)  # The most spread between the clusters.
    return float(low[best]), float(high[best])
