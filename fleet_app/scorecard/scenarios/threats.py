"""Scenes that call for a warning: the NHTSA tests, the Euro NCAP grids and real lead profiles."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, fields
from math import isfinite
from pathlib import Path

import numpy as np

from edge_app.core.units import GRAVITY_MPS2, KMH_PER_MPS
from edge_app.errors import SafeGapError
from fleet_app.scorecard.scenarios.driver import last_useful_warning_s
from fleet_app.scorecard.scenarios.scene import (
    CAR_WIDTH_M,
    STEP_S,
    Scene,
    Series,
    clock,
    following,
    integral,
    weave_rad,
)

NHTSA_TTC_S = {"stopped": 2.1, "braking": 2.4, "slower": 2.0}
NHTSA_TRIALS = 7
STEADY_S = 3.0  # Of plain following, before a lead does anything.
GRID_START_TTC_S = 7.0
# At 50% the beam sits on the target's edge. One beam cannot tell -75% from 75%.
COVERED_OVERLAPS_PERCENT = (100, 75)
FOLLOWER_MIN_KMH = 50.0
FOLLOWER_MIN_HEADWAY_S = 1.5
RUN_ON_S = 10.0


def nhtsa(test: str, rng: np.random.Generator) -> Scene:
    """One trial, drawn from within the procedure's tolerances."""
    time_s = clock(12.0)

    def speed_mps(nominal_kmh: float) -> Series:
        return np.full_like(time_s, (nominal_kmh + rng.uniform(-1.6, 1.6)) / KMH_PER_MPS)

    own_mps = speed_mps(72.4)
    if test == "stopped":
        lead_mps, gap_m = np.zeros_like(time_s), 150.0
    elif test == "slower":
        lead_mps, gap_m = speed_mps(32.2), 100.0
    else:
        lead_mps = speed_mps(72.4)
        # The tolerance on the gap holds at the moment the lead brakes.
        gap_m = 30 + rng.uniform(-2.5, 2.5) + STEADY_S * (own_mps[0] - lead_mps[0])
        peak_mps2 = rng.uniform(0.27, 0.33) * GRAVITY_MPS2
        braking_mps2 = peak_mps2 * np.clip((time_s - STEADY_S) / rng.uniform(1.4, 1.6), 0, 1)
        lead_mps = np.maximum(0.0, lead_mps - integral(braking_mps2))
    heading_rad = weave_rad(time_s, rng.uniform(0.2, 1.0), rng)
    truth = following(own_mps, lead_mps, gap_m, heading_rad, rng.uniform(-0.55, 0.55))
    too_late = int((truth.ttc_s() < NHTSA_TTC_S[test]).argmax())
    return Scene(test, truth, (too_late - 1) * STEP_S)


@dataclass(frozen=True)
class Cell:
    """A cell of the 2023 or the 2026 car-to-car rear grid."""

    test: str
    own_kmh: int
    lead_kmh: int
    gap_m: float | None = None
    braking_mps2: float = 0.0

    @property
    def name(self) -> str:
        if self.gap_m is None:
            return f"{self.test} {self.own_kmh} km/h on {self.lead_kmh}"
        return f"{self.test} {self.own_kmh} km/h, {self.gap_m:.0f} m, {self.braking_mps2:.0f} m/s2"

    @property
    def overlaps_percent(self) -> tuple[int, ...]:
        return COVERED_OVERLAPS_PERCENT if self.gap_m is None else (100,)


GRID = (
    *(Cell("CCRs", kmh, 0) for kmh in range(10, 81, 5)),
    *(Cell("CCRm", kmh, 20) for kmh in range(30, 81, 5)),
    *(Cell("CCRm", kmh, kmh - 60) for kmh in range(90, 131, 10)),
    *(Cell("CCRb", 50, 50, gap_m, mps2) for gap_m in (12.0, 40.0) for mps2 in (2.0, 6.0)),
    *(Cell("CCRb", kmh, kmh, kmh / KMH_PER_MPS, 4.0) for kmh in range(30, 81, 10)),
)
OUT_OF_COVERAGE = tuple(f"{cell.name}, 50% overlap" for cell in GRID if cell.gap_m is None)


def euro_ncap(cell: Cell, overlap_percent: int, rng: np.random.Generator) -> Scene:
    time_s = clock(18.0)
    own_mps = np.full_like(time_s, cell.own_kmh / KMH_PER_MPS)
    slowed_mps = cell.braking_mps2 * np.maximum(0.0, time_s - STEADY_S)
    lead_mps = np.maximum(0.0, cell.lead_kmh / KMH_PER_MPS - slowed_mps)
    gap_m = cell.gap_m or GRID_START_TTC_S * (own_mps[0] - lead_mps[0])
    offset_m = CAR_WIDTH_M * (1 - overlap_percent / 100)
    truth = following(own_mps, lead_mps, gap_m, weave_rad(time_s, 0.3, rng), offset_m)
    return Scene(f"{cell.name}, {overlap_percent}% overlap", truth, last_useful_warning_s(truth))


@dataclass(frozen=True)
class LeadProfile:
    """A row of the QUADRIS table, under its own column names, in m/s, m/s2 and s."""

    v_c: float
    a_1: float
    a_2: float
    tau_s: float
    tau_1: float
    tau_2: float
    weight: float


def read_profiles(path: Path) -> list[LeadProfile]:
    return list(_profiles(path))


def _profiles(path: Path) -> Iterator[LeadProfile]:
    names = [field.name for field in fields(LeadProfile)]
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        for line, row in enumerate(csv.DictReader(file), start=2):
            try:
                values = [float(row[name]) for name in names]
                if not all(map(isfinite, values)):
                    raise ValueError
            except (KeyError, TypeError, ValueError):
                raise SafeGapError(
                    f"{path} line {line} needs a number for each of {', '.join(names)}; "
                    "restore the QUADRIS table"
                ) from None
            yield LeadProfile(*values)


def quadris(name: str, profile: LeadProfile, rng: np.random.Generator) -> Scene:
    """The table has no follower. Ours would strike as the profile ends, as the real one did,
    unless that means starting closer than an ordinary headway."""
    knots_s = STEADY_S + np.cumsum([0.0, profile.tau_2, profile.tau_1, profile.tau_s])
    middle_mps = profile.v_c - profile.a_1 * profile.tau_1
    knots_mps = [middle_mps - profile.a_2 * profile.tau_2, middle_mps, profile.v_c, profile.v_c]
    time_s = clock(knots_s[-1] + RUN_ON_S)
    lead_mps = np.maximum(0.0, np.interp(time_s, knots_s, knots_mps))
    own_mps = np.full_like(time_s, max(lead_mps[0], FOLLOWER_MIN_KMH / KMH_PER_MPS))
    closed_m = np.interp([STEADY_S, knots_s[-1]], time_s, integral(own_mps - lead_mps))
    gap_m = max(closed_m[1], closed_m[0] + FOLLOWER_MIN_HEADWAY_S * own_mps[0])
    heading_rad = weave_rad(time_s, 0.5, rng)
    truth = following(own_mps, lead_mps, gap_m, heading_rad, rng.uniform(-0.3, 0.3))
    return Scene(name, truth, last_useful_warning_s(truth))
