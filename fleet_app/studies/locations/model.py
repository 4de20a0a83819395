"""The unified model, as plain numbers: classifying with it needs no TensorFlow."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fleet_app.studies.locations.features import FEATURES, Vehicles
from fleet_app.studies.locations.naming import STYLES
from fleet_app.studies.locations.projection import Projection
from fleet_app.studies.locations.smoothing import Numbers, Values


class Centres(Struct, frozen=True):
    layers: list[list[list[float]]]  # DEC's encoder, each over its biases. K-means has none.
    centres: list[list[float]]

    def embed(self, points: Values) -> Values:
        for depth, layer in enumerate(map(np.array, self.layers)):
            points = (np.maximum(points, 0) if depth else points) @ layer[:-1] + layer[-1]
        return points

    def assign(self, points: Values) -> Numbers:
        distances = np.square(self.embed(points)[:, None] - np.array(self.centres)).sum(axis=2)
        return np.asarray(distances.argmin(axis=1), np.int64)


class Model(Struct, frozen=True):
    layout: str
    quick: bool
    classes: list[str]
    projection: Projection
    centres: dict[str, Centres]  # By method.
    styles: dict[str, dict[int, str]]  # By method, then by cluster.

    def __post_init__(self) -> None:
        """A saved model whose parts do not fit raises ValueError, and so fails to decode."""
        blank = points_of(
            self.projection, self.classes, np.zeros((1, len(FEATURES))), np.array([""])
        )
        for method in ("kmeans", "dec"):
            if method not in self.centres or len(self.styles.get(method, ())) != len(STYLES):
                raise ValueError(method)
            self.centres[method].assign(blank)

    def classify(self, vehicles: Vehicles, method: str) -> NDArray[np.str_]:
        points = points_of(self.projection, self.classes, vehicles.features, vehicles.classes)
        styles = np.array([style for _, style in sorted(self.styles[method].items())])
        return np.asarray(styles[self.centres[method].assign(points)], np.str_)


def points_of(
    projection: Projection, known: list[str], features: Values, classes: NDArray[np.str_]
) -> Values:
    """The components, and where there are several classes, a column of 0 or 1 for each."""
    one_hot = [classes == name for name in known] if len(known) > 1 else []
    return np.column_stack([projection.apply(features), *one_hot])
