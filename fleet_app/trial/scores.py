"""The scores that a driver is shown, such that a dead sensor never improves one."""

from collections.abc import Collection, Mapping
from statistics import fmean
from typing import NamedTuple, TypeAlias

from fleet_app.tables.rates import LEAST_COVERED_SHARE, MEASURES, Measure, rates_and_scores
from fleet_app.trial.totals import Sums, km_column

LEAST_KM = 1.0


class Topic(NamedTuple):
    name: str
    unit: str  # Of its rate, as in "3.1 harsh stops per 100 km".
    advice: str
    badge: str
    measure: Measure


_MEASURES = {measure.amount: measure for measure in MEASURES}
TOPICS = (
    Topic(
        "Keeping distance",
        "km too close",
        "When the car ahead passes a post, count to three before you pass it too.",
        "Space keeper",
        _MEASURES["tailgating_km"],
    ),
    Topic(
        "Keeping to the limit",
        "km of speeding",
        "Check your speed at each limit sign, and set the limiter if your car has one.",
        "Limit keeper",
        _MEASURES["speeding_km"],
    ),
    Topic(
        "Smooth starts",
        "harsh starts",
        "From a stop, take a slow count of five to reach 30 km/h.",
        "Light foot",
        _MEASURES["harsh_accelerations"],
    ),
    Topic(
        "Smooth stops",
        "harsh stops",
        "Lift off as soon as you see a queue or a red light. In danger, always brake hard.",
        "Reads the road",
        _MEASURES["harsh_brakings"],
    ),
)


class Mark(NamedTuple):
    per_100km: float
    score: float


Marks: TypeAlias = Mapping[Topic, Mark]


def marks_of(sums: Sums) -> Marks:
    """Only of the topics whose sensor covered enough of the driving."""
    least_km = max(LEAST_KM, LEAST_COVERED_SHARE * (sums["distance_km"] or 0))
    return {
        topic: mark(topic, sums[topic.measure.amount], km)
        for topic in TOPICS
        if (km := sums[km_column(topic.measure)] or 0) >= least_km
    }


def mark(topic: Topic, amount: float, km: float) -> Mark:
    measure = topic.measure
    figures = rates_and_scores(_UNKNOWN | {measure.amount: amount, measure.coverage: km})
    rate, score = figures[measure.rate], figures[measure.score or ""]
    assert rate is not None
    assert score is not None
    return Mark(rate, score)


_UNKNOWN: Sums = dict.fromkeys(name for m in MEASURES for name in (m.amount, m.coverage))


def total_score(marks: Marks, topics: Collection[Topic]) -> float | None:
    """None if one of `topics` is missing: the mean of the rest would rise as the worst is lost."""
    if not topics or any(topic not in marks for topic in topics):
        return None
    return fmean(marks[topic].score for topic in topics)
