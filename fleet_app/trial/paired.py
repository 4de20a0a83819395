"""The ratio of one phase's rate to the baseline's, among drivers who were measured in both."""

from math import exp, inf, log, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

LEAST_DRIVERS = 5  # Fewer tell too little of how drivers differ.
LEAST_DRIVERS_WITH_EVENTS = 4  # In each phase, for the jackknife.
WIDEST_FACTOR = 1000.0  # An interval that reaches further is as good as unbounded.
RATIO_GRID = np.exp(np.linspace(-12, 12, 2401))


class Paired:
    """`amounts` and `km` have a row for each driver, and columns for the baseline and the phase.

    Rates are averaged first and divided after. A mean of each driver's own ratio would need a
    made-up constant for zeros, which shows a change where one phase is merely shorter.
    """

    def __init__(
        self, amounts: NDArray[np.float64], km: NDArray[np.float64], is_count: bool
    ) -> None:
        self._amounts, self._km, self._is_count = amounts, km, is_count
        self.rates_per_100km = 100 * amounts / km
        # A driver weighs the same in both phases. One who was hardly measured weighs little,
        # and nobody, however far they drive, weighs twice as much as the median driver.
        shared_km = 1 / (1 / km).sum(axis=1)
        weights = shared_km / (shared_km + np.median(shared_km))
        self._parts = self.rates_per_100km * (weights / weights.sum())[:, None]
        self.before, self.after = map(float, self._parts.sum(axis=0))
        self.ratio = self.after / self.before if self.before else None

    @property
    def lack(self) -> str | None:
        """Why there is no interval."""
        if len(self._km) < LEAST_DRIVERS:
            return "too few drivers"
        return "too few events" if self._amounts.any(axis=1).sum() < LEAST_DRIVERS else None

    def interval(self, miss_chance: float) -> tuple[float, float]:
        """Of the ratio, where there is no `lack`. The upper end may be infinite."""
        with_events = (self._amounts > 0).sum(axis=0)
        if self.ratio and with_events.min() >= LEAST_DRIVERS_WITH_EVENTS:
            # Where a few drivers have most of the events, the others add little to what is known.
            shares = self._parts / self._parts.sum(axis=0)
            freedom = min(1 / (shares**2).sum(axis=0).max(), self._amounts.any(axis=1).sum() - 1)
            reach = stdtrit(freedom, 1 - miss_chance / 2) * sqrt(self._variance_of_log_ratio())
            if reach > log(WIDEST_FACTOR):
                return 0.0, inf
            return self.ratio / exp(reach), self.ratio * exp(reach)
        low, high = self._sparse_interval(float(ndtri(1 - miss_chance / 2)))
        ratio = inf if self.ratio is None else self.ratio
        return min(low, ratio), max(high, ratio)

    def _variance_of_log_ratio(self) -> float:
        """By leaving out each driver in turn, so a change that rests on one is no finding."""
        totals = self._parts.sum(axis=0)
        rest = np.log(np.maximum(totals - self._parts, totals * 1e-12))
        variance = float((len(rest) - 1) * np.var(rest[:, 1] - rest[:, 0]))
        if not self._is_count:
            return variance
        # A few drivers may agree by luck, but counts never vary less than Poisson's do.
        poisson = ((self._parts / totals) ** 2 / np.maximum(self._amounts, 1)).sum()
        return max(variance, float(poisson))

    def _sparse_interval(self, z: float) -> tuple[float, float]:
        """For a phase with next to no events, where a logarithm fails.

        It takes all of a driver's events as one clump, which is the most that they can vary, and
        keeps each ratio under which the clumps could well have fallen in the phases as they did.
        """
        has_events = self._amounts.any(axis=1)
        amounts, km = self._amounts[has_events], self._km[has_events]
        odds = RATIO_GRID[:, None] * km[:, 1] / km[:, 0]
        chances = odds / (1 + odds)
        surprise = np.abs((amounts[:, 1] / amounts.sum(axis=1)).sum() - chances.sum(axis=1))
        fits = surprise - 0.5 <= z * np.sqrt((chances * (1 - chances)).sum(axis=1))
        kept = RATIO_GRID[fits]
        if not len(kept):
            return 0.0, inf
        return 0.0 if fits[0] else float(kept[0]), inf if fits[-1] else float(kept[-1])
