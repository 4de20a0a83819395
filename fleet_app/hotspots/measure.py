"""Which squares are hot: the share of passes with an event, against the share everywhere."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, betaincinv

from edge_app.core.geometry import Place, offset_m
from fleet_app.tables.passes import CELL_M, middle_of

LEAST_LISTED, LEAST_HOT = 2, 3  # Passes with an event.
FALSE_DISCOVERY_RATE = 0.05
TAIL = 0.025
TOUCHING_M = 1.1 * CELL_M  # Between two squares' middles, both eastward and northward.
MOST_TOUCHING = 8

Counts = NDArray[np.int64]


class Ranked(NamedTuple):
    cell: int
    passes: int  # Those with a sensor that could have seen it.
    hits: int
    low: float  # The share's exact 95% interval.
    high: float
    is_hot: bool  # Otherwise it could be chance.
    neighbours: int = 0  # Hot squares that touch it and rank lower. They get no line of their own.

    @property
    def share(self) -> float:
        return self.hits / self.passes


class Ranking(NamedTuple):
    places: list[Ranked]
    hot_count: int  # Squares, listed or not.
    cell_count: int
    passes: int
    hits: int

    @property
    def usual_share(self) -> float | None:
        return self.hits / self.passes if self.passes else None


def rank(cells: Counts, passes: Counts, hits: Counts, most: int) -> Ranking:
    """Hot squares first, then those that could be chance, each by its interval's lower end."""
    totals = len(cells), int(passes.sum()), int(hits.sum())
    usual = totals[2] / max(totals[1], 1)
    above = (hits >= LEAST_LISTED) & (hits > usual * passes)
    cells, passes, hits = cells[above], passes[above], hits[above]
    is_hot = _discoveries(bdtrc(hits - 1, passes, usual), totals[0]) & (hits >= LEAST_HOT)
    low = betaincinv(hits, passes - hits + 1, TAIL)
    top = np.lexsort((cells, -low, ~is_hot))[: most * (1 + MOST_TOUCHING)]
    cells, passes, hits = cells[top], passes[top], hits[top]
    high = np.where(hits < passes, betaincinv(hits + 1, passes - hits, 1 - TAIL), 1.0)
    columns = (values.tolist() for values in (cells, passes, hits, low[top], high, is_hot[top]))
    places = _without_neighbours([Ranked(*row) for row in zip(*columns, strict=True)], most)
    return Ranking(places, int(is_hot.sum()), *totals)


def _without_neighbours(ranked: list[Ranked], most: int) -> list[Ranked]:
    """Or one junction on the corner of four squares would take four places in the list."""
    kept: dict[Place, Ranked] = {}
    for square in ranked:
        middle = middle_of(square.cell)
        beside = next((k for k in kept if max(map(abs, offset_m(k, middle))) < TOUCHING_M), None)
        if beside:
            kept[beside] = kept[beside]._replace(neighbours=kept[beside].neighbours + square.is_hot)
        elif len(kept) < most:
            kept[middle] = square
    return list(kept.values())


def _discoveries(chances: NDArray[np.float64], tested: int) -> NDArray[np.bool_]:
    """Benjamini and Hochberg's rule: among a country's squares, some always look hot by luck."""
    ordered = np.sort(chances)
    passed = ordered[ordered * tested <= FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1)]
    return np.asarray(chances <= passed.max(initial=-1.0))
