"""A driver who holds speed until warned, and then brakes to a stop."""

from bisect import bisect_left

import numpy as np

from edge_app.core.units import KMH_PER_MPS
from fleet_app.scorecard.scenarios.scene import STEP_S, Truth, integral

REACTION_S = 1.2
BRAKING_MPS2 = 6.0
BUILD_UP_S = 0.2


def impact_kmh(truth: Truth, warned_s: float | None) -> float:
    """The closing speed at the impact, or 0 if there is none."""
    own_mps = truth.own_mps
    if warned_s is not None:
        braked_s = np.arange(len(own_mps)) * STEP_S - warned_s - REACTION_S
        braking_mps2 = BRAKING_MPS2 * np.clip(braked_s / BUILD_UP_S, 0, 1)
        own_mps = np.maximum(0.0, own_mps - integral(braking_mps2))
    crashed = truth.gap_m + integral(truth.own_mps - own_mps) <= 0
    if not crashed.any():
        return 0.0
    step = crashed.argmax()
    closing_mps = own_mps - truth.lead_mps
    return float(max(closing_mps[step], closing_mps[step - 1])) * KMH_PER_MPS


def last_useful_warning_s(truth: Truth) -> float:
    """The latest warning that avoids the impact. It is the end if none is needed."""
    steps = range(len(truth.own_mps))
    too_late = bisect_left(steps, True, key=lambda step: impact_kmh(truth, step * STEP_S) > 0)
    return max(0, too_late - 1) * STEP_S
