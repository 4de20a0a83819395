"""The vehicles ahead, and the planted effect.

All tailgating comes from spells behind one vehicle, and the effect turns that share of the close
spells into safe ones. Either kind stays within the lidar's reach throughout, and neither changes
our own speed. So the coverage is the same, and the expected rate falls by exactly the effect.
"""

import numpy as np

from edge_app.core.samples import LIDAR_REACH_M
from fleet_app.simulation.drivers import Driver
from fleet_app.simulation.motion import RATE_HZ, Motion
from fleet_app.simulation.town import Values

SAFE_HEADWAY_S = 1.1  # The default rule's 0.96 s, with room for the sensors' noise.
FARTHEST_M = LIDAR_REACH_M - 1
STANDING_GAP_M = 1.5
SPELL_S, CLEAR_S = (12, 36), (3, 22)
HAZARD_SPELL_S = (8, 5)  # Before and after the driver brakes.
HAZARD_HEADWAY_S = (1.0, 1.4)
CLOSING_S = 5.0  # To draw up to a close gap, or to drop back from one.


def gaps_ahead_m(
    motion: Motion, is_calm: Values, driver: Driver, effect: float, rng: np.random.Generator
) -> Values:
    """NaN where the road is clear. Nobody follows closely where `is_calm` is 1."""
    count = len(motion.along_m)
    gaps_m = np.full(count, np.nan)
    close_share = driver.close_share * rng.lognormal(0, 0.2)

    def follow(first: int, last: int, headway_s: float, is_close: bool) -> None:
        steps = np.arange(max(0, first), min(count, last))
        is_reformed, phase_rad = rng.random() < effect, rng.uniform(0, 2 * np.pi)
        sway = 1 + 0.1 * np.sin(steps / (2.5 * RATE_HZ) + phase_rad)
        safe_m = STANDING_GAP_M + SAFE_HEADWAY_S * motion.speed_mps[steps]
        gap_m = np.maximum(_newell_gap_m(motion, steps, driver.usual_headway_s * sway), safe_m)
        if is_close and not is_reformed:
            ramp = np.minimum(steps - first, last - steps) / (CLOSING_S * RATE_HZ)
            nearness = (1 - np.cos(np.pi * np.minimum(ramp, 1))) / 2 * (1 - is_calm[steps])
            gap_m = safe_m + nearness * (_newell_gap_m(motion, steps, headway_s * sway) - safe_m)
        gaps_m[steps] = np.minimum(gap_m, FARTHEST_M)

    first = round(rng.uniform(*CLEAR_S) * RATE_HZ)
    while first < count:
        last = first + round(rng.uniform(*SPELL_S) * RATE_HZ)
        headway_s = driver.close_headway_s * rng.lognormal(0, 0.15)
        follow(first, last, headway_s, rng.random() < close_share)
        first = last + round(rng.uniform(*CLEAR_S) * RATE_HZ)
    before, after = (seconds * RATE_HZ for seconds in HAZARD_SPELL_S)
    for step in motion.hazards:
        follow(step - before, step + after, rng.uniform(*HAZARD_HEADWAY_S), True)
    return gaps_m


def _newell_gap_m(motion: Motion, steps: np.typing.NDArray[np.int64], headway_s: Values) -> Values:
    """Newell's model: the vehicle ahead does now what we will do a headway later."""
    later_m = np.interp(steps + headway_s * RATE_HZ, np.arange(len(motion.along_m)), motion.along_m)
    return STANDING_GAP_M + later_m - motion.along_m[steps]
