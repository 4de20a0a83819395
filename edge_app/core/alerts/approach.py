"""How we are nearing a target, and how far its track can be trusted."""

from math import radians

from msgspec import Struct

from edge_app.core.alerts.kinematics import time_to_collision_s
from edge_app.core.alerts.tracker import FOLLOWED_NS, Target
from edge_app.core.units import SECOND_NS

LOOK_AHEAD_S = 6.0
ONCOMING_MPS = 3.0  # Closing this much faster than we drive.
OWN_BRAKING_MPS2 = 1.5  # Clear of the tracker's noise.
HALF_LANE_M = 1.2
# A vehicle's distance changes smoothly. That of a rail, met at a grazing angle, does not.
SOLID_STEPPED_M, STEADY_MPS2 = 0.3, 3.0
SPEED_ERROR_MPS, SPEED_ERROR_SHARE = 1.0, 0.08


class Own(Struct, frozen=True, gc=False):
    speed_mps: float | None
    yaw_dps: float | None
    turning_dps: float  # The largest recent yaw rate.


class Approach(Struct, frozen=True, gc=False):
    closing_mps: float
    closing_mps2: float
    speed_mps: float  # Ours. With no reading, the target is taken to stand.
    lead_mps: float  # 0 within our speed's error.
    age_s: float
    ttc_s: float  # If the closing speed goes on changing as it does.
    cautious_ttc_s: float  # With our braking counted, but not the lead's, which is noisy.
    in_path: bool
    is_solid: bool
    is_steady: bool


def approach(target: Target, t_ns: int, own: Own) -> Approach | None:
    """None if we are not nearing it. A target last seen before `t_ns` is carried forward."""
    unseen_s = (t_ns - target.seen_ns) / SECOND_NS
    closing_mps2 = -target.accel_mps2
    closing_mps = closing_mps2 * unseen_s - target.rate_mps
    gap_m = target.gap_m - closing_mps * unseen_s
    if closing_mps <= 0 or gap_m <= 0:
        return None
    ttc_s = time_to_collision_s(gap_m, closing_mps, closing_mps2, own.speed_mps)
    steady_ttc_s = gap_m / closing_mps
    speed_mps = own.speed_mps or closing_mps
    lead_mps = speed_mps - closing_mps
    if (ttc_s > LOOK_AHEAD_S and steady_ttc_s > LOOK_AHEAD_S) or lead_mps < -ONCOMING_MPS:
        return None
    if abs(lead_mps) < SPEED_ERROR_MPS + SPEED_ERROR_SHARE * speed_mps:
        lead_mps = 0.0
        # For what has long been seen to stand, our speed is better than the tracker's rate.
        if not target.has_moved and target.lasted(FOLLOWED_NS):
            steady_ttc_s = gap_m / speed_mps
    # How far beside our curved path the straight beam is, at the target.
    off_path_m = radians(abs(own.yaw_dps or 0.0)) / speed_mps * gap_m * gap_m / 2
    is_solid = target.stepped_m < SOLID_STEPPED_M
    return Approach(
        closing_mps,
        closing_mps2,
        speed_mps,
        lead_mps,
        (target.seen_ns - target.born_ns) / SECOND_NS,
        ttc_s,
        max(ttc_s, steady_ttc_s) if closing_mps2 < -OWN_BRAKING_MPS2 else steady_ttc_s,
        off_path_m < HALF_LANE_M,
        is_solid,
        is_solid and target.jolt_mps2 < STEADY_MPS2 and lead_mps >= 0,
    )
