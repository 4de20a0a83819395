"""What is learnt from the training part: scaling, clusters and networks. Also its saved form."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from edge_app.errors import SafeGapError
from fleet_app.studies.actions.clusters import Centroid, fit_centroids, nearest, speed_bins
from fleet_app.studies.actions.results import JUDGE_STEP_S
from fleet_app.studies.actions.trajectories import ACTIONS, Trajectory, known_mean
from fleet_app.studies.saved_model import open_model, saving_model
from fleet_app.studies.scaling import Floats, Standard

STUDY = "actions"
WEIGHTS_FILE = "weights.npz"
# An action that varies less, in its own unit, is rounding noise that scaling would blow up.
LEAST_DEVIATION = 0.005


@dataclass(frozen=True)
class Contexts:
    """Scales motion, and sorts trajectories into clusters."""

    mean: list[float]
    deviation: list[float]  # 0 for a column that is not used.
    clustered_on: list[str]
    centroids: list[Centroid]

    @classmethod
    def fit(cls, train: Sequence[Trajectory], seed: int) -> Self:
        scaler = Standard.fit(np.concatenate([each.steps(JUDGE_STEP_S) for each in train]))
        deviation = np.where(scaler.deviation < LEAST_DEVIATION, 0, scaler.deviation)
        means = mean_motion(train)
        is_common = (np.isnan(means).mean(axis=0) <= 0.5) & (deviation > 0)
        if not is_common[1:].any():
            raise SafeGapError(
                "no acceleration or yaw rate is known and varies in the training trajectories; "
                "give driving with at least one of them"
            )
        clustered_on = [name for name, used in zip(ACTIONS, is_common[1:], strict=True) if used]
        scaling = scaler.mean.tolist(), deviation.tolist(), clustered_on
        points = cls(*scaling, []).points(means)
        return cls(*scaling, fit_centroids(points, speed_bins(means[:, 0]), seed))

    @property
    def actions(self) -> list[str]:
        return [name for name, spread in zip(ACTIONS, self.deviation[1:], strict=True) if spread]

    def scaled(self, motion: Floats) -> Floats:
        mean, deviation = np.array([self.mean, self.deviation], np.float32)
        return np.where(deviation > 0, Standard(mean, deviation).apply(motion), np.nan)

    def unscaled(self, actions: Floats) -> Floats:
        mean, deviation = np.array([self.mean, self.deviation], np.float32)[:, 1:]
        return np.where(deviation > 0, actions * deviation + mean, np.nan)

    def points(self, means: Floats) -> Floats:
        """The unit is an action's spread over steps. By the spread of the means, an action in
        which trajectories hardly differ would weigh as much as one that tells them apart.
        """
        return self.scaled(means)[:, [1 + ACTIONS.index(name) for name in self.clustered_on]]

    def place(self, means: Floats) -> list[tuple[str | None, float]]:
        pairs = zip(self.points(means), speed_bins(means[:, 0]), strict=True)
        return [nearest(self.centroids, point, speed_bin) for point, speed_bin in pairs]


@dataclass(frozen=True)
class Model:
    contexts: Contexts
    weights: dict[str, Floats]  # Of the attention LSTMs at 1 s, by cluster.


def mean_motion(trajectories: Sequence[Trajectory]) -> Floats:
    return np.array([known_mean(each.motion) for each in trajectories])


def save_model(model: Model, out: Path) -> None:
    with saving_model(out, STUDY, model.contexts) as folder:
        np.savez(folder / WEIGHTS_FILE, **model.weights)  # type: ignore[arg-type]


def load_model(given: Path) -> Model:
    contexts, folder = open_model(given, STUDY, Contexts)
    try:
        with (folder / WEIGHTS_FILE).open("rb") as file:
            return Model(contexts, dict(np.load(file, allow_pickle=False)))
    except (BadZipFile, EOFError, FileNotFoundError, ValueError):
        raise SafeGapError(f"{folder} has no whole {WEIGHTS_FILE}; run the study again") from None
