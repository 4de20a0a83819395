"""One job: a model and its stand-alone network, fitted on a training part and then scored."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from edge_app.core.zones import ZONE_NAMES
from fleet_app.studies.balancing import balanced
from fleet_app.studies.metrics import judge
from fleet_app.studies.scaling import Floats, Standard
from fleet_app.studies.splitting import Indices, Parts
from fleet_app.studies.zones.explanations import explain
from fleet_app.studies.zones.models import Model, fit_trees, new_network, save_dnn_rf
from fleet_app.studies.zones.results import HYBRIDS, Explanation, Fit, Learning, Plan

# Each model's network and trees. The slowest come first, so that both cores finish together.
STAGES = {
    "DNN-RF": ("DNN", "RF"),
    "CNN-LSTM": ("CNN-LSTM", None),
    "RNN-AdaBoost": ("RNN", "AdaBoost"),
    "LSTM": ("LSTM", None),
    "RF": (None, "RF"),
    "CNN": ("CNN", None),
    "AdaBoost": (None, "AdaBoost"),
}


@dataclass(frozen=True)
class Task:
    """The indices are of `examples` and `zones`."""

    examples: Floats
    zones: Indices
    predictors: list[str]
    parts: Parts
    phase_tests: dict[str, Indices]
    evaluation_only: Indices
    plan: Plan
    seed: int
    is_explained: bool = False

    def part(self, members: Indices) -> tuple[Floats, Indices]:
        return self.examples[members], self.zones[members]


def fit_models(name: str, task: Task) -> tuple[dict[str, Model], Learning | None]:
    """A hybrid with trees also gives its network alone. Nothing here sees the test part."""
    network_kind, trees_kind = STAGES[name]
    examples, zones = task.part(task.parts["train"])
    scaler = Standard.fit(examples)
    features, zones = balanced(scaler.apply(examples), zones, task.seed)
    models, network, learning = {}, None, None
    if network_kind:
        network = new_network(network_kind, examples.shape[1:], task.seed)
        checks, check_zones = task.part(task.parts["validation"])
        learning = network.fit((features, zones), (scaler.apply(checks), check_zones), task.plan)
        models[network_kind] = Model(scaler, network)
    if trees_kind:
        features = network.features(features) if network else features
        trees = fit_trees(trees_kind, features, zones, task.plan, task.seed)
        models[name] = Model(scaler, network, trees)
    return models, learning


def run_job(name: str, task: Task, save_in: Path | None = None) -> dict[str, Fit]:
    with threadpool_limits(1):  # The other cores have jobs of their own.
        models, learning = fit_models(name, task)
        if save_in:
            save_dnn_rf(models[name], save_in)
        scored = np.unique(
            np.concatenate([task.parts["test"], task.evaluation_only, *task.phase_tests.values()])
        )
        fits = {}
        for each, model in models.items():
            predicted = np.zeros_like(task.zones)
            predicted[scored] = model.predict(task.examples[scored])
            lime = None
            if task.is_explained and each in HYBRIDS:
                train, test = task.examples[task.parts["train"]], task.part(task.parts["test"])
                lime = explain(model, train, test, task.predictors, task.plan, task.seed)
            fits[each] = _fit(task, predicted, learning, lime)
    return fits


def majority_fit(task: Task) -> Fit:
    commonest = np.bincount(task.zones[task.parts["train"]]).argmax()
    return _fit(task, np.full_like(task.zones, commonest), None, None)


def _fit(
    task: Task, predicted: Indices, learning: Learning | None, lime: Explanation | None
) -> Fit:
    test, apart, *phases = (
        judge(task.zones[members], predicted[members], len(ZONE_NAMES))
        for members in (task.parts["test"], task.evaluation_only, *task.phase_tests.values())
    )
    by_phase = dict(zip(task.phase_tests, phases, strict=True))
    return Fit(test, by_phase, apart if len(task.evaluation_only) else None, learning, lime)
