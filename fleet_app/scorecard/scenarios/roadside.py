"""Scenes that must stay silent although the beam meets something that stands still."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edge_app.core.units import KMH_PER_MPS
from fleet_app.scorecard.scenarios.scene import (
    CAR_WIDTH_M,
    STEP_S,
    Path,
    Points,
    Scene,
    Series,
    car_outline,
    cast_m,
    clock,
    drive,
    empty_lane,
    following,
    integral,
    weave_rad,
)

AIM_STD_RAD = np.radians(0.3)
# Radius in m and speed in km/h, for 1.5 to 2.2 m/s2 sideways.
BENDS = ((60, 40), (125, 60), (250, 80), (500, 100))
PARKING_SPACE_M = 6.0
SENSOR_HEIGHT_M = 0.5
OVERHANG_M = 0.9
WHEELBASE_M = 2.7
BODY_RAD_PER_S = 2 * np.pi * 1.3
BODY_DAMPING = 0.3


def guardrails(rng: np.random.Generator) -> Iterator[Scene]:
    for radius_m, speed_kmh in BENDS:
        side = rng.choice((-1, 1))
        own_mps, road, path = _bend(side * radius_m, speed_kmh, rng)
        rail = _beside(road, -side * rng.uniform(2.5, 4.0))[::20]
        beam_m = cast_m(path, rail, rng.normal(0, AIM_STD_RAD))
        yield Scene(f"{radius_m} m radius at {speed_kmh} km/h", empty_lane(own_mps, path, beam_m))


def _bend(radius_m: float, speed_kmh: float, rng: np.random.Generator) -> tuple[Series, Path, Path]:
    """4 s straight, 2 s of entry, 3 s of steady bend and 2 s of exit. The road runs on further."""
    road_s, time_s = clock(16.0), clock(12.0)
    speed_mps = speed_kmh / KMH_PER_MPS
    heading_rad = integral(np.interp(road_s, (4, 6, 9, 11), (0, 1, 1, 0)) * speed_mps / radius_m)
    road = drive(np.full_like(road_s, speed_mps), heading_rad)
    own_mps = np.full_like(time_s, speed_mps)
    return own_mps, road, drive(own_mps, heading_rad[: len(time_s)] + weave_rad(time_s, 0.7, rng))


def _beside(road: Path, left_m: float) -> Points:
    return np.asarray(road.at + 1j * left_m * np.exp(1j * road.heading_rad), dtype=np.complex128)


def parked_cars(rng: np.random.Generator) -> Iterator[Scene]:
    def passing(name: str, own_mps: Series, path: Path, cars: list[Points]) -> Scene:
        aim_rad = rng.normal(0, AIM_STD_RAD)
        beam_m = np.min([cast_m(path, car, aim_rad) for car in cars], axis=0)
        return Scene(name, empty_lane(own_mps, path, beam_m))

    def row(road: Path, speed_mps: float) -> list[Points]:
        """On the right, 0.6 m clear of our side, with a space in four empty."""
        tails = _beside(road, -CAR_WIDTH_M - 0.6)
        spaces = range(0, len(tails), round(PARKING_SPACE_M / speed_mps / STEP_S))
        return [car_outline(tails[i], road.heading_rad[i]) for i in spaces if rng.random() < 0.75]

    time_s = clock(7.0)
    own_mps = np.full_like(time_s, 80 / KMH_PER_MPS)
    pair = [car_outline(140 + side * 0.5j * (4.5 + CAR_WIDTH_M)) for side in (-1, 1)]
    path = drive(own_mps, weave_rad(time_s, 1.0, rng))
    yield passing("between two, 4.5 m apart, at 80 km/h", own_mps, path, pair)

    own_mps, road, _ = _bend(np.inf, 50, rng)
    path = drive(own_mps, weave_rad(clock(12.0), 2.0, rng, hz=0.2))
    yield passing("a row, weaving at 50 km/h", own_mps, path, row(road, own_mps[0]))

    own_mps, road, path = _bend(100, 40, rng)
    yield passing("a row outside a bend at 40 km/h", own_mps, path, row(road, own_mps[0]))

    # We move 2.5 m to the left in 3 s, starting 3.5 s short of a car that blocks the lane.
    own_mps = np.full_like(time_s, 40 / KMH_PER_MPS)
    sideways_mps = 2.5 / 3 * (1 - np.cos(2 * np.pi * np.clip((time_s - 2.5) / 3, 0, 1)))
    path = drive(own_mps, sideways_mps / own_mps + weave_rad(time_s, 0.5, rng))
    car = car_outline(6 * own_mps[0] - 0.3j)
    yield passing("steering round one at 40 km/h", own_mps, path, [car])


def speed_bumps(rng: np.random.Generator) -> Iterator[Scene]:
    """The road is taken to return the beam at any angle, which is the worst case."""
    time_s = clock(7.0)
    for name, speed_kmh, height_m, ramp_m, top_m, lead_m in (
        ("a hump at 20 km/h", 20, 0.1, 1.85, 0.0, None),
        ("a hump at 30 km/h", 30, 0.075, 1.85, 0.0, None),
        ("a table at 35 km/h", 35, 0.075, 1.8, 4.0, None),
        ("a hump at 25 km/h, following", 25, 0.1, 1.85, 0.0, 20.0),
    ):
        own_mps = np.full_like(time_s, speed_kmh / KMH_PER_MPS)
        past_m = own_mps * (time_s - rng.uniform(3.0, 3.5))
        edges_m = np.cumsum((0, ramp_m, top_m, ramp_m))
        front_m, rear_m = (
            _sprung(height_m * np.sin(np.interp(axle_m, edges_m, (0, 1, 1, 0)) * np.pi / 2) ** 2)
            for axle_m in (past_m, past_m - WHEELBASE_M)
        )
        pitch_rad = (front_m - rear_m) / WHEELBASE_M
        above_m = SENSOR_HEIGHT_M + front_m + OVERHANG_M * pitch_rad
        road_m = np.where(pitch_rad < 0, above_m / np.maximum(-pitch_rad, 1e-9), np.inf)
        truth = following(own_mps, own_mps, lead_m or 1.0, weave_rad(time_s, 0.5, rng))
        if lead_m is None:
            nothing_m = np.full_like(time_s, np.inf)
            truth = replace(truth, gap_m=nothing_m, beam_m=nothing_m)
        over_its_roof = above_m + pitch_rad * (lead_m or 0.0) > 1.4
        beam_m = np.minimum(road_m, np.where(over_its_roof, np.inf, truth.beam_m))
        yield Scene(name, replace(truth, beam_m=beam_m, pitch_rad=pitch_rad))


def _sprung(wheel_m: Series) -> Series:
    """The height of the body over an axle, as it follows the wheels through the springs."""
    body_m, rising_mps, heights_m = 0.0, 0.0, []
    for height_m in wheel_m.tolist():
        spring_mps2 = BODY_RAD_PER_S**2 * (height_m - body_m)
        rising_mps += (spring_mps2 - 2 * BODY_DAMPING * BODY_RAD_PER_S * rising_mps) * STEP_S
        body_m += rising_mps * STEP_S
        heights_m.append(body_m)
    return np.array(heights_m)
