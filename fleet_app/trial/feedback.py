"""What a driver sees from the feedback phase on: scores, their trend, and one tip."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from fleet_app.trial.scores import TOPICS, Marks, Topic, mark, marks_of, total_score
from fleet_app.trial.totals import Sums, pooled

RECENT_WEEKS = 2
TREND_WEEKS = 16
NEEDS_NO_TIP_SCORE = 98


class Week(NamedTuple):
    last_day: date
    score: float | None


class Tip(NamedTuple):
    title: str
    fact: str
    advice: str


class Feedback(NamedTuple):
    last_day: date | None  # None if no trip has a date: all of them are then taken as recent.
    recent: Sums
    marks: Marks
    lost: list[Topic]  # Measured at some time, but not lately.
    score: float | None
    change: int | None  # From the period before.
    trend: list[Week]
    undated_trips: int
    tip: Tip | None


def feedback_of(days: Sequence[Sums]) -> Feedback:
    """Periods are of days, not of trips, so that more driving cannot push a bad trip out."""
    dated = [row for row in days if row["day"]]
    last_day = max((row["day"] for row in dated), default=None)
    weeks: dict[int, list[Sums]] = {}
    for row in dated or days:
        weeks.setdefault((last_day - row["day"]).days // 7 if last_day else 0, []).append(row)

    def period(weeks_ago: int) -> Sums:
        ages = range(weeks_ago, weeks_ago + RECENT_WEEKS)
        return pooled(row for age in ages for row in weeks.get(age, ()))

    recent = period(0)
    marks, weekly = marks_of(recent), {age: marks_of(pooled(rows)) for age, rows in weeks.items()}
    usual = [t for t in TOPICS if t in marks or any(t in week for week in weekly.values())]
    score, before = total_score(marks, usual), total_score(marks_of(period(RECENT_WEEKS)), usual)
    trend = []
    if last_day:
        for age in range(max(age for age in weeks if age < TREND_WEEKS), -1, -1):
            week_score = total_score(weekly.get(age, {}), usual)
            trend.append(Week(last_day - timedelta(weeks=age), week_score))
    return Feedback(
        last_day,
        recent,
        marks,
        [topic for topic in usual if topic not in marks],
        score,
        None if score is None or before is None else round(score) - round(before),
        trend,
        sum(row["trips"] for row in days if not row["day"]) if dated else 0,
        _tip(marks),
    )


def _tip(marks: Marks) -> Tip | None:
    if not marks:
        return None
    topic = min(marks, key=lambda topic: marks[topic].score)
    rate, score = marks[topic]
    fact = f"You had {rate:.1f} {topic.unit} per 100 km"
    if score >= NEEDS_NO_TIP_SCORE:
        return Tip("Keep it up", f"{fact}, and that is your weakest point.", topic.advice)
    halved = mark(topic, rate / 2, 100).score
    gain = f"Half of that would lift this score from {score:.0f} to {halved:.0f}."
    return Tip(topic.name, f"{fact}. {gain}", topic.advice)
