"""How far a trajectory strays from what its cluster's network recommends (section 4.3.1 c)."""

from dataclasses import dataclass

import numpy as np

from edge_app.core.units import KMH_PER_MPS
from fleet_app.studies.actions.accuracy import score
from fleet_app.studies.actions.model import Contexts
from fleet_app.studies.actions.results import JUDGE_STEP_S, Example, Verdict
from fleet_app.studies.actions.trajectories import ACTIONS, Trajectory, known_mean
from fleet_app.studies.scaling import Floats

PATH_POINTS = 16


@dataclass(frozen=True)
class Placed:
    trajectory: Trajectory
    part: str
    cluster: str | None
    centroid_distance: float


def judge(placed: Placed, recommended: Floats, contexts: Contexts) -> Verdict:
    trajectory = placed.trajectory
    scores = score([trajectory.steps(JUDGE_STEP_S)[1:, 1:]], [recommended])
    spread = dict(zip(ACTIONS, contexts.deviation[1:], strict=True))
    errors = [mae / spread[name] for name, mae in scores.mae.items()]
    speed_mps, *means = rounded(known_mean(trajectory.motion))
    return Verdict(
        trajectory=trajectory.name,
        part=placed.part,
        cluster=placed.cluster,
        duration_s=round(float(np.ptp(trajectory.time_s)), 1),
        mean_speed_kmh=round(speed_mps * KMH_PER_MPS, 1),
        means=dict(zip(ACTIONS, means, strict=True)),
        deviation=round(float(np.mean(errors)), 4) if errors else np.nan,
        centroid_distance=round(placed.centroid_distance, 4),
        exact=scores.overall.exact,
        acceptable=scores.overall.acceptable,
    )


def most_deviant_first(verdicts: list[Verdict]) -> list[int]:
    """Those with no deviation come last."""
    return [int(i) for i in np.argsort([-each.deviation for each in verdicts], kind="stable")]


def example(verdict: Verdict, trajectory: Trajectory, recommended: Floats) -> Example:
    actual, advised = (
        dict(zip(ACTIONS, map(rounded, values.T), strict=True))
        for values in (trajectory.steps(JUDGE_STEP_S)[1:, 1:], recommended)
    )
    return Example(verdict, path_of(trajectory), actual, advised)


def path_of(trajectory: Trajectory) -> list[list[float]]:
    places = trajectory.places[~np.isnan(trajectory.places).any(axis=1)]
    rows = np.linspace(0, len(places) - 1, min(len(places), PATH_POINTS)).astype(int)
    return [list(place) for place in places[rows].round(5).tolist()]


def rounded(values: Floats) -> list[float]:
    return [round(value, 4) for value in values.tolist()]
