"""From the 16 features to the few principal components in which vehicles are clustered."""

import numpy as np
from msgspec import Struct
from sklearn.decomposition import PCA

from fleet_app.studies.locations.features import FEATURES
from fleet_app.studies.locations.smoothing import Values
from fleet_app.studies.scaling import Standard

KEPT_FEATURES = 9
KEPT_VARIANCE = 0.9
LEAST_DEVIATION = 1e-4  # Less than this is rounding, which scaling would blow up into a signal.


class Projection(Struct, frozen=True):
    features: list[str]  # Those kept.
    means: list[float]
    deviations: list[float]
    components: list[list[float]]  # Those kept, each with a weight for each feature.
    variance_shares: list[float]  # Of all the components.

    def apply(self, features: Values) -> Values:
        kept = features[:, [FEATURES.index(name) for name in self.features]]
        return np.asarray((kept - self.means) / self.deviations @ np.transpose(self.components))

    def loadings(self) -> Values:
        """Each feature's correlation with each component."""
        variances = np.multiply(self.variance_shares[: len(self.components)], len(self.features))
        return np.asarray(np.transpose(self.components) * np.sqrt(variances))


def fit_projection(features: Values) -> Projection | None:
    """PCA twice, as in the paper: the first only picks the features. None if too few vary."""
    scale = Standard.fit(features.astype(np.float32))
    varied = np.flatnonzero(scale.deviation > LEAST_DEVIATION)
    if len(varied) < 2:
        return None
    scaled = scale.apply(features.astype(np.float32)).astype(np.float64)
    first = PCA(2, svd_solver="full").fit(scaled[:, varied])
    influence = first.explained_variance_ @ first.components_**2
    kept = np.sort(varied[np.argsort(-influence, kind="stable")[:KEPT_FEATURES]])
    second = PCA(svd_solver="full").fit(scaled[:, kept])
    shares = second.explained_variance_ratio_
    count = max(2, int(np.searchsorted(np.cumsum(shares), KEPT_VARIANCE)) + 1)
    return Projection(
        [FEATURES[index] for index in kept],
        scale.mean[kept].tolist(),
        scale.deviation[kept].tolist(),
        second.components_[:count].tolist(),
        shares.tolist(),
    )
