"""One step length: which networks to fit for it, and how they score on the test part."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fleet_app.studies.actions.accuracy import no_change, score
from fleet_app.studies.actions.fitting import Fitted, Job
from fleet_app.studies.actions.model import Contexts
from fleet_app.studies.actions.results import (
    JUDGE,
    JUDGE_STEP_S,
    KINDS,
    NO_CHANGE,
    POOLED,
    USUAL,
    Scores,
    Trial,
)
from fleet_app.studies.actions.trajectories import known_mean
from fleet_app.studies.actions.verdicts import Placed
from fleet_app.studies.scaling import Floats
from fleet_app.studies.splitting import SHARES

FEWEST_TO_TRAIN = 8
MOST_POOLED = 200


class StepTrial:
    def __init__(self, step_s: float, placed: Sequence[Placed], contexts: Contexts) -> None:
        self.step_s, self._placed, self._contexts = step_s, placed, contexts
        # A step shorter than the readings' interval would need made-up ones, and a value that is
        # interpolated gives away the next.
        self._motion = {
            index: each.trajectory.steps(step_s)
            for index, each in enumerate(placed)
            if step_s >= JUDGE_STEP_S or each.trajectory.interval_s < 1.5 * step_s
        }
        self._parts = {
            part: [index for index in self._motion if placed[index].part == part] for part in SHARES
        }
        self._fitted: list[Fitted] = []
        self.recommended: defaultdict[str, dict[int, Floats]] = defaultdict(dict)

    def jobs(self, seed: int) -> Iterator[Job]:
        if not all(self._parts.values()):
            return
        scaled = {index: self._contexts.scaled(steps) for index, steps in self._motion.items()}
        for name, train, validation, members in self._networks(seed):
            for kind in KINDS:
                is_judge = (kind, self.step_s) == (JUDGE, JUDGE_STEP_S)
                served = {
                    i: scaled[i] for i in members if is_judge or self._placed[i].part == "test"
                }
                # A saved model needs the pooled judge, whatever this data needs.
                if served or is_judge:
                    parts = ([scaled[index] for index in part] for part in (train, validation))
                    yield Job(self.step_s, name, kind, next(parts), next(parts), served)

    def add(self, job: Job, fitted: Fitted) -> None:
        self._fitted.append(fitted)
        usual = self._contexts.unscaled(known_mean(np.concatenate(job.train))[1:])
        for index, scaled in zip(job.served, fitted.recommended, strict=True):
            self.recommended[job.kind][index] = self._contexts.unscaled(scaled)
            self.recommended[NO_CHANGE][index] = no_change(self._motion[index][:, 1:])
            self.recommended[USUAL][index] = np.broadcast_to(usual, scaled.shape)

    def result(self) -> Trial:
        if not self._fitted:
            reason = f"too few trajectories have a reading every {self.step_s:g} s"
            return Trial(self.step_s, f"{reason} (stores and drives have a row a second)")
        return Trial(
            self.step_s,
            models=self._scores(self._parts["test"]),
            by_cluster=self._scores_by(lambda each: each.cluster),
            by_month=self._scores_by(lambda each: each.trajectory.month),
            fits=[fitted.fit for fitted in self._fitted],
        )

    def _networks(self, seed: int) -> Iterator[tuple[str, list[int], list[int], list[int]]]:
        """Each one's name, and the trajectories that it trains on, stops on and serves."""
        unserved = set(self._motion)
        fitting = self._parts["train"], self._parts["validation"]
        for centroid in self._contexts.centroids:
            members = {i for i in self._motion if self._placed[i].cluster == centroid.name}
            train, validation = (sorted(members.intersection(part)) for part in fitting)
            if len(train) >= FEWEST_TO_TRAIN and validation and self._has_every_action(train):
                unserved -= members
                yield centroid.name, train, validation, sorted(members)
        rng = np.random.default_rng(seed)
        train, validation = (sorted(self._sample(part, rng)) for part in fitting)
        yield POOLED, train, validation, sorted(unserved)

    def _sample(self, part: list[int], rng: np.random.Generator) -> list[int]:
        """With a trajectory for each action, however few have it."""
        order = [int(index) for index in rng.permutation(part)]
        has_action = np.array([~np.isnan(self._motion[index]).all(axis=0) for index in order])
        return list({*order[:MOST_POOLED], *(order[row] for row in has_action.argmax(axis=0))})

    def _has_every_action(self, train: list[int]) -> bool:
        means = known_mean(np.concatenate([self._motion[index] for index in train]))
        return int((~np.isnan(self._contexts.scaled(means)[1:])).sum()) == len(
            self._contexts.actions
        )

    def _scores_by(self, key: Callable[[Placed], str | None]) -> dict[str, dict[str, Scores]]:
        groups = defaultdict(list)
        for index in self._parts["test"]:
            if name := key(self._placed[index]):
                groups[name].append(index)
        return {name: self._scores(members) for name, members in sorted(groups.items())}

    def _scores(self, members: list[int]) -> dict[str, Scores]:
        """Every model is scored on the same actions: those for which both baselines answer."""
        baselines = self.recommended[NO_CHANGE], self.recommended[USUAL]
        actual = [
            np.where(np.isnan(baselines[0][i] + baselines[1][i]), np.nan, self._motion[i][1:, 1:])
            for i in members
        ]
        return {
            name: score(actual, [self.recommended[name][index] for index in members])
            for name in (*KINDS, NO_CHANGE, USUAL)
        }
