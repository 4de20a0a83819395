"""A region of towns for the bulk tables: enlarged copies of the town, as squares of the map."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_app.core.geometry import moved
from fleet_app.simulation import town
from fleet_app.tables.ends import HIDDEN_END_M
from fleet_app.tables.passes import cell_of

TOWNS_ACROSS, TOWNS_APART_M, ENLARGED = 3, 16_000, 2.5
TOWNS = TOWNS_ACROSS**2
STEP_M, HOTSPOT_M = 40, 200


class Way(NamedTuple):
    """A route as the squares that it goes through, less its ends."""

    length_km: float
    share: town.Values  # Of the length, at each square.
    cell: NDArray[np.int64]
    latitude: town.Values
    longitude: town.Values
    danger: town.Values  # How much likelier trouble is there than in an ordinary square.


@cache
def way(town_number: int, start: town.Junction, end: town.Junction) -> Way:
    route = town.route(start, end)
    length_m = ENLARGED * route.along_m[-1]
    along_m = np.arange(HIDDEN_END_M + STEP_M, length_m - HIDDEN_END_M, STEP_M)
    east_m, north_m, limit_kmh = (
        np.interp(along_m / ENLARGED, route.along_m, values)
        for values in (ENLARGED * route.east_m, ENLARGED * route.north_m, route.limit_kmh)
    )
    row, column = divmod(town_number, TOWNS_ACROSS)
    centre = moved(town.CENTRE, column * TOWNS_APART_M, row * TOWNS_APART_M)
    latitude, longitude = np.array(
        [moved(centre, *point) for point in zip(east_m.tolist(), north_m.tolist(), strict=True)]
    ).T
    danger = np.where(limit_kmh == town.BYPASS_KMH, 0.1, 1.0)
    for index, junction in enumerate(route.junctions):
        if junction in town.HOTSPOTS:
            at_m = ENLARGED * route.along_m[index * town.POINTS_PER_ROAD]
            danger[np.abs(along_m - at_m) < HOTSPOT_M] = 12.0
    cell = cell_of(latitude, longitude)
    firsts = np.flatnonzero(np.append(True, np.diff(cell) != 0))
    middles = (firsts + np.append(firsts[1:], len(cell))) // 2
    columns = along_m / length_m, cell, latitude, longitude, danger
    return Way(length_m / 1000, *(values[middles] for values in columns))
