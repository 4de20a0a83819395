"""Rates and scores from sums, alike for a trip and for all of a driver's trips."""

from collections.abc import Mapping
from typing import NamedTuple

# The cluster thresholds of "Modeling and Sustainability Implications of Harsh Driving Events".
DANGEROUS_ACCELERATIONS_PER_100KM = 48.82
DANGEROUS_BRAKINGS_PER_100KM = 45.40
LEAST_COVERAGE_KM = 0.1  # Over less, a rate is noise.
LEAST_COVERED_SHARE = 0.25  # Of the driving. Less says little about the rest of it.


class Measure(NamedTuple):
    amount: str  # Columns of `trips`.
    coverage: str
    label: str
    score: str | None = None
    half_score_per_100km: float = 0.0  # The rate that scores 50.

    @property
    def rate(self) -> str:
        return f"{self.amount}_per_100km"


MEASURES = (
    Measure("tailgating_km", "gap_km", "Tailgating, km", "tailgating_score", 25.0),
    Measure("speeding_km", "limit_km", "Speeding, km", "speeding_score", 25.0),
    Measure(
        "harsh_accelerations",
        "events_km",
        "Harsh accelerations",
        "acceleration_score",
        DANGEROUS_ACCELERATIONS_PER_100KM,
    ),
    Measure(
        "harsh_brakings",
        "events_km",
        "Harsh brakings",
        "braking_score",
        DANGEROUS_BRAKINGS_PER_100KM,
    ),
    Measure("harsh_cornerings", "cornering_km", "Harsh cornerings"),
    Measure("gap_alerts", "gap_km", "Collision and headway alerts"),
)


def rates_and_scores(sums: Mapping[str, float | None]) -> dict[str, float | None]:
    """A score halves with each `half_score_per_100km`. The total is the mean of the known ones.

    One that rests on a small share of the distance behind the best covered is left out of it.
    """
    rates: dict[str, float | None] = {}
    scores: dict[str, float | None] = {}
    rests_on_km: dict[str, float] = {}
    for measure in MEASURES:
        amount, covered_km = sums[measure.amount], sums[measure.coverage] or 0.0
        is_known = amount is not None and covered_km >= LEAST_COVERAGE_KM
        rate = rates[measure.rate] = 100 * (amount or 0) / covered_km if is_known else None
        if measure.score:
            halvings = None if rate is None else rate / measure.half_score_per_100km
            scores[measure.score] = None if halvings is None else 100 * 0.5**halvings
            rests_on_km[measure.score] = covered_km if is_known else 0.0
    least_km = LEAST_COVERED_SHARE * max(rests_on_km.values())
    known = [s for name, s in scores.items() if s is not None and rests_on_km[name] >= least_km]
    return rates | scores | {"total_score": sum(known) / len(known) if known else None}
