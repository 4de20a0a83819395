"""Places, such as a driver's home, where no position is logged."""

from collections.abc import Iterable
from hashlib import sha256
from math import cos, hypot, sin, sqrt, tau
from typing import Annotated

from msgspec import Meta

from edge_app.core.geometry import Place, moved, offset_m
from edge_app.core.samples import Position
from edge_app.core.settings import Section

DEFAULT_RADIUS_M = 300.0
MAX_SHIFT_SHARE = 0.5  # Of the radius.


class PrivateZone(Section, frozen=True):
    latitude: Annotated[float, Meta(ge=-85, le=85)]
    longitude: Annotated[float, Meta(ge=-180, le=180)]
    radius_m: Annotated[float, Meta(ge=50, le=50_000)] = DEFAULT_RADIUS_M


class PrivateZones:
    def __init__(self, zones: Iterable[PrivateZone]) -> None:
        self._circles = [_cover(zone) for zone in zones]

    def hide(self, position: Position) -> bool:
        here = position.latitude, position.longitude
        return any(hypot(*offset_m(centre, here)) <= radius_m for centre, radius_m in self._circles)


def _cover(zone: PrivateZone) -> tuple[Place, float]:
    """A larger circle, off centre: the points where trips vanish would give the centre away.

    The shift is the same on every trip, or it could be averaged out.
    """
    digest = sha256(repr((zone.latitude, zone.longitude, zone.radius_m)).encode()).digest()
    most_m = MAX_SHIFT_SHARE * zone.radius_m
    shift_m, angle = most_m * sqrt(digest[0] / 256), tau * digest[1] / 256
    centre = moved((zone.latitude, zone.longitude), shift_m * cos(angle), shift_m * sin(angle))
    return centre, zone.radius_m + most_m
