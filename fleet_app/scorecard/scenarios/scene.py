"""What truly happens in a scenario, and what one beam meets in it. No sensor error is here."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Series: TypeAlias = NDArray[np.float64]
Points: TypeAlias = NDArray[np.complex128]  # x + iy in metres: x is ahead at the start, y left.

STEP_S = 0.01
CAR_WIDTH_M = 1.8
CAR_LENGTH_M = 4.5


@dataclass(frozen=True)
class Truth:
    """A value every STEP_S. Distances are infinite where there is nothing."""

    own_mps: Series
    gap_m: Series  # To the vehicle in our path.
    lead_mps: Series
    beam_m: Series  # To whatever the beam meets, in our path or not.
    yaw_rate_dps: Series
    pitch_rad: Series  # Nose up is positive.

    def index(self, time_s: float) -> int:
        return min(round(time_s / STEP_S), len(self.own_mps) - 1)

    def ttc_s(self) -> Series:
        """Time to collision if we hold our speed and the lead its braking, until it stops."""
        closing_mps = self.own_mps - self.lead_mps
        braking_mps2 = np.maximum(0.0, -slope(self.lead_mps))
        gap_m = np.maximum(self.gap_m, 0.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            root_mps = np.sqrt(closing_mps**2 + 2 * braking_mps2 * gap_m)
            ttc_s = 2 * gap_m / (closing_mps + root_mps)
            stopped_s = (gap_m + self.lead_mps**2 / (2 * braking_mps2)) / self.own_mps
            ttc_s = np.where(braking_mps2 * ttc_s > self.lead_mps, stopped_s, ttc_s)
        return np.where(np.isnan(ttc_s), np.inf, ttc_s)


@dataclass(frozen=True)
class Scene:
    name: str
    truth: Truth
    due_s: float | None = None  # The latest that a warning may come. None: it must stay silent.
    rain: float = 0.0  # 0 is dry and 1 a downpour.


@dataclass(frozen=True)
class Path:
    """Where the sensor is, and which way it points."""

    at: Points
    heading_rad: Series

    @property
    def yaw_rate_dps(self) -> Series:
        return np.degrees(slope(self.heading_rad))


def clock(duration_s: float) -> Series:
    return np.arange(round(duration_s / STEP_S) + 1, dtype=np.float64) * STEP_S


def slope(values: Series) -> Series:
    return np.asarray(np.gradient(values, STEP_S))


def integral(rate: Series) -> Series:
    return np.concatenate(([0.0], np.cumsum(rate[1:] + rate[:-1]) * STEP_S / 2))


def drive(speed_mps: Series, heading_rad: Series, start: complex = 0j) -> Path:
    x_m = integral(speed_mps * np.cos(heading_rad))
    y_m = integral(speed_mps * np.sin(heading_rad))
    return Path(np.asarray(start + x_m + 1j * y_m, dtype=np.complex128), heading_rad)


def weave_rad(time_s: Series, yaw_dps: float, rng: np.random.Generator, hz: float = 0.4) -> Series:
    """The heading of a driver who keeps a lane, with a peak yaw rate of `yaw_dps`."""
    rad_per_s = 2 * np.pi * hz
    phase_rad = rad_per_s * time_s + rng.uniform(0, 2 * np.pi)
    return np.asarray(np.radians(yaw_dps) / rad_per_s * np.sin(phase_rad))


def car_outline(tail: Points | complex, heading_rad: Series | float = 0.0) -> Points:
    """The closed outline of a car, from the middle of its tail. A moving one has a row a step."""
    side = 0.5j * CAR_WIDTH_M
    corners = np.array([side, -side, CAR_LENGTH_M - side, CAR_LENGTH_M + side, side])
    turned = np.exp(1j * np.asarray(heading_rad))[..., None] * corners
    return np.asarray(np.asarray(tail)[..., None] + turned, dtype=np.complex128)


def cast_m(path: Path, outline: Points, aim_rad: float = 0.0) -> Series:
    """How far the beam travels before it crosses a line through the points of `outline`."""
    seen = (outline - path.at[:, None]) * np.exp(-1j * (path.heading_rad + aim_rad))[:, None]
    before, after = seen[:, :-1], seen[:, 1:]
    steps, sides = np.nonzero((before.imag > 0) != (after.imag > 0))
    near, far = before[steps, sides], after[steps, sides]
    ahead_m = near.real + (far.real - near.real) * near.imag / (near.imag - far.imag)
    beam_m = np.full(len(path.at), np.inf)
    np.minimum.at(beam_m, steps[ahead_m > 0], ahead_m[ahead_m > 0])
    return beam_m


def empty_lane(own_mps: Series, path: Path, beam_m: Series) -> Truth:
    zeros = np.zeros_like(own_mps)
    return Truth(own_mps, zeros + np.inf, zeros, beam_m, path.yaw_rate_dps, zeros)


def following(
    own_mps: Series,
    lead_mps: Series,
    start_gap_m: float,
    heading_rad: Series,
    offset_m: float = 0.0,
) -> Truth:
    """A straight road. The gap runs on below zero, so that a braked run can be worked out."""
    path = drive(own_mps, heading_rad)
    lead_m = start_gap_m + integral(lead_mps)
    tail = np.asarray(lead_m + 1j * (offset_m + path.at.imag.mean()), dtype=np.complex128)
    beam_m = cast_m(path, car_outline(tail))
    gap_m = lead_m - integral(own_mps)
    return Truth(own_mps, gap_m, lead_mps, beam_m, path.yaw_rate_dps, np.zeros_like(own_mps))
