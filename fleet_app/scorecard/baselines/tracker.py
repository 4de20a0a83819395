"""The one gated Kalman tracker that feeds every published algorithm, at their 10 Hz."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edge_app.core.samples import Gap, Sample, Speed
from edge_app.core.units import KMH_PER_MPS, MILLISECOND_NS, SECOND_NS
from fleet_app.scorecard.scenarios.scene import Series

FRAME_NS = 95 * MILLISECOND_NS  # Just short of 100 ms, so that jitter does not skip a frame.
GAP_STD_M = 0.3
JERK_DENSITY_M2PS5 = 4.0
FIRST_RATE_STD_MPS = 10.0
FIRST_ACCEL_STD_MPS2 = 1.0
GATE_STDS = 3.0
CONFIRM_HITS = 5
LOST_AFTER_REJECTS = 2
COAST_S = 0.45
SPEED_STD_MPS = 0.3
OWN_JERK_DENSITY_M2PS5 = 2.0


class Frames(NamedTuple):
    """One value a frame, for the frames with a confirmed target and a known speed."""

    number: Series
    time_s: Series
    gap_m: Series
    own_mps: Series
    own_mps2: Series
    lead_mps: Series
    lead_mps2: Series


class GapFilter:
    """Constant acceleration. The covariance terms are named g (gap), r (rate) and a."""

    def __init__(self, time_s: float, gap_m: float) -> None:
        self.time_s, self.hits, self.rejects = time_s, 1, 0
        self.gap_m, self.rate_mps, self.accel_mps2 = gap_m, 0.0, 0.0
        self._p = (GAP_STD_M**2, 0.0, 0.0, FIRST_RATE_STD_MPS**2, 0.0, FIRST_ACCEL_STD_MPS2**2)

    def predict(self, time_s: float) -> tuple[float, float]:
        dt = time_s - self.time_s
        rate_mps = self.rate_mps + self.accel_mps2 * dt
        return self.gap_m + (self.rate_mps + rate_mps) / 2 * dt, rate_mps

    def update(self, time_s: float, gap_m: float) -> None:
        dt = time_s - self.time_s
        h, q = dt * dt / 2, JERK_DENSITY_M2PS5
        gg, gr, ga, rr, ra, aa = self._p
        gg, gr, ga, rr, ra, aa = (
            gg + 2 * (dt * gr + h * ga + dt * h * ra) + dt * dt * rr + h * h * aa + q * dt**5 / 20,
            gr + dt * (ga + rr) + 3 * h * ra + dt * h * aa + q * dt**4 / 8,
            ga + dt * ra + h * aa + q * dt**3 / 6,
            rr + 2 * dt * ra + dt * dt * aa + q * dt**3 / 3,
            ra + dt * aa + q * h,
            aa + q * dt,
        )
        expected_m, rate_mps = self.predict(time_s)
        miss_m, spread_m2 = gap_m - expected_m, gg + GAP_STD_M**2
        if miss_m * miss_m > GATE_STDS**2 * spread_m2:
            self.rejects += 1
            return
        kg, kr, ka = gg / spread_m2, gr / spread_m2, ga / spread_m2
        self.gap_m, self.rate_mps = expected_m + kg * miss_m, rate_mps + kr * miss_m
        self.accel_mps2 += ka * miss_m
        self._p = (
            gg - kg * gg,
            gr - kg * gr,
            ga - kg * ga,
            rr - kr * gr,
            ra - kr * ga,
            aa - ka * ga,
        )
        self.time_s, self.hits, self.rejects = time_s, self.hits + 1, 0


class SpeedFilter:
    """Our own speed (v) and acceleration (a), from whole km/h."""

    def __init__(self, time_s: float, speed_mps: float) -> None:
        self.time_s, self.speed_mps, self.accel_mps2 = time_s, speed_mps, 0.0
        self._p = (SPEED_STD_MPS**2, 0.0, FIRST_ACCEL_STD_MPS2**2)

    def update(self, time_s: float, speed_mps: float) -> None:
        dt, q = time_s - self.time_s, OWN_JERK_DENSITY_M2PS5
        vv, va, aa = self._p
        vv += 2 * dt * va + dt * dt * aa + q * dt**3 / 3
        va += dt * aa + q * dt * dt / 2
        kv, ka = vv / (vv + SPEED_STD_MPS**2), va / (vv + SPEED_STD_MPS**2)
        expected_mps = self.speed_mps + self.accel_mps2 * dt
        self.speed_mps = expected_mps + kv * (speed_mps - expected_mps)
        self.accel_mps2 += ka * (speed_mps - expected_mps)
        self.time_s, self._p = time_s, (vv - kv * vv, va - kv * va, aa + q * dt - ka * va)


def track(start_ns: int, samples: Iterable[Sample]) -> Frames:
    rows = []
    own: SpeedFilter | None = None
    lead: GapFilter | None = None
    newest: Gap | None = None
    number, frame_due_ns, speed_ends_ns = 0, start_ns, start_ns
    for sample in samples:
        if type(sample) is Speed:
            time_s, speed_mps = (sample.t_ns - start_ns) / SECOND_NS, sample.speed_kmh / KMH_PER_MPS
            if own is None or sample.t_ns > speed_ends_ns:
                own = SpeedFilter(time_s, speed_mps)
            else:
                own.update(time_s, speed_mps)
            speed_ends_ns = sample.t_ns + sample.ttl_ns
        elif type(sample) is Gap:
            if sample.valid and sample.gap_m is not None:
                newest = sample
            if sample.t_ns < frame_due_ns:
                continue
            time_s = (sample.t_ns - start_ns) / SECOND_NS
            number, frame_due_ns = number + 1, sample.t_ns + FRAME_NS
            if lead and time_s - lead.time_s > COAST_S:
                lead = None
            if newest and newest.gap_m is not None:
                lead = _follow(lead, (newest.t_ns - start_ns) / SECOND_NS, newest.gap_m)
                newest = None
            if lead and lead.hits >= CONFIRM_HITS and own and sample.t_ns <= speed_ends_ns:
                gap_m, rate_mps = lead.predict(time_s)
                ours = own.speed_mps, own.accel_mps2
                theirs = own.speed_mps + rate_mps, own.accel_mps2 + lead.accel_mps2
                rows.append((number, time_s, gap_m, *ours, *theirs))
    return Frames(*np.array(rows, dtype=np.float64).reshape(-1, len(Frames._fields)).T)


def _follow(lead: GapFilter | None, time_s: float, gap_m: float) -> GapFilter:
    if lead is not None:
        lead.update(time_s, gap_m)
        # A track that is not yet confirmed has earned no patience.
        if lead.rejects < (LOST_AFTER_REJECTS if lead.hits >= CONFIRM_HITS else 1):
            return lead
    return GapFilter(time_s, gap_m)
