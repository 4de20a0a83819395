import numpy as np
import pytest
from scipy.stats import binomtest

from fleet_app.hotspots.measure import rank
from fleet_app.hotspots.roads import MOST_LINES, Roads, picture
from fleet_app.pages.maps import View
from fleet_app.tables.passes import cell_of

FIRST = int(cell_of(51.0, 4.0))


def ranked(*squares, seed=0):
    """The given passes and hits, among 2,000 ordinary squares."""
    rng = np.random.default_rng(seed)
    passes = rng.geometric(0.01, 2000)
    counts = np.array([*squares, *zip(passes, rng.binomial(passes, 0.02), strict=True)])
    return rank(FIRST + 3 * np.arange(len(counts)), *counts.T, 30)


def test_a_planted_place_is_first_and_neither_traffic_nor_one_event_is_hot():
    ranking = ranked((60, 15), (50_000, 1000), (1, 1), (2, 2))
    first, *others = ranking.places
    assert (first.cell, first.is_hot, ranking.hot_count) == (FIRST, True, 1)
    assert (first.low, first.high) == pytest.approx(binomtest(15, 60).proportion_ci())
    assert not {FIRST + 3, FIRST + 6} & {place.cell for place in others}
    assert (others[0].cell, others[0].high, others[0].is_hot) == (FIRST + 9, 1, False)


def test_where_no_place_differs_few_fleets_get_a_hotspot():
    assert sum(ranked(seed=seed).hot_count > 0 for seed in range(40)) <= 2


def test_touching_squares_take_one_place():
    cells, passes, hits = [0, 1, 5, 9], [100, 100, 100, 9000], [40, 50, 30, 9]
    places = rank(FIRST + np.array(cells), np.array(passes), np.array(hits), 30).places
    assert [(place.cell - FIRST, place.neighbours) for place in places] == [(1, 1), (5, 0)]


def test_a_countrys_roads_are_thinned_until_you_zoom_in():
    starts = np.random.default_rng(0).uniform(0, 10, (100_000, 2))
    roads = Roads(np.hstack([starts, starts + 0.002]), np.ones(len(starts)))
    assert MOST_LINES / 5 < picture(roads, View(0, 0, 10, 10)).count("M") <= MOST_LINES
    inside = ((starts + 0.002 >= 4) & (starts <= 5)).all(axis=1).sum()
    assert picture(roads, View(4, 4, 5, 5)).count("M") == inside


def test_roads_cross_the_180th_meridian():
    roads = Roads(np.array([[179.5, 0, -179.5, 0]]), np.ones(1))
    assert "M500 1000L1500 1000" in picture(roads, View(179, -1, 181, 1))
