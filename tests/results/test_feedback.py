"""What a driver is told, and what can and cannot win the game."""

from datetime import UTC, date, datetime, timedelta

import pytest
from results.trials import sums

from fleet_app.receiver.placements import Placement, Terms
from fleet_app.trial.feedback import feedback_of
from fleet_app.trial.game import goals_and_badges
from fleet_app.trial.leaderboard import alias, leaderboard
from fleet_app.trial.phases import Stage, present_stages

GAME, KEY, TODAY = "gamification", b"key", date(2026, 6, 30)


def driven(name="me", phase=GAME, close=25, km=100.0, days_ago=0):
    """`close` is km of tailgating per 100, or None for a dead lidar. 25 scores 50."""
    tailgating_km = None if close is None else close * km / 100
    clean = dict.fromkeys(("speeding_km", "harsh_accelerations", "harsh_brakings"), 0)
    day = None if days_ago is None else TODAY - timedelta(days_ago)
    return sums(name, phase, km, tailgating_km=tailgating_km, **clean) | {"day": day}


def board(rows, viewer="me", **stages):
    stages = {row["participant"]: Stage(GAME) for row in rows} | stages
    return leaderboard(rows, stages, viewer, KEY)


def rivals(count=3):
    return [driven(f"P{n}", close=n + 1) for n in range(count)]


def test_scores_trend_and_tip_come_from_the_drivers_own_weeks():
    feedback = feedback_of([driven(), driven(close=50, days_ago=14), driven(days_ago=None)])
    assert (feedback.score, feedback.change, feedback.undated_trips) == (87.5, 7, 1)
    assert [week.score for week in feedback.trend] == [81.25, None, 87.5]
    assert feedback.tip.title == "Keeping distance"
    assert "25.0 km too close" in feedback.tip.fact
    assert "from 50 to 71" in feedback.tip.fact


def test_undated_trips_have_scores_but_no_trend():
    feedback = feedback_of([driven(days_ago=None)])
    assert (feedback.score, feedback.trend, feedback.change) == (87.5, [], None)


def test_a_clean_driver_is_not_scolded():
    assert feedback_of([driven(close=0)]).tip.title == "Keep it up"


@pytest.mark.parametrize("still_covered_km", [0, 5])
def test_a_dead_lidar_wins_nothing(still_covered_km):
    days = [driven(phase="baseline", close=50, days_ago=30), driven(close=None)]
    days += [driven(close=0, km=still_covered_km)] * bool(still_covered_km)
    feedback = feedback_of(days)
    assert (feedback.score, feedback.change, feedback.trend[-1].score) == (None, None, None)
    assert [topic.name for topic in feedback.lost] == ["Keeping distance"]
    goals, badges = goals_and_badges(days)
    assert [goal.is_met for goal in goals] == [False, True, True, True]
    unearned = {badge.name for badge in badges if not badge.is_earned}
    assert unearned == {"Space keeper", "Improver", "Full house"}


def test_a_dead_lidar_is_not_ranked_unless_the_fleet_has_none():
    shown = board([driven(close=None), *rivals()])
    assert shown.players == 3
    assert "sensor" in shown.why_unranked
    shown = board([driven(name, close=None) for name in ("me", "a", "b")])
    assert (shown.players, len(shown.topics), shown.why_unranked) == (3, 3, None)


def test_driving_more_wins_nothing():
    start = driven(phase="baseline", close=50, days_ago=30)
    little, much = driven(km=20.0), driven(km=20_000.0)
    assert goals_and_badges([start, little]) == goals_and_badges([start, much])
    assert board([little, *rivals()]) == board([much, *rivals()])


def test_goals_start_from_the_drivers_own_baseline():
    goals, badges = goals_and_badges([driven(phase="baseline", close=50), driven()])
    assert (goals[0].target_per_100km, goals[0].now_per_100km, goals[0].is_met) == (40, 25, True)
    assert [badge.name for badge in badges if not badge.is_earned] == ["Space keeper"]


def test_the_board_has_only_those_in_the_phase_now():
    shown = board([driven(), *rivals(5)], P0=Stage("feedback"), P1=Stage(GAME, has_left=True))
    expected = {alias(KEY, name) for name in ("me", "P2", "P3", "P4")}
    assert {place.alias for place in shown.places} == expected
    assert alias(KEY, "me") != alias(b"another store's", "me")


def test_the_board_has_the_first_ten_and_the_viewer_and_ties_share_a_place():
    shown = board([driven(close=90), *(driven(f"P{n}", close=0) for n in range(15))])
    assert [(p.rank, p.is_viewer) for p in shown.places] == [(1, False)] * 10 + [(16, True)]


def test_the_board_stays_shut_for_two():
    assert board([driven(), *rivals(1)]).places == []


def placed(number=1, ended_utc=None, **dates):
    terms = Terms("car", "v1", "Pacific/Auckland", baseline=date(2026, 1, 1), **dates)
    return Placement(number, "unit", "me", 1, terms, terms, ended_utc, None)


@pytest.mark.parametrize(
    ("placements", "stage"),
    [
        ([], Stage("warnings")),
        ([placed()], Stage("baseline")),
        ([placed(gamification=date(2026, 7, 1))], Stage(GAME)),  # It is July in Auckland.
        ([placed(gamification=date(2026, 7, 2))], Stage("baseline")),
        ([placed(1, "2026-02-01T00:00:00Z", gamification=TODAY)], Stage("baseline", True)),
        ([placed(feedback=TODAY), placed(2, "2026-02-01T00:00:00Z")], Stage("feedback")),
    ],
)
def test_the_phase_is_the_schedules_or_else_the_last_trips(placements, stage):
    phases = ("feedback", "warnings", None)
    totals = [sums("me", phase) | {"last_s": time_s} for time_s, phase in enumerate(phases, 1)]
    now = datetime(2026, 6, 30, 13, tzinfo=UTC)
    assert present_stages(placements, totals, now) == {"me": stage}
