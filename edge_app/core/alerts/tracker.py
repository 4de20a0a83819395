"""Follows the vehicle ahead from distance alone, through ghosts, drop-outs and target changes."""

from math import sqrt

from edge_app.core.units import MILLISECOND_NS, SECOND_NS

GAP_STD_M = 0.25
JERK_DENSITY_M2PS5 = 6.0
FIRST_RATE_STD_MPS = 12.0
FIRST_ACCEL_STD_MPS2 = 1.0
# Most of the error is the beam wandering over the lead's tail, which 100 readings a second do not
# average out any better than 10. Readings closer together than this share one reading's weight.
INDEPENDENT_AFTER_S = 0.1
GATE_STDS = 3.5
CONFIRM_NS = 400 * MILLISECOND_NS
TAKE_OVER_NS = 200 * MILLISECOND_NS
MIN_HITS = 3


class Track:
    """A constant-acceleration Kalman filter on the gap. In scalars: numpy doubles the latency.

    `rate_mps` is negative when closing. The covariance terms are named g (gap), r (rate), a.
    """

    __slots__ = ("_p", "accel_mps2", "born_ns", "gap_m", "hits", "rate_mps", "seen_ns")

    def __init__(self, t_ns: int, gap_m: float) -> None:
        self.born_ns = self.seen_ns = t_ns
        self.hits = 1
        self.gap_m = gap_m
        self.rate_mps = self.accel_mps2 = 0.0
        self._p = (4 * GAP_STD_M**2, 0.0, 0.0, FIRST_RATE_STD_MPS**2, 0.0, FIRST_ACCEL_STD_MPS2**2)

    def lasted(self, duration_ns: int) -> bool:
        return self.hits >= MIN_HITS and self.seen_ns - self.born_ns >= duration_ns

    def update(self, t_ns: int, gap_m: float) -> bool:
        """False, with the track unchanged, if the reading cannot be of the same object."""
        dt = max(t_ns - self.seen_ns, MILLISECOND_NS) / SECOND_NS
        half_dt2 = dt * dt / 2
        gg, gr, ga, rr, ra, aa = self._p
        q = JERK_DENSITY_M2PS5 * dt
        gg_moved = gg + dt * gr + half_dt2 * ga
        gr_moved = gr + dt * rr + half_dt2 * ra
        ga_moved = ga + dt * ra + half_dt2 * aa
        ra_moved = ra + dt * aa
        gg = gg_moved + dt * gr_moved + half_dt2 * ga_moved + q * half_dt2 * half_dt2 / 5
        gr = gr_moved + dt * ga_moved + q * half_dt2 * dt / 4
        ga = ga_moved + q * half_dt2 / 3
        rr += dt * (ra + ra_moved) + q * half_dt2 * 2 / 3
        ra = ra_moved + q * dt / 2
        aa += q

        expected_m = self.gap_m + self.rate_mps * dt + self.accel_mps2 * half_dt2
        miss_m = gap_m - expected_m
        if abs(miss_m) > GATE_STDS * sqrt(gg + GAP_STD_M**2):
            return False
        spread = gg + GAP_STD_M**2 * max(1.0, INDEPENDENT_AFTER_S / dt)
        kg, kr, ka = gg / spread, gr / spread, ga / spread
        self.gap_m = expected_m + kg * miss_m
        self.rate_mps += self.accel_mps2 * dt + kr * miss_m
        self.accel_mps2 += ka * miss_m
        self._p = (
            gg - kg * gg,
            gr - kg * gr,
            ga - kg * ga,
            rr - kr * gr,
            ra - kr * ga,
            aa - ka * ga,
        )
        self.seen_ns = t_ns
        self.hits += 1
        return True


class Tracker:
    """One track, and a challenger built from the readings that the track rejects."""

    def __init__(self) -> None:
        self._track: Track | None = None
        self._challenger: Track | None = None
        self._coast_ns = 0

    def update(self, t_ns: int, gap_m: float, coast_ns: int) -> None:
        """A track outlives its last reading by `coast_ns`."""
        track, challenger = self._track, self._challenger
        if track and t_ns - track.seen_ns > self._coast_ns:
            track = None
        if challenger and t_ns - challenger.seen_ns > self._coast_ns:
            challenger = None
        self._coast_ns = coast_ns
        if track and track.update(t_ns, gap_m):
            self._challenger = None
            return
        if not (challenger and challenger.update(t_ns, gap_m)):
            challenger = Track(t_ns, gap_m)
        if track and track.lasted(CONFIRM_NS) and not challenger.lasted(TAKE_OVER_NS):
            self._challenger = challenger
        else:
            self._track, self._challenger = challenger, None

    def lead(self, t_ns: int) -> Track | None:
        """The track, once it has lasted long enough to be believed."""
        track = self._track
        if track and t_ns - track.seen_ns <= self._coast_ns and track.lasted(CONFIRM_NS):
            return track
        return None
