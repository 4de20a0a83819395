"""Scenes that must stay silent among moving traffic, and in rain."""

from collections.abc import Iterator
from dataclasses import replace
from math import sqrt

import numpy as np

from edge_app.core.units import KMH_PER_MPS
from fleet_app.scorecard.scenarios.scene import (
    STEP_S,
    Scene,
    Series,
    Truth,
    car_outline,
    cast_m,
    clock,
    drive,
    empty_lane,
    following,
    integral,
    weave_rad,
)

LANE_M = 3.5
LANE_CHANGE_S = 3.0
# The intelligent driver model, set for an attentive driver in town.
HEADWAY_S = 1.2
STANDING_GAP_M = 2.5
ACCEL_MPS2 = 1.5
COMFORTABLE_MPS2 = 1.8


def cut_ins(rng: np.random.Generator) -> Iterator[Scene]:
    """The beam meets the car's flank and slides back to its tail, which looks like closing."""
    time_s = clock(8.0)
    for speed_kmh, gap_m, faster_mps, accel_mps2, far_lead_m in (
        (50, 6.0, 2.0, 0.5, None),
        (100, 10.0, 3.0, 0.0, None),
        (80, 12.0, 1.0, 0.5, 38.0),
        (60, 15.0, -1.5, 1.0, 35.0),
    ):
        own_mps = np.full_like(time_s, speed_kmh / KMH_PER_MPS)
        path = drive(own_mps, weave_rad(time_s, 0.5, rng))
        on_the_line_s = rng.uniform(3.0, 3.5)  # The gap and the speeds are those of this moment.
        lead_mps = own_mps + faster_mps + accel_mps2 * np.maximum(0.0, time_s - on_the_line_s)
        gaps_m = integral(lead_mps - own_mps)
        gaps_m += gap_m - np.interp(on_the_line_s, time_s, gaps_m)
        done = np.clip((time_s - on_the_line_s) / LANE_CHANGE_S + 0.5, 0, 1)
        side = rng.choice((-1, 1))
        sideways_mps = -side * LANE_M / LANE_CHANGE_S * (1 - np.cos(2 * np.pi * done))
        other = drive(lead_mps, sideways_mps / lead_mps, gaps_m[0] + 1j * side * LANE_M)
        beam_m = cast_m(path, car_outline(other.at, other.heading_rad))
        before_m = np.inf
        if far_lead_m is not None:
            before_m = far_lead_m
            far = following(own_mps, own_mps, far_lead_m, path.heading_rad)
            beam_m = np.minimum(beam_m, far.beam_m)
        in_lane = time_s >= on_the_line_s
        truth = replace(
            empty_lane(own_mps, path, beam_m),
            gap_m=np.where(in_lane, gaps_m, before_m),
            lead_mps=np.where(in_lane, lead_mps, own_mps),
        )
        yield Scene(f"{gap_m:.0f} m ahead at {speed_kmh} km/h, {faster_mps:+.1f} m/s", truth)


def queues(rng: np.random.Generator) -> Iterator[Scene]:
    time_s = clock(18.0)
    for top_kmh, period_s in ((20, 12.0), (35, 16.0)):
        top_mps = top_kmh / KMH_PER_MPS * rng.uniform(0.9, 1.1)
        wave = np.cos(2 * np.pi * (time_s - 2.0) / period_s)
        lead_mps = top_mps * np.clip(0.5 + 0.6 * wave, 0, 1)
        gap_m = STANDING_GAP_M + HEADWAY_S * lead_mps[0] + 1.0
        truth = _queueing(lead_mps, lead_mps[0], 2 * top_mps, gap_m, rng)
        yield Scene(f"stop and go up to {top_kmh} km/h", truth)
    speed_mps = 50 / KMH_PER_MPS * rng.uniform(0.9, 1.1)
    truth = _queueing(np.zeros_like(time_s), speed_mps, speed_mps, 100.0, rng)
    yield Scene("joining a standing queue from 50 km/h", truth)
    lead_mps = np.clip(speed_mps - 2.0 * (time_s - 4.0), 0, speed_mps)
    truth = _queueing(lead_mps, speed_mps, 1.5 * speed_mps, 22.0, rng)
    yield Scene("following a car to a stop from 50 km/h", truth)


def _queueing(
    lead_mps: Series, own_mps: float, wanted_mps: float, gap_m: float, rng: np.random.Generator
) -> Truth:
    start_gap_m, speeds_mps = gap_m, []
    for ahead_mps in lead_mps.tolist():
        speeds_mps.append(own_mps)
        braking_m = own_mps * (own_mps - ahead_mps) / (2 * sqrt(ACCEL_MPS2 * COMFORTABLE_MPS2))
        wanted_m = STANDING_GAP_M + max(0.0, own_mps * HEADWAY_S + braking_m)
        accel_mps2 = ACCEL_MPS2 * (1 - (own_mps / wanted_mps) ** 4 - (wanted_m / gap_m) ** 2)
        gap_m += (ahead_mps - own_mps) * STEP_S
        own_mps = max(0.0, own_mps + accel_mps2 * STEP_S)
    heading_rad = weave_rad(clock((len(lead_mps) - 1) * STEP_S), 0.3, rng)
    return following(np.array(speeds_mps), lead_mps, start_gap_m, heading_rad)


def rain(rng: np.random.Generator) -> Iterator[Scene]:
    time_s = clock(12.0)
    for name, wetness, speed_kmh in (("light rain", 0.3, 50), ("a downpour", 1.0, 70)):
        own_mps = np.full_like(time_s, speed_kmh / KMH_PER_MPS)
        heading_rad = weave_rad(time_s, 0.5, rng)
        truth = empty_lane(own_mps, drive(own_mps, heading_rad), np.full_like(time_s, np.inf))
        yield Scene(f"{name}, empty road", truth, rain=wetness)
        lead_mps = own_mps + 0.5 * np.sin(time_s / 2 + rng.uniform(0, 2 * np.pi))
        truth = following(own_mps, lead_mps, 1.5 * own_mps[0], heading_rad)
        yield Scene(f"{name}, following", truth, rain=wetness)
