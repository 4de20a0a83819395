"""One object ahead, followed from distance alone."""

from math import inf, sqrt

from edge_app.core.units import MILLISECOND_NS, SECOND_NS

JERK_DENSITY_M2PS5 = 4.0
FIRST_RATE_STD_MPS = 12.0
FIRST_ACCEL_STD_MPS2 = 1.0
# Most of the error is the beam wandering over the lead's tail, which 100 readings a second do not
# average out any better than 10. Readings closer together than this share one reading's weight.
INDEPENDENT_AFTER_S = 0.09
GATE_STDS, GATE_M = 3.0, 0.5
# A miss beyond this is mostly the beam stepping from bumper to boot lid. It moves the gap, but
# taken as motion it would look like a hard brake.
MOTION_STDS, STEP_SHARE = 1.5, 0.75
RECENT_S = 0.45
MIN_HITS = 3

LEAST_STD_M, FIRST_STD_M, WHOLE_METRE_STD_M = 0.08, 0.2, 0.5
NOISE_RISE, NOISE_FALL = 0.1, 0.05


class SensorNoise:
    """Learnt from how far each reading lies off the line through the two before it."""

    __slots__ = ("_scatter_m2", "_whole_share", "variance_m2")

    def __init__(self) -> None:
        self._scatter_m2 = self.variance_m2 = FIRST_STD_M**2
        self._whole_share = 0.0

    def add(self, gap_m: float, scatter_m2: float) -> None:
        change_m2 = scatter_m2 - self._scatter_m2
        self._scatter_m2 += change_m2 * (NOISE_RISE if change_m2 > 0 else NOISE_FALL)
        # A sensor that gives whole metres looks perfect until its next step.
        self._whole_share += 0.2 * ((gap_m % 1 == 0) - self._whole_share)
        least_m = WHOLE_METRE_STD_M if self._whole_share > 0.5 else LEAST_STD_M
        self.variance_m2 = max(least_m * least_m, self._scatter_m2)


class Track:
    """A constant-acceleration Kalman filter on the gap. In scalars: numpy doubles the latency.

    It runs for each frame, so it also does without min() and max(), which are slow calls.
    `rate_mps` is negative when closing. The covariance terms are named g (gap), r (rate), a.
    """

    def __init__(self, t_ns: int, gap_m: float, noise: SensorNoise) -> None:
        self.born_ns = self.seen_ns = t_ns
        self.hits = 1
        self.watched_ns = 0  # Its age, less the drop-outs.
        self.gap_m = self.first_gap_m = gap_m
        self.rate_mps = self.accel_mps2 = 0.0
        self.misfit_m2 = 0.0  # The recent mean square of readings about the track.
        self.stepped_m = 0.0  # How far the gap has recently been moved without motion.
        self._noise = noise
        self._marks = (t_ns, gap_m, t_ns, gap_m)  # The last two independent readings.
        first_m2 = 4 * noise.variance_m2
        self._p = (first_m2, 0.0, 0.0, FIRST_RATE_STD_MPS**2, 0.0, FIRST_ACCEL_STD_MPS2**2)

    def lasted(self, duration_ns: int) -> bool:
        return self.hits >= MIN_HITS and self.watched_ns >= duration_ns

    def update(self, t_ns: int, gap_m: float, usual_step_ns: int) -> bool:
        """False, with the track unchanged, if the reading cannot be of the same object."""
        step_ns = t_ns - self.seen_ns
        dt = (step_ns if step_ns > MILLISECOND_NS else MILLISECOND_NS) / SECOND_NS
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
        std_m = sqrt(gg + self._noise.variance_m2)
        if abs(miss_m) > GATE_M + GATE_STDS * std_m:
            return False
        if t_ns - self._marks[2] >= INDEPENDENT_AFTER_S * SECOND_NS:
            self._learn_noise(t_ns, gap_m)
        most_m = MOTION_STDS * std_m if self.hits >= MIN_HITS else inf  # The rate is still a guess.
        motion_m = most_m if miss_m > most_m else -most_m if miss_m < -most_m else miss_m
        weight = dt / INDEPENDENT_AFTER_S if dt < INDEPENDENT_AFTER_S else 1.0
        spread = gg + self._noise.variance_m2 / weight
        kg, kr, ka = gg / spread, gr / spread, ga / spread
        step_m = miss_m - motion_m
        self.gap_m = expected_m + kg * motion_m + STEP_SHARE * weight * step_m
        self.rate_mps += self.accel_mps2 * dt + kr * motion_m
        self.accel_mps2 += ka * motion_m
        self._p = (
            gg - kg * gg,
            gr - kg * gr,
            ga - kg * ga,
            rr - kr * gr,
            ra - kr * ga,
            aa - ka * ga,
        )
        fading = dt / (RECENT_S + dt)
        self.misfit_m2 += fading * ((gap_m - self.gap_m) ** 2 - self.misfit_m2)
        self.stepped_m += weight * abs(step_m) - fading * self.stepped_m
        self.watched_ns += step_ns if step_ns < usual_step_ns else usual_step_ns
        self.seen_ns = t_ns
        self.hits += 1
        return True

    def _learn_noise(self, t_ns: int, gap_m: float) -> None:
        older_ns, older_m, last_ns, last_m = self._marks
        self._marks = (last_ns, last_m, t_ns, gap_m)
        # Over longer steps the bend in the line is the traffic's, not the sensor's.
        if last_ns > older_ns and t_ns - older_ns < SECOND_NS:
            ratio = (t_ns - last_ns) / (last_ns - older_ns)
            off_line_m = gap_m - last_m - (last_m - older_m) * ratio
            self._noise.add(gap_m, off_line_m**2 / (1 + (1 + ratio) ** 2 + ratio**2))
