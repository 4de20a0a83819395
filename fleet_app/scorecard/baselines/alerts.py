"""From each algorithm's condition to its alerts, with the same manners for all."""

from collections.abc import Iterable
from math import inf

import numpy as np

from edge_app.core.samples import Sample, Start
from edge_app.core.units import KMH_PER_MPS
from fleet_app.scorecard.baselines.rules import RULES, Flags
from fleet_app.scorecard.baselines.tracker import Frames, track

MIN_KMH = 15.0
HOLD_OFF_S = 5.0


def baseline_alerts_s(start: Start, samples: Iterable[Sample]) -> dict[str, list[float]]:
    frames = track(start.t_ns, samples)
    return {name: alerts_s(frames, rule(frames)) for name, rule in RULES.items()}


def alerts_s(frames: Frames, holds: Flags) -> list[float]:
    holds = holds & (frames.own_mps * KMH_PER_MPS > MIN_KMH)
    persists = holds[1:] & holds[:-1] & (np.diff(frames.number) == 1)
    times_s, last_s = [], -inf
    for time_s in frames.time_s[1:][persists].tolist():
        if time_s - last_s >= HOLD_OFF_S:
            times_s.append(time_s)
            last_s = time_s
    return times_s
