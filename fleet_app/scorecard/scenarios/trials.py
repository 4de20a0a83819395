"""Every standard trial: a scene, seen through one set of sensors."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from edge_app.core.samples import Sample, Start
from fleet_app.scorecard.scenarios import roadside, threats, traffic
from fleet_app.scorecard.scenarios.scene import Scene, Truth
from fleet_app.scorecard.scenarios.sensors import SENSORS, observe, start_of

SILENT_REPEATS = 3
NO_IMU = "guardrail-no-imu"
_SILENT: dict[str, Callable[[np.random.Generator], Iterator[Scene]]] = {
    "guardrail": roadside.guardrails,
    NO_IMU: roadside.guardrails,
    "parked-cars": roadside.parked_cars,
    "cut-in": traffic.cut_ins,
    "queue": traffic.queues,
    "rain": traffic.rain,
    "speed-bump": roadside.speed_bumps,
}
NHTSA = tuple(f"nhtsa-{test}" for test in threats.NHTSA_TTC_S)
SILENT = tuple(_SILENT)
BRAKED = ("ccrs", "ccrm", "ccrb", "quadris")  # Scored on what a warned driver then hits.
QUICK = (*NHTSA, *SILENT)
FAMILIES = (*QUICK, *BRAKED)


@dataclass(frozen=True)
class Trial:
    """The samples are those of a driver who is never warned, and end at the impact."""

    name: str
    family: str
    sensor: str
    start: Start
    samples: list[Sample]
    truth: Truth
    due_s: float | None  # The latest that a warning may come. None: it must stay silent.
    weight: float = 1.0


def trials(
    seed: int = 0,
    families: Collection[str] = FAMILIES,
    sensors: Collection[str] = tuple(SENSORS),
    profiles: Sequence[threats.LeadProfile] = (),
) -> Iterator[Trial]:
    """A trial is the same whichever others are asked for. `quadris` needs `profiles`."""
    for family in families:
        # Without the IMU the trials are the same ones, so that the two rows compare.
        draw = "guardrail" if family == NO_IMU else family
        for name, scene, weight in _scenes(family, _rng(seed, draw), profiles):
            for sensor in sensors:
                rng = _rng(seed, draw, name, sensor)
                samples = observe(scene, SENSORS[sensor], family != NO_IMU, rng)
                start = start_of(SENSORS[sensor])
                yield Trial(name, family, sensor, start, samples, scene.truth, scene.due_s, weight)


def _rng(seed: int, *names: str) -> np.random.Generator:
    return np.random.default_rng([seed, *(crc32(name.encode()) for name in names)])


def _scenes(
    family: str, rng: np.random.Generator, profiles: Sequence[threats.LeadProfile]
) -> Iterator[tuple[str, Scene, float]]:
    if family in NHTSA:
        for trial in range(1, threats.NHTSA_TRIALS + 1):
            yield f"trial {trial}", threats.nhtsa(family.removeprefix("nhtsa-"), rng), 1.0
    elif family in SILENT:
        for trial in range(1, SILENT_REPEATS + 1):
            for scene in _SILENT[family](rng):
                yield f"{scene.name}, trial {trial}", scene, 1.0
    elif family == "quadris":
        for row, profile in enumerate(profiles, start=1):
            scene = threats.quadris(f"profile {row}", profile, rng)
            yield scene.name, scene, profile.weight
    elif family in BRAKED:
        for cell in (cell for cell in threats.GRID if cell.test.lower() == family):
            for overlap_percent in cell.overlaps_percent:
                scene = threats.euro_ncap(cell, overlap_percent, rng)
                yield scene.name, scene, 1.0
    else:
        raise ValueError(f"no scenario family {family!r}; choose from {', '.join(FAMILIES)}")
