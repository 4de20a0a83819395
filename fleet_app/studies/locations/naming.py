"""Names clusters by what their vehicles did, and never by a component, whose sign is arbitrary."""

import numpy as np
from msgspec import Struct

from fleet_app.studies.cluster_scores import NOISE
from fleet_app.studies.locations.features import feature
from fleet_app.studies.locations.smoothing import Numbers, Values

STYLES = SAFE, CAUTIOUS, AGGRESSIVE = "safe", "cautious", "aggressive"


class Cluster(Struct, frozen=True):
    """The figures are means over its measured vehicles."""

    label: int
    style: str | None
    vehicles: int
    speed_mps: float
    rms_long_accel_mps2: float
    rms_lat_accel_mps2: float | None
    hardest_braking_mps2: float

    @property
    def harshness_mps2(self) -> float:
        return _harshness(self.rms_long_accel_mps2, self.rms_lat_accel_mps2)


def name_clusters(features: Values, labels: Numbers, least_share: float = 0) -> list[Cluster]:
    """The harshest is aggressive; of the other two, the faster is cautious and the slower safe.

    Unless just three clusters hold over `least_share` of the vehicles, none has a name.
    """
    figures = {
        int(label): _figures(features[labels == label])
        for label in np.unique(labels[labels != NOISE])
    }
    main = [label for label in figures if np.mean(labels == label) > least_share]
    styles = {}
    if len(main) == len(STYLES):
        harshest = max(main, key=lambda n: _harshness(*figures[n][1:3]))
        by_speed = sorted(set(main) - {harshest}, key=lambda label: figures[label][0])
        styles = dict(zip([*by_speed, harshest], STYLES, strict=True))
    clusters = [
        Cluster(label, styles.get(label), int(np.sum(labels == label)), *figures[label])
        for label in figures
    ]
    return sorted(clusters, key=lambda c: ((*STYLES, None).index(c.style), -c.vehicles))


def _harshness(long_mps2: float, lat_mps2: float | None) -> float:
    return float(np.hypot(long_mps2, lat_mps2 or 0))


def _figures(features: Values) -> tuple[float, float, float | None, float]:
    def rms(signal: str) -> float:
        mean, deviation = (feature(features, f"{of}_{signal}") for of in ("mean", "sd"))
        return float(np.hypot(mean, deviation).mean())

    lateral = rms("lat_accel_mps2")
    return (
        float(np.abs(feature(features, "mean_long_speed_mps")).mean()),
        rms("long_accel_mps2"),
        None if np.isnan(lateral) else lateral,
        float(np.maximum(0, -feature(features, "min_long_accel_mps2")).mean()),
    )
