"""Ranks a fleet's squares by their share of aggressive passes, as the dashboard's map does."""

import numpy as np
from numpy.typing import NDArray

from fleet_app.hotspots.counts import MOST_PLACES
from fleet_app.hotspots.measure import rank
from fleet_app.studies.locations.features import Vehicles
from fleet_app.studies.locations.naming import AGGRESSIVE
from fleet_app.studies.locations.results import Place, Places


def aggressive_passes(
    passes: Vehicles, styles: NDArray[np.str_], least_accel_mps2: float
) -> NDArray[np.bool_]:
    """Over a whole town the harshest cluster also takes in every gentle slowing for a corner."""
    is_hard = np.asarray(passes.names["peak_accel_mps2"]) >= least_accel_mps2
    return np.asarray((styles == AGGRESSIVE) & is_hard)


def rank_places(passes: Vehicles, styles: NDArray[np.str_], least_accel_mps2: float) -> Places:
    is_hit = aggressive_passes(passes, styles, least_accel_mps2)
    cell = np.asarray(passes.names["cell"], np.int64)
    cells, square, counts = np.unique(cell, return_inverse=True, return_counts=True)
    ranking = rank(cells, counts, np.bincount(square[is_hit], minlength=len(cells)), MOST_PLACES)
    places = []
    for place in ranking.places:
        hits = passes.names.filter(is_hit & (cell == place.cell))
        places.append(
            Place(
                cell=place.cell,
                latitude=round(float(np.median(hits["latitude"])), 5),
                longitude=round(float(np.median(hits["longitude"])), 5),
                passes=place.passes,
                aggressive=place.hits,
                share=place.share,
                low=place.low,
                high=place.high,
                is_hot=place.is_hot,
                drivers=len(hits["participant"].unique()),
            )
        )
    return Places(
        least_accel_mps2, len(cells), ranking.hot_count, ranking.passes, ranking.hits, places
    )
