"""When each simulated driver drives, and what goes wrong with their unit."""

from datetime import datetime, time, timedelta
from typing import Literal, NamedTuple, TypeAlias, get_args
from zoneinfo import ZoneInfo

import numpy as np

from edge_app.schedule import PHASES
from fleet_app.simulation.drivers import make_driver
from fleet_app.simulation.enrolment import PHASE_DAYS, first_day
from fleet_app.simulation.town import TIMEZONE
from fleet_app.simulation.trips import Journey

Fault: TypeAlias = Literal[
    "dead lidar", "cannot upload", "not driven", "missing trip", "damaged trip", "private trip"
]
Fate: TypeAlias = Literal["sent", "unsent", "missing", "damaged", "private"]
FAULTS: tuple[Fault, ...] = get_args(Fault)
FAULT_DAYS = 10  # How long the lasting faults have lasted.
USUAL_HOURS = (7.5, 8.0, 12.5, 17.0, 17.5, 20.0)
FATES: dict[Fault | None, Fate] = {
    "missing trip": "missing",
    "damaged trip": "damaged",
    "private trip": "private",
}


class Entry(NamedTuple):
    journey: Journey
    fate: Fate


def fault_of(number: int) -> Fault | None:
    """Every other unit from the second on, so that a small fleet has sound ones too."""
    return dict(zip(range(1, 2 * len(FAULTS), 2), FAULTS, strict=True)).get(number)


def plan_trips(
    number: int, trips: int, effect: float, seed: int, now: datetime, fault: Fault | None
) -> list[Entry]:
    """Spread evenly over the phases. The last is within a day or two of `now`."""
    driver, rng = make_driver(number, seed), np.random.default_rng([seed, number, 0, 1])
    midnight = datetime.combine(first_day(now), time(), ZoneInfo(TIMEZONE))
    days = [
        PHASE_DAYS * (index + 1) - 1 - int((place + rng.random()) * PHASE_DAYS / len(share))
        for index, share in enumerate(np.array_split(range(trips), len(PHASES)))
        for place in reversed(range(len(share)))
    ]
    if trips >= len(PHASES):
        days[-1] = PHASE_DAYS * len(PHASES) - 1
    starts = []
    for day in days:
        is_night = rng.random() < driver.night_share
        hour = rng.uniform(0.2, 4.5) if is_night else rng.choice(USUAL_HOURS) + rng.uniform(-1, 1)
        starts.append((day, midnight + timedelta(day, round(3600 * hour))))
    entries = []
    for index, (day, start) in enumerate(sorted(starts)):
        lasting = fault if now - start < timedelta(FAULT_DAYS) else None
        if lasting == "not driven":
            break
        fate = FATES.get(fault, "sent") if index == trips - 2 else "sent"
        dropped = effect if day >= PHASE_DAYS else 0.0
        journey = Journey(
            driver, (seed, number, index + 1), start, dropped, lasting == "dead lidar"
        )
        entries.append(Entry(journey, "unsent" if lasting == "cannot upload" else fate))
    return entries
