"""The 16 features of a vehicle or a pass: four statistics of each of four signals."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fleet_app.studies.locations.smoothing import Numbers, Values

SIGNALS = ("long_speed_mps", "lat_speed_mps", "long_accel_mps2", "lat_accel_mps2")
FEATURES = tuple(f"{of}_{signal}" for signal in SIGNALS for of in ("min", "max", "mean", "sd"))
LATERAL = frozenset(name for name in FEATURES if "_lat_" in name)
# Beyond these the tracker has jumped, and one such track would get a cluster to itself.
MOST_POSSIBLE = np.array([90.0, 90.0, 15.0, 15.0])


@dataclass(frozen=True)
class Vehicles:
    """A row for each vehicle, or each pass of a fleet's car."""

    names: pa.Table  # The columns that say which it is.
    classes: NDArray[np.str_]
    features: Values

    def __len__(self) -> int:
        return len(self.classes)

    def take(self, rows: Numbers) -> "Vehicles":
        return Vehicles(self.names.take(rows), self.classes[rows], self.features[rows])

    def without(self, unwanted: NDArray[np.bool_], why: str, omitted: Counter[str]) -> "Vehicles":
        if unwanted.any():
            omitted[why] += int(unwanted.sum())
        return self.take(np.flatnonzero(~unwanted))


def joined(parts: list[Vehicles]) -> Vehicles:
    return Vehicles(
        pa.concat_tables(part.names for part in parts),
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.features for part in parts]),
    )


def features_of(owner: Numbers, signals: Values, count: int, least_points: int) -> Values:
    """`signals` has a row a point. Those of which an owner has too few known values give NaN."""
    columns = []
    for signal in signals.T:
        whose, values = owner[~np.isnan(signal)], signal[~np.isnan(signal)]
        points = np.bincount(whose, minlength=count)
        low, high = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(low, whose, values)
        np.maximum.at(high, whose, values)
        mean = np.bincount(whose, values, count) / np.maximum(points, 1)
        variance = np.bincount(whose, (values - mean[whose]) ** 2, count) / np.maximum(points, 1)
        columns += list(np.where(points >= least_points, [low, high, mean, variance**0.5], np.nan))
    return np.column_stack(columns)


def feature(features: Values, name: str) -> Values:
    return features[:, FEATURES.index(name)]


def usable(vehicles: Vehicles, omitted: Counter[str], lateral: bool = True) -> Vehicles:
    needed = [lateral or name not in LATERAL for name in FEATURES]
    is_unknown = np.isnan(vehicles.features[:, needed].sum(axis=1))
    vehicles = vehicles.without(is_unknown, "too few points to measure", omitted)
    is_impossible = np.any(np.abs(vehicles.features) > np.repeat(MOST_POSSIBLE, 4), axis=1)
    return vehicles.without(
        np.asarray(is_impossible), "an impossible speed or acceleration", omitted
    )


def along_and_across(vectors: Values, direction: Values) -> tuple[Values, Values]:
    """Both have rows of east and north. Across is positive to the right, as in Chennai's files."""
    length = np.hypot(*direction.T)
    east, north = direction.T / np.where(length > 0, length, np.nan)
    return vectors[:, 0] * east + vectors[:, 1] * north, vectors[:, 0] * north - vectors[
        :, 1
    ] * east
