"""The made-up town: spokes and rings, bent out of shape, and the quickest way across them."""

from functools import cache
from itertools import pairwise, product
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path

from edge_app.core.geometry import Place

Values: TypeAlias = NDArray[np.float64]
Junction: TypeAlias = tuple[int, int]  # Its ring, from 0 at the centre, and its spoke.

CENTRE: Place = (53.0, 3.0)  # At sea, so that no real street is shown as dangerous.
TIMEZONE = "Europe/Brussels"
RING_RADII_M = (300, 600, 900, 1200, 1500, 1800, 2150)
SPOKES, ARTERY_EVERY = 20, 4
INNER_RING, BYPASS = 2, len(RING_RADII_M) - 1  # The bypass is busy, and harmless.
STREET_KMH, MAIN_KMH, OUTSKIRTS_KMH, BYPASS_KMH = 30.0, 50.0, 70.0, 90.0
UNBUILT_SHARE = 0.45  # Of the streets that join one spoke to the next.
POINTS_PER_ROAD = 12

JUNCTIONS: list[Junction] = list(product(range(len(RING_RADII_M)), range(SPOKES)))
HOMES = [j for j in JUNCTIONS if j[0] not in (0, INNER_RING, BYPASS) and j[1] % ARTERY_EVERY]
DESTINATIONS: list[Junction] = [(0, 2), (0, 13), (1, 7), (3, 17), (6, 2), (6, 10), (6, 14), (6, 18)]
HOTSPOTS: list[Junction] = [(2, 4), (2, 12), (4, 16)]


class Route(NamedTuple):
    """Points along the way. Every `POINTS_PER_ROAD`th is one of its junctions."""

    junctions: list[Junction]
    along_m: Values
    east_m: Values
    north_m: Values
    limit_kmh: Values  # From this point to the next.


def has_lights(junction: Junction) -> bool:
    return junction[0] in (0, INNER_RING) and junction[1] % ARTERY_EVERY == 0


@cache
def route(start: Junction, end: Junction) -> Route:
    previous = _previous_junctions()[JUNCTIONS.index(start)]
    way = [JUNCTIONS.index(end)]
    while previous[way[-1]] >= 0:
        way.append(previous[way[-1]])
    junctions = [JUNCTIONS[index] for index in reversed(way)]
    roads = list(pairwise(junctions))
    points = np.hstack([*(_road(a, b)[:, :-1] for a, b in roads), _road(*roads[-1])[:, -1:]])
    along_m = np.append(0, np.cumsum(np.hypot(*np.diff(points))))
    limits_kmh = np.repeat([_limits_kmh()[road] for road in roads], POINTS_PER_ROAD)
    return Route(junctions, along_m, points[0], points[1], np.append(limits_kmh, limits_kmh[-1]))


def _bent(ring: Values, spoke: Values) -> Values:
    angle = 2 * np.pi * spoke / SPOKES
    radius_m = np.interp(ring, range(len(RING_RADII_M)), RING_RADII_M)
    radius_m = radius_m * (1 + 0.11 * np.sin(2 * angle + 1) + 0.07 * np.sin(3 * angle + 0.5 * ring))
    angle = angle + 0.07 * np.sin(0.9 * ring + 2 * angle) + 0.03 * ring
    east_m, north_m = 1.2 * radius_m * np.cos(angle), 0.85 * radius_m * np.sin(angle)
    return np.array([east_m + 70 * np.sin(north_m / 380), north_m + 60 * np.sin(east_m / 450)])


@cache
def _road(start: Junction, end: Junction) -> Values:
    share = np.linspace(0, 1, POINTS_PER_ROAD + 1)
    turn = (end[1] - start[1] + 1) % SPOKES - 1
    return _bent(start[0] + share * (end[0] - start[0]), start[1] + share * turn)


@cache
def _limits_kmh() -> dict[tuple[Junction, Junction], float]:
    rng, limits = np.random.default_rng(1), {}
    for here in JUNCTIONS:
        ring, spoke = here
        round_kmh = {0: MAIN_KMH, INNER_RING: MAIN_KMH, BYPASS: BYPASS_KMH}.get(ring)
        if round_kmh or rng.random() > UNBUILT_SHARE:
            limits[here, (ring, (spoke + 1) % SPOKES)] = round_kmh or STREET_KMH
        if spoke % ARTERY_EVERY == 0 and ring < BYPASS:
            limits[here, (ring + 1, spoke)] = MAIN_KMH if ring < BYPASS - 2 else OUTSKIRTS_KMH
        elif ring < BYPASS - 1:
            limits[here, (ring + 1, spoke)] = STREET_KMH
    return limits | {(end, start): kmh for (start, end), kmh in limits.items()}


@cache
def _previous_junctions() -> NDArray[np.int32]:
    cost = np.zeros((len(JUNCTIONS), len(JUNCTIONS)))
    for (start, end), limit_kmh in _limits_kmh().items():
        length_m = np.hypot(*np.diff(_road(start, end))).sum()
        # Drivers like a big road for more than the time that it saves.
        cost[JUNCTIONS.index(start), JUNCTIONS.index(end)] = length_m / limit_kmh**1.4
    return np.asarray(shortest_path(cost, return_predecessors=True)[1], np.int32)
