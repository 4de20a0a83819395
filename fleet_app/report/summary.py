"""A trip's rates, and for each that is unknown, why."""

from typing import NamedTuple

from fleet_app.report.marks import Row
from fleet_app.tables.rates import LEAST_COVERAGE_KM, MEASURES, Measure

WITHOUT_COVERAGE = {
    "gap_km": "no usable reading of the gap ahead",
    "limit_km": "no speed limit was known",
    "events_km": "no accelerometer, and the speed was read too seldom",
    "cornering_km": "no usable sideways acceleration or yaw rate",
}
DANGER_FLAGS = {
    "harsh_accelerations": "dangerous_accelerations",
    "harsh_brakings": "dangerous_brakings",
}


class Rate(NamedTuple):
    name: str
    label: str
    amount: float | None
    covered_km: float | None
    per_100km: float | None
    score: float | None
    is_dangerous: bool | None
    unknown_because: str | None


def rates(trip: Row) -> list[Rate]:
    return [
        Rate(
            measure.amount,
            measure.label,
            trip[measure.amount],
            trip[measure.coverage],
            trip[measure.rate],
            trip[measure.score] if measure.score else None,
            trip[DANGER_FLAGS[measure.amount]] if measure.amount in DANGER_FLAGS else None,
            _why_unknown(trip, measure) if trip[measure.rate] is None else None,
        )
        for measure in MEASURES
    ]


def _why_unknown(trip: Row, measure: Measure) -> str:
    least = f"{1000 * LEAST_COVERAGE_KM:.0f} m"
    if trip["distance_km"] is None:
        return "the log has no speed"
    if trip["distance_km"] < LEAST_COVERAGE_KM:
        return f"the trip is under {least}"
    if trip[measure.coverage]:
        return f"under {least} of it was covered"
    return WITHOUT_COVERAGE[measure.coverage]
