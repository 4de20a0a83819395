"""How a simulated driver moves along a route, ten times a second."""

from typing import NamedTuple

import numpy as np

from edge_app.core.units import KMH_PER_MPS
from fleet_app.simulation.drivers import Driver
from fleet_app.simulation.town import BYPASS, HOTSPOTS, POINTS_PER_ROAD, Route, Values, has_lights

RATE_HZ = 10
TOP_KMH = 115.0  # Faster, and a safe gap would lie beyond the lidar's reach.
TURN_MPS, TURN_RAD = 5.5, 0.8
RED_LIGHT_SHARE, QUEUE_SHARE = 0.4, 0.06
HOTSPOT_HAZARD_SHARE, HAZARD_SHARE = 0.45, 0.006  # Of the passes of a junction.
HAZARD_AHEAD_M, HAZARD_MPS = 15.0, 2.0
PARKED_STEPS = 2 * RATE_HZ


class Motion(NamedTuple):
    along_m: Values
    speed_mps: Values
    hazards: list[int]  # The steps at which the driver begins an emergency stop.


class _Slowing(NamedTuple):
    at_m: float
    to_mps: float
    wait_s: float = 0.0


def drive_route(route: Route, driver: Driver, rng: np.random.Generator) -> Motion:
    slowings, hazards_m = _obstacles(route, rng)
    mood = driver.pace + rng.normal(0, 0.03)
    roads = len(route.junctions) - 1
    paces = np.repeat(mood + rng.normal(0, 0.055, roads + 1), POINTS_PER_ROAD)
    cruise_kmh = np.minimum(route.limit_kmh * paces[: len(route.limit_kmh)], TOP_KMH)
    cruise_mps, points_m = (cruise_kmh / KMH_PER_MPS).tolist(), route.along_m.tolist()
    along, speeds, hazards = [0.0] * PARKED_STEPS, [0.0] * PARKED_STEPS, []
    at_m = speed_mps = emergency_mps2 = 0.0
    point = 0
    for slowing in slowings:
        is_harsh = rng.random(2) < driver.harsh_share
        go_mps2 = rng.uniform(2.4, 3.8) if is_harsh[0] else rng.uniform(0.9, 1.4)
        stop_mps2 = rng.uniform(2.9, 4.0) if is_harsh[1] else rng.uniform(1.1, 1.7)
        while at_m < slowing.at_m:
            while points_m[point + 1] < at_m:
                point += 1
            if hazards_m and at_m >= hazards_m[0]:
                del hazards_m[0]
                hazards.append(len(along))
                emergency_mps2 = rng.uniform(4.5, 7.0)
            if speed_mps <= HAZARD_MPS:
                emergency_mps2 = 0.0
            wanted_mps2 = min(go_mps2, max(-1.3, 0.5 * (cruise_mps[point] - speed_mps)))
            speed_mps += (-emergency_mps2 or wanted_mps2) / RATE_HZ
            can_slow_mps = (slowing.to_mps**2 + 2 * stop_mps2 * (slowing.at_m - at_m)) ** 0.5
            speed_mps = min(speed_mps, can_slow_mps)
            at_m += speed_mps / RATE_HZ
            along.append(at_m)
            speeds.append(speed_mps)
        if steps := round(slowing.wait_s * RATE_HZ):
            speed_mps = 0.0
            along += [at_m] * steps
            speeds += [0.0] * steps
    return Motion(np.array(along), np.array(speeds), hazards)


def _obstacles(route: Route, rng: np.random.Generator) -> tuple[list[_Slowing], list[float]]:
    """What the driver sees coming, and where something happens that they do not."""
    heading_rad = np.unwrap(np.arctan2(np.diff(route.east_m), np.diff(route.north_m)))
    slowings, hazards_m = [], []
    for index, junction in enumerate(route.junctions[1:-1], 1):
        point = index * POINTS_PER_ROAD
        at_m, is_in_town = float(route.along_m[point]), junction[0] != BYPASS
        hazard_share = HOTSPOT_HAZARD_SHARE if junction in HOTSPOTS else HAZARD_SHARE
        stop_share = RED_LIGHT_SHARE if has_lights(junction) else QUEUE_SHARE
        if is_in_town and rng.random() < hazard_share:
            hazards_m.append(at_m - HAZARD_AHEAD_M)
        elif is_in_town and rng.random() < stop_share:
            slowings.append(_Slowing(at_m, 0.0, rng.uniform(2, 14)))
        elif abs(heading_rad[point] - heading_rad[point - 1]) > TURN_RAD:
            slowings.append(_Slowing(at_m, TURN_MPS))
    return [*slowings, _Slowing(float(route.along_m[-1]), 0.0, PARKED_STEPS / RATE_HZ)], hazards_m
