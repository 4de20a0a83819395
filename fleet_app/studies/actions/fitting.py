"""Fits many networks: on every core, if there is enough work to repay starting them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fleet_app.progress import say
from fleet_app.studies.actions.results import Fit, Kind, Plan
from fleet_app.studies.jobs import as_they_finish
from fleet_app.studies.scaling import Floats

STEPS_PER_WORKER = 60_000
MOST_WORKERS = 6  # Each holds its own TensorFlow.


@dataclass(frozen=True)
class Job:
    step_s: float
    network: str
    kind: Kind
    train: list[Floats]
    validation: list[Floats]
    served: dict[int, Floats]  # The trajectories that it recommends for, by their index.

    @property
    def steps(self) -> int:
        return sum(map(len, self.train))


@dataclass(frozen=True)
class Fitted:
    fit: Fit
    weights: Floats
    recommended: list[Floats]  # Scaled, in the order of `served`.


def fit_all(jobs: Sequence[Job], plan: Plan, seed: int) -> list[Fitted]:
    say(f"Fitting {len(jobs)} networks")
    done: dict[int, Fitted] = {}
    largest_first = sorted(range(len(jobs)), key=lambda index: -jobs[index].steps)
    work = {index: partial(_fit, jobs[index], plan, seed) for index in largest_first}
    workers = min(MOST_WORKERS, sum(job.steps for job in jobs) // STEPS_PER_WORKER)
    for index, fitted in as_they_finish(work, workers):
        done[index], job = fitted, jobs[index]
        name = f"{job.kind} LSTM for {job.network} at {job.step_s:g} s"
        say(f"  {len(done)}/{len(jobs)} {name}: {fitted.fit.epochs} epochs")
    return [done[index] for index in range(len(jobs))]


def _fit(job: Job, plan: Plan, seed: int) -> Fitted:
    from fleet_app.studies.actions.networks import network  # Only where the fitting is done.

    weights, losses = network(job.kind).fit(job.train, job.validation, plan, seed)
    best = int(np.argmin(losses))
    fit = Fit(job.network, job.kind, len(job.train), len(losses), best + 1, losses[best])
    return Fitted(fit, weights, network(job.kind).predict(weights, list(job.served.values())))
