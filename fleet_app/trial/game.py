"""Goals and badges. Each rests on a rate, so that none is won by driving more."""

from collections.abc import Sequence
from math import log2
from typing import NamedTuple

from fleet_app.trial.scores import TOPICS, Marks, Topic, marks_of, total_score
from fleet_app.trial.totals import Sums, pooled

GAME_PHASE = "gamification"
QUALIFYING_KM = 10  # So that one careful ride round the block wins nothing.
GOAL_SHARE = 0.8  # Of the driver's own starting rate.
HARDEST_GOAL_SCORE, FIRST_GOAL_SCORE, BADGE_SCORE = 95, 80, 90
IMPROVER_POINTS = 5


class Goal(NamedTuple):
    topic: Topic
    target_per_100km: float
    now_per_100km: float | None

    @property
    def is_met(self) -> bool:
        """As the page rounds them."""
        now = self.now_per_100km
        return now is not None and round(now, 1) <= round(self.target_per_100km, 1)


class Badge(NamedTuple):
    name: str
    rule: str
    is_earned: bool


def game_marks(rows: Sequence[Sums]) -> Marks:
    """From one driver's rows. Empty until they qualify."""
    sums = pooled(row for row in rows if row["phase"] == GAME_PHASE)
    return marks_of(sums) if (sums["distance_km"] or 0) >= QUALIFYING_KM else {}


def goals_and_badges(rows: Sequence[Sums]) -> tuple[list[Goal], list[Badge]]:
    earlier = marks_of(pooled(row for row in rows if row["phase"] != GAME_PHASE))
    start = {**earlier, **marks_of(pooled(row for row in rows if row["phase"] == "baseline"))}
    now = game_marks(rows)
    # A topic whose sensor has died stays on the list, and cannot be won.
    topics = [topic for topic in TOPICS if topic in start or topic in now]
    goals = [Goal(t, _target(t, start), now[t].per_100km if t in now else None) for t in topics]
    badges = [
        Badge(
            topic.badge,
            f"{topic.name}: {BADGE_SCORE} or more",
            topic in now and round(now[topic].score) >= BADGE_SCORE,
        )
        for topic in topics
    ]
    if start:
        first, latest = total_score(start, start), total_score(now, start)
        has_risen = first is not None and latest is not None and latest - first >= IMPROVER_POINTS
        badges.append(Badge("Improver", f"{IMPROVER_POINTS} points above your start", has_risen))
    if goals:
        badges.append(Badge("Full house", "Every goal met", all(goal.is_met for goal in goals)))
    return goals, badges


def _target(topic: Topic, start: Marks) -> float:
    if topic not in start:
        return _rate_scoring(topic, FIRST_GOAL_SCORE)
    return max(GOAL_SHARE * start[topic].per_100km, _rate_scoring(topic, HARDEST_GOAL_SCORE))


def _rate_scoring(topic: Topic, score: float) -> float:
    return topic.measure.half_score_per_100km * log2(100 / score)
