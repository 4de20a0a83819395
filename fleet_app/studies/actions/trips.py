"""Trajectories from the fleet's rows, which are a second apart and hold no yaw rate."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa

from edge_app.core.geometry import offset_m
from edge_app.core.units import KMH_PER_MPS
from fleet_app.studies.actions.trajectories import MOVING_MPS, SHORTEST_S, Doubles, Trajectory, cut

# Over a shorter move, the error of a fix swamps the direction.
SHORTEST_MOVE_M = 2
MOST_GRIP_MPS2 = 10


def from_trips(tables: Mapping[str, pa.Table], dropped: Counter[str]) -> list[Trajectory]:
    rows, trips = tables["rows"], tables["trips"].select(["trip", "participant", "start_utc"])
    starts = {(each["trip"], each["participant"]): each["start_utc"] for each in trips.to_pylist()}
    time_s, speed_kmh, accel_mps2, latitude, longitude = (
        rows[name].to_numpy().astype(np.float64)
        for name in ("time_s", "speed_kmh", "accel_mps2", "latitude", "longitude")
    )
    speed_mps, places = speed_kmh / KMH_PER_MPS, np.column_stack((latitude, longitude))
    trip_codes = rows["trip"].combine_chunks().dictionary_encode().indices.to_numpy()
    breaks = np.flatnonzero((np.diff(trip_codes) != 0) | (np.diff(time_s) <= 0)) + 1
    trajectories: list[Trajectory] = []
    for own in filter(len, np.split(np.arange(len(rows)), breaks)):
        trip, driver = (rows[name][int(own[0])].as_py() for name in ("trip", "participant"))
        start = starts[trip, driver]
        turn_rps = _turn_rate_rps(places[own], speed_mps[own])
        motion = np.column_stack(
            (speed_mps[own], accel_mps2[own], speed_mps[own] * turn_rps, np.degrees(turn_rps))
        ).astype(np.float32)
        month = f"{start:%Y-%m}" if start else None
        track = Trajectory(trip, driver, trip, month, time_s[own], motion, places[own])
        has_speed = np.flatnonzero(~np.isnan(speed_mps[own]))
        dropped["with no speed"] += len(own) - len(has_speed)
        trajectories += cut(track.part(has_speed), SHORTEST_S, dropped)
    return trajectories


def _turn_rate_rps(places: Doubles, speed_mps: Doubles) -> Doubles:
    """From the last two moves, so that no row knows the future. A right turn is positive.

    `steering_rate_dps` cannot serve: a row does not say if it is the wheel's rate or the car's.
    """
    moves = [(np.nan, np.nan), *(offset_m(*pair) for pair in pairwise(places.tolist()))]
    east_m, north_m = np.array(moves).T
    move_m = np.hypot(east_m, north_m)
    is_sound = (move_m >= SHORTEST_MOVE_M) & (np.abs(move_m - speed_mps) < 2 + speed_mps / 2)
    heading = np.where(is_sound, np.arctan2(east_m, north_m), np.nan)
    rate = (np.diff(heading, prepend=np.nan) + np.pi) % (2 * np.pi) - np.pi
    rate[np.abs(rate * speed_mps) > MOST_GRIP_MPS2] = np.nan
    is_measurable = (speed_mps >= SHORTEST_MOVE_M) & ~np.isnan(move_m)
    if 2 * (~np.isnan(rate[is_measurable])).sum() < is_measurable.sum():
        # Fixes are held for seconds. Keeping the stops alone would say that the car never turns.
        return np.full_like(rate, np.nan)
    return np.where((speed_mps < MOVING_MPS) & ~np.isnan(move_m), 0, rate)
