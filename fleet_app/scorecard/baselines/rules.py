"""Each published algorithm's condition for a warning. docs/scorecard.md gives the formulas."""

from collections.abc import Callable
from math import log
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.core.units import GRAVITY_MPS2
from fleet_app.scorecard.baselines.tracker import Frames
from fleet_app.scorecard.scenarios.scene import Series

Flags: TypeAlias = NDArray[np.bool_]

MPH_PER_MPS = 2.23694
# Below these, an estimate is noise about zero.
BRAKING_MPS2 = 0.5
MOVING_MPS = 1.0
TINY = 1e-9


def fixed_ttc(f: Frames) -> Flags:
    return f.gap_m < 2.2 * (f.own_mps - f.lead_mps)


def ttc_with_acceleration(f: Frames) -> Flags:
    """The gap closes within 2.5 s if both accelerations hold, each until its car stops."""
    closing_mps, closing_mps2 = f.own_mps - f.lead_mps, f.own_mps2 - f.lead_mps2
    # If the closing ends sooner than that, the gap is least at that moment.
    ends_s = np.clip(closing_mps / np.maximum(-closing_mps2, TINY), 0, 2.5)
    closed_m = [
        _moved(f.own_mps, f.own_mps2, at_s)[0] - _moved(_lead_mps(f), f.lead_mps2, at_s)[0]
        for at_s in (ends_s, 2.5)
    ]
    return f.gap_m < np.maximum(*closed_m)


def honda(f: Frames) -> Flags:
    closing_mps = f.own_mps - f.lead_mps
    return (closing_mps > 0) & (f.gap_m < 2.2 * closing_mps + 6.2)


def mazda(f: Frames) -> Flags:
    own_mps, lead_mps = f.own_mps, _lead_mps(f)
    stopping_m = (own_mps**2 / 6 - lead_mps**2 / 8) / 2
    closing_mps = own_mps - lead_mps
    return (closing_mps > 0) & (f.gap_m < stopping_m + 0.1 * own_mps + 0.6 * closing_mps + 5)


def nhtsa_1998(f: Frames) -> Flags:
    return _least_gap_m(f, np.zeros_like(f.gap_m), 1.5, 0.75 * GRAVITY_MPS2) < 2.03


def jhu_apl(f: Frames) -> Flags:
    """The imminent stage. Slowing stands for the brake switch, which OBD does not give."""
    reaction_s = np.where(f.own_mps2 < -1.0, 0.5, 1.6)
    least_m = _least_gap_m(f, f.own_mps2, reaction_s, 0.55 * GRAVITY_MPS2)
    # It arms at 11.2 m/s and disarms below 9.2: the last frame outside that band decides.
    arms, disarms = f.own_mps >= 11.2, f.own_mps < 9.2
    deciding = np.maximum.accumulate(np.where(arms | disarms, np.arange(len(arms)), 0))
    return np.asarray(arms[deciding] & (least_m < 2 + 0.1 * f.own_mps))


def camp(f: Frames) -> Flags:
    """The inverse-TTC model, at a probability of 0.75."""
    delay_s, lead_mps, lead_mps2 = 1.38, _lead_mps(f), np.minimum(f.lead_mps2, 0.0)
    own_m, own_then_mps = _moved(f.own_mps, f.own_mps2, delay_s)
    lead_m, lead_then_mps = _moved(lead_mps, lead_mps2, delay_s)
    cases = [lead_mps < MOVING_MPS, lead_mps2 < -BRAKING_MPS2]
    a, b = np.select(cases, [9.073, 6.092], 6.092), np.select(cases, [24.225, 18.816], 12.584)
    divisor = np.maximum(a - 0.0534 * own_then_mps * MPH_PER_MPS - log(1 / 0.75 - 1), TINY)
    braking_m = b * np.maximum(own_then_mps - lead_then_mps, 0.0) / divisor
    return np.asarray(f.gap_m < braking_m + own_m - lead_m)


def _lead_mps(f: Frames) -> Series:
    """The stopping-distance formulas hold only for a lead that is not coming towards us."""
    return np.maximum(f.lead_mps, 0.0)


def _moved(speed_mps: Series, accel_mps2: Series, time_s: Series | float) -> tuple[Series, Series]:
    """The distance covered and the speed reached. A car that stops stays stopped."""
    stops_s = np.where(accel_mps2 < 0, speed_mps / np.maximum(-accel_mps2, TINY), np.inf)
    moving_s = np.minimum(time_s, stops_s)
    then_mps = speed_mps + accel_mps2 * moving_s
    return (speed_mps + then_mps) / 2 * moving_s, then_mps


def _least_gap_m(
    f: Frames, own_mps2: Series, reaction_s: Series | float, braking_mps2: float
) -> Series:
    """If we hold `own_mps2` while reacting and then brake, and the lead holds its braking."""
    lead_mps, lead_mps2 = _lead_mps(f), np.minimum(f.lead_mps2, 0.0)
    _, reacted_mps = _moved(f.own_mps, own_mps2, reaction_s)
    closing_then_mps = reacted_mps - _moved(lead_mps, lead_mps2, reaction_s)[1]
    # The least gap comes as the two speeds meet, while reacting or braking, or as we stop.
    moments_s = (
        np.clip((f.own_mps - lead_mps) / np.maximum(lead_mps2 - own_mps2, TINY), 0, reaction_s),
        reaction_s + np.maximum(closing_then_mps, 0) / np.maximum(braking_mps2 + lead_mps2, TINY),
        reaction_s + reacted_mps / braking_mps2,
    )
    least_m = f.gap_m
    for at_s in moments_s:
        own_m = _moved(f.own_mps, own_mps2, np.minimum(at_s, reaction_s))[0]
        braked_s = np.maximum(at_s - reaction_s, 0.0)
        own_m = own_m + _moved(reacted_mps, np.full_like(at_s, -braking_mps2), braked_s)[0]
        least_m = np.minimum(least_m, f.gap_m + _moved(lead_mps, lead_mps2, at_s)[0] - own_m)
    return least_m


RULES: dict[str, Callable[[Frames], Flags]] = {
    "Fixed TTC 2.2 s": fixed_ttc,
    "TTC 2.5 s with acceleration": ttc_with_acceleration,
    "Honda": honda,
    "Mazda": mazda,
    "NHTSA 1998": nhtsa_1998,
    "JHU-APL": jhu_apl,
    "CAMP": camp,
}
