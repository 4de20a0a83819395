"""Keeps to the vehicle ahead through ghosts, drop-outs and target changes, and notes its story."""

from edge_app.core.alerts.track import SensorNoise, Track
from edge_app.core.samples import LIDAR_REACH_M, Gap
from edge_app.core.units import MILLISECOND_NS, SECOND_NS

CONFIRM_NS = 300 * MILLISECOND_NS
FOLLOWED_NS = 2 * SECOND_NS  # Such a target is picked up again after twice as long a drop-out.
TAKE_OVER_NS = 200 * MILLISECOND_NS
# Any two puffs of spray lie on a line, so the time between them must not count towards a track.
LIDAR_STEP_NS = 50 * MILLISECOND_NS
SPEED_SETTLED_NS = 600 * MILLISECOND_NS
# A standing object can seem to move at this, plus a share of our speed, which is late and rounded.
STANDING_MPS, STANDING_SHARE = 2.5, 0.15
DRIVING_SHARE = 0.8
# A dark car shows at about this share of a lidar's rated reach.
EDGE_SHARE = 0.6
SUCCESSION_NS = 350 * MILLISECOND_NS
SAME_PLACE_M, SAME_PLACE_MPS, SAME_PLACE_BEHIND_M = 3.0, 10.0, 0.5
IMPOSSIBLE_STEP_MPS = 6.0
RATE_LAG_S = 0.3
JOLT_FADES_S = 1.4


class Target(Track):
    """A track, with what its past says about what it is."""

    has_moved = False
    has_driven = False  # At about our speed, which no rail seems to do.
    # It came into view as a car in our lane does: at the edge of the reach, or from behind a lead.
    came_from_ahead = False
    # It began where the last target was, at a speed that one could not have reached: the beam is
    # sliding along a flank or a rail, or the sensor is blending two vehicles.
    is_sliding = False
    jolt_mps2 = 0.0  # Its largest recent acceleration.
    earlier_rate_mps = 0.0  # From before whatever has just happened to it.
    inherited_rate_mps: float | None = None


class Tracker:
    """One target, and a challenger built from the readings that the target rejects."""

    def __init__(self, first_look_ns: int) -> None:
        self._first_look_ns = first_look_ns
        self._farthest_m = 0.0
        self._noise = SensorNoise()
        self._target: Target | None = None
        self._challenger: Target | None = None
        self._last_confirmed: Target | None = None
        self._coast_ns = 0

    def update(self, gap: Gap, gap_m: float, own_mps: float | None) -> None:
        """A target outlives its last reading for as long as a reading stands."""
        t_ns, target, challenger = gap.t_ns, self._target, self._challenger
        if target and (unseen_ns := t_ns - target.seen_ns) > self._coast_ns:
            is_kept = unseen_ns <= 2 * self._coast_ns and target.lasted(FOLLOWED_NS)
            target = target if is_kept else None
        if challenger and t_ns - challenger.seen_ns > self._coast_ns:
            challenger = None
        self._coast_ns = gap.ttl_ns
        if gap_m > self._farthest_m:
            self._farthest_m = gap_m
        step_ns = LIDAR_STEP_NS if gap.source == "lidar" else gap.ttl_ns // 4
        if target:
            dt = (t_ns - target.seen_ns) / SECOND_NS
            if target.update(t_ns, gap_m, step_ns):
                self._challenger = None
                self._note(target, dt, own_mps)
                return
        if not (challenger and challenger.update(t_ns, gap_m, step_ns)):
            challenger = self._new_target(t_ns, gap_m, gap.reach_m)
        if target and target.lasted(CONFIRM_NS) and not challenger.lasted(TAKE_OVER_NS):
            self._challenger = challenger
        else:
            self._target, self._challenger = challenger, None

    def lead(self, t_ns: int) -> Target | None:
        """The target, once it has lasted long enough to be believed."""
        target = self._target
        if target is self._last_confirmed and target and t_ns - target.seen_ns <= self._coast_ns:
            return target
        return None

    def _new_target(self, t_ns: int, gap_m: float, reach_m: float) -> Target:
        target, before = Target(t_ns, gap_m, self._noise), self._last_confirmed
        # A drive file does not give its reach. Until it shows more, it may be a lidar's.
        reach_m = (
            min(reach_m, LIDAR_REACH_M)
            if self._farthest_m <= LIDAR_REACH_M + SAME_PLACE_M
            else reach_m
        )
        target.came_from_ahead = gap_m >= EDGE_SHARE * reach_m or t_ns == self._first_look_ns
        if before is None or (since_ns := t_ns - before.seen_ns) > 3 * SUCCESSION_NS:
            return target
        since_s, nearer_m = since_ns / SECOND_NS, before.gap_m - gap_m
        if not before.has_moved and abs(nearer_m + before.rate_mps * since_s) < SAME_PLACE_M:
            target.came_from_ahead = before.came_from_ahead  # The same thing, after a drop-out.
        if since_ns <= SUCCESSION_NS:
            if -SAME_PLACE_BEHIND_M <= nearer_m < SAME_PLACE_M + SAME_PLACE_MPS * since_s:
                target.inherited_rate_mps = before.earlier_rate_mps
            elif nearer_m < 0 and before.has_moved:
                target.came_from_ahead = True
        return target

    def _note(self, target: Target, dt: float, own_mps: float | None) -> None:
        if not target.lasted(CONFIRM_NS):
            return
        rate_mps = target.rate_mps
        if target is not self._last_confirmed:
            self._last_confirmed, target.earlier_rate_mps = target, rate_mps
            inherited_mps = target.inherited_rate_mps
            if inherited_mps is not None:
                target.is_sliding = inherited_mps - rate_mps > IMPOSSIBLE_STEP_MPS
        dt = dt if dt > 0 else 0.0
        target.earlier_rate_mps += (rate_mps - target.earlier_rate_mps) * dt / (RATE_LAG_S + dt)
        faded_mps2 = target.jolt_mps2 * JOLT_FADES_S / (JOLT_FADES_S + dt)
        jolt_mps2 = abs(target.accel_mps2)
        target.jolt_mps2 = jolt_mps2 if jolt_mps2 > faded_mps2 else faded_mps2
        if not target.has_driven and own_mps is not None and target.lasted(SPEED_SETTLED_NS):
            lead_mps = own_mps + rate_mps
            target.has_moved |= lead_mps > STANDING_MPS + STANDING_SHARE * own_mps
            target.has_driven = target.has_moved and lead_mps > DRIVING_SHARE * own_mps
