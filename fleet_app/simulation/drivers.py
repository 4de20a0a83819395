"""Simulated drivers' habits."""

from typing import NamedTuple

import numpy as np

from fleet_app.simulation.town import DESTINATIONS, HOMES, Junction, route

COMMUTE_SHARE = 0.5
LEAST_ROADS = 6  # Any nearer, and they walk.


class Driver(NamedTuple):
    home: Junction = HOMES[0]
    work: Junction = DESTINATIONS[-1]
    close_share: float = 0.35  # Of the vehicles that they follow, those followed too closely.
    close_headway_s: float = 0.6
    usual_headway_s: float = 1.7
    pace: float = 1.0  # Their speed over the limit.
    harsh_share: float = 0.1  # Of their starts and stops.
    night_share: float = 0.05
    mileage: float = 1.0  # Against the fleet's usual.


def make_driver(number: int, seed: int) -> Driver:
    """The bad habits go together, loosely."""
    rng = np.random.default_rng([seed, number])
    temper = rng.normal()

    def leaning() -> float:
        return float(0.6 * temper + 0.8 * rng.normal())

    return Driver(
        HOMES[rng.integers(len(HOMES))],
        DESTINATIONS[rng.integers(len(DESTINATIONS))],
        close_share=1 / (1 + np.exp(0.3 - 0.7 * leaning())),
        close_headway_s=float(np.clip(0.58 - 0.06 * leaning(), 0.4, 0.7)),
        usual_headway_s=float(np.clip(1.8 - 0.25 * leaning(), 1.2, 2.6)),
        pace=float(np.clip(1.0 + 0.05 * leaning(), 0.85, 1.15)),
        harsh_share=1 / (1 + np.exp(2.2 - 0.9 * leaning())),
        night_share=rng.beta(0.6, 8),
        mileage=rng.lognormal(0, 0.25),
    )


def choose_ends(driver: Driver, rng: np.random.Generator) -> tuple[Junction, Junction]:
    """To or from home: work, or anywhere else that is worth taking the car for."""
    home, places = driver.home, DESTINATIONS + HOMES[::5]
    other = driver.work if rng.random() < COMMUTE_SHARE else home
    while other == home or len(route(home, other).junctions) <= LEAST_ROADS:
        other = places[rng.integers(len(places))]
    return (home, other) if rng.random() < 0.5 else (other, home)
