"""Whether a tracked target is a reason for the urgent warning.

Fixed rules cover what must always warn, and a fitted score adds the moving leads that are less
clear-cut. The brake switch and the accelerometer are not inputs: our own braking shows only in
the gap and in our speed, where it lowers a threat.
"""

from math import log, sqrt
from typing import NamedTuple

from edge_app.core.alerts.approach import Approach, Own, approach
from edge_app.core.alerts.tracker import Target
from edge_app.core.samples import IMPOSSIBLE_MPS2, LIDAR_REACH_M
from edge_app.core.settings import ThreatWeights
from edge_app.core.units import SECOND_NS

LAST_CHANCE_TTC_S = 0.8
SETTLED_NS = SECOND_NS

STRAIGHT_DPS, GENTLE_BEND_DPS = 1.7, 3.4
SEEN_S, LONG_SEEN_S, DOUBT_S = 1.4, 2.5, 0.4
UNPROVEN_TTC_S, FLANK_M, CLEAN_M = 1.2, 6.5, 0.12
OBSTACLE_CLOSING_MPS = 4.0

ROLLING_SHARE, LEAD_CLOSING_MPS = 0.35, 5.0
KNOWN_LEAD_CLOSING_MPS, CREEPING_MPS = 6.0, 4.0
BRAKING_CLOSING_MPS, BRAKING_MPS2, BRAKING_TTC_S, OPEN_ROAD_MPS = 4.0, 1.8, 3.1, 15.0

# A new track that fits this badly, or comes and goes, is spray or the flank of a car cutting in.
NEW_S, NEW_MISFIT_M, NEW_WATCHED_SHARE = 1.5, 0.22, 0.7


class Timing(NamedTuple):
    """A rule warns when a reaction, and then braking, would just do."""

    reaction_s: float
    braking_mps2: float
    longest_s: float

    def due_s(self, speed_mps: float) -> float:
        return min(self.reaction_s + speed_mps / (2 * self.braking_mps2), self.longest_s)


AMPLE = Timing(1.5, 6.0, 3.5)
# Any earlier than "normal", and the outside of the next bend is often still straight ahead.
TIMINGS = {"normal": Timing(1.2, 8.0, 2.4), "early": AMPLE}


class Evidence(NamedTuple):
    """The score's inputs, named as in ThreatWeights."""

    inverse_ttc: float
    log_speed: float
    misfit_m: float
    newness_s: float

    def score(self, weights: ThreatWeights) -> float:
        return (
            weights.inverse_ttc * self.inverse_ttc
            + weights.log_speed * self.log_speed
            + weights.misfit_m * self.misfit_m
            + weights.newness_s * self.newness_s
        )


class Threat(NamedTuple):
    ttc_s: float
    evidence: Evidence | None = None  # None: a rule holds, and no score is needed.


def assess(target: Target, t_ns: int, own: Own, timing: Timing) -> Threat | None:
    near = approach(target, t_ns, own)
    if near is None:
        return None
    if target.is_sliding or target.jolt_mps2 > IMPOSSIBLE_MPS2:
        # A lead that has itself hit something looks the same, so it still gets a late warning.
        is_late = max(near.ttc_s, near.cautious_ttc_s) < LAST_CHANCE_TTC_S
        is_sure = own.turning_dps < STRAIGHT_DPS and target.lasted(SETTLED_NS)
        return Threat(near.ttc_s) if is_late and is_sure else None
    late_by_s = timing.due_s(near.speed_mps) - near.cautious_ttc_s
    if late_by_s > 0 and (_is_obstacle(target, near, own, late_by_s) or _is_slower(target, near)):
        return Threat(near.cautious_ttc_s)
    if _is_known_lead_too_near(target, near) or _is_braking_hard(target, near):
        return Threat(near.ttc_s)
    misfit_m = sqrt(target.misfit_m2)
    is_patchy = target.watched_ns < NEW_WATCHED_SHARE * near.age_s * SECOND_NS
    is_doubtful = t_ns > target.seen_ns or (
        near.age_s < NEW_S and (is_patchy or misfit_m > NEW_MISFIT_M)
    )
    if is_doubtful or not target.has_moved:
        return None
    inverse_ttc, newness_s = min(1 / near.ttc_s, 0.8), max(0.0, NEW_S - near.age_s)
    evidence = Evidence(inverse_ttc, log(near.speed_mps), min(misfit_m, 0.5), newness_s)
    return Threat(near.ttc_s, evidence)


def _is_obstacle(target: Target, near: Approach, own: Own, late_by_s: float) -> bool:
    """Standing or slow, and in our lane as far as one beam can tell."""
    if not near.is_steady or near.closing_mps <= OBSTACLE_CLOSING_MPS:
        return False
    is_straight = own.turning_dps < STRAIGHT_DPS
    # The beam can slide along the flank of a car that cuts in, but only for that car's length.
    is_seen_well = target.first_gap_m - target.gap_m > FLANK_M and target.misfit_m2 < CLEAN_M**2
    may_be_ahead = is_straight or (target.came_from_ahead and near.in_path)
    if is_seen_well and may_be_ahead and near.cautious_ttc_s < UNPROVEN_TTC_S:
        return True
    if is_straight and own.yaw_dps is None:  # Only a long look shows that we are not on a bend.
        return target.came_from_ahead or near.age_s >= LONG_SEEN_S
    if is_straight:
        return target.came_from_ahead or near.age_s >= SEEN_S
    is_gentle = own.turning_dps < GENTLE_BEND_DPS and near.in_path
    return (
        is_gentle and (near.age_s >= LONG_SEEN_S or target.came_from_ahead) and late_by_s > DOUBT_S
    )


def _is_rolling(target: Target, near: Approach) -> bool:
    is_moving = target.has_moved and near.lead_mps > ROLLING_SHARE * near.speed_mps
    return is_moving and near.in_path and target.lasted(SETTLED_NS)


def _is_slower(target: Target, near: Approach) -> bool:
    return near.closing_mps > LEAD_CLOSING_MPS and _is_rolling(target, near)


def _is_known_lead_too_near(target: Target, near: Approach) -> bool:
    """What is plainly a vehicle gets all the time that a driver needs, at either sensitivity."""
    is_vehicle = target.has_driven or (near.is_steady and near.lead_mps > CREEPING_MPS)
    # From far off, a rail can pass for a slow vehicle for a second or two.
    entered_near = target.came_from_ahead and target.first_gap_m <= LIDAR_REACH_M
    return (
        near.closing_mps > KNOWN_LEAD_CLOSING_MPS
        and is_vehicle
        and near.is_solid
        and near.in_path
        and (near.age_s >= LONG_SEEN_S or (entered_near and target.lasted(SETTLED_NS)))
        and near.ttc_s < AMPLE.due_s(near.closing_mps)
    )


def _is_braking_hard(target: Target, near: Approach) -> bool:
    return (
        near.closing_mps > BRAKING_CLOSING_MPS
        and near.closing_mps2 > BRAKING_MPS2
        and near.ttc_s < BRAKING_TTC_S
        and near.speed_mps > OPEN_ROAD_MPS
        and near.is_solid
        and _is_rolling(target, near)
    )
