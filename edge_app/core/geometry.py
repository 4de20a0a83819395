"""Flat-earth arithmetic, which is good to centimetres over the length of a street."""

from math import atan2, cos, degrees, radians
from typing import TypeAlias

METRES_PER_DEGREE = 111_195.0

Place: TypeAlias = tuple[float, float]  # Latitude and longitude in degrees.


def offset_m(origin: Place, place: Place) -> tuple[float, float]:
    """East and north from `origin`."""
    east_deg = (place[1] - origin[1] + 180) % 360 - 180
    return (
        east_deg * METRES_PER_DEGREE * cos(radians(origin[0])),
        (place[0] - origin[0]) * METRES_PER_DEGREE,
    )


def moved(origin: Place, east_m: float, north_m: float) -> Place:
    longitude = origin[1] + east_m / (METRES_PER_DEGREE * cos(radians(origin[0])))
    return origin[0] + north_m / METRES_PER_DEGREE, (longitude + 180) % 360 - 180


def bearing_deg(east_m: float, north_m: float) -> float:
    return degrees(atan2(east_m, north_m)) % 360
