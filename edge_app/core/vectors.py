"""Three-vectors as tuples. At this size numpy is several times slower."""

from math import atan2, degrees, hypot
from typing import TypeAlias

Vector: TypeAlias = tuple[float, float, float]

ZERO: Vector = (0.0, 0.0, 0.0)


def plus(a: Vector, b: Vector, times: float = 1.0) -> Vector:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def scaled(a: Vector, times: float) -> Vector:
    return a[0] * times, a[1] * times, a[2] * times


def towards(a: Vector, b: Vector, share: float) -> Vector:
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def length(a: Vector) -> float:
    return hypot(*a)


def unit(a: Vector) -> Vector:
    """Zero stays zero."""
    return scaled(a, 1 / (hypot(*a) or 1.0))


def across(a: Vector, axis: Vector) -> Vector:
    """The part of `a` at right angles to a unit vector."""
    return plus(a, axis, -dot(a, axis))


def angle_deg(a: Vector, b: Vector) -> float:
    return degrees(atan2(hypot(*cross(a, b)), dot(a, b)))


def is_direction(a: Vector) -> bool:
    """Whether a stored vector is the unit vector that it should be. False for nan."""
    return 0.9 < hypot(*a) < 1.1


class Scatter:
    """A weighted sum of outer products: how far a set of vectors spreads along any axis."""

    def __init__(self) -> None:
        self._rows = (ZERO, ZERO, ZERO)

    def add(self, a: Vector, weight: float, keep: float) -> None:
        x, y, z = self._rows
        self._rows = (
            plus(scaled(x, keep), a, a[0] * weight),
            plus(scaled(y, keep), a, a[1] * weight),
            plus(scaled(z, keep), a, a[2] * weight),
        )

    def times(self, a: Vector) -> Vector:
        x, y, z = self._rows
        return dot(x, a), dot(y, a), dot(z, a)

    def along(self, axis: Vector) -> float:
        return dot(axis, self.times(axis))

    def total(self) -> float:
        x, y, z = self._rows
        return x[0] + y[1] + z[2]
