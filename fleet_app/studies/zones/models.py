"""A network, trees, or trees on a network's last hidden layer, behind one scaler."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from edge_app.core.zones import ZONE_NAMES
from edge_app.errors import SafeGapError
from fleet_app.studies.saved_model import load_estimator, save_estimator
from fleet_app.studies.scaling import Floats, Standard
from fleet_app.studies.splitting import Indices
from fleet_app.studies.zones.results import Plan

if TYPE_CHECKING:
    from fleet_app.studies.zones.networks import Network

ARRAYS_FILE, FOREST_FILE = "network.npz", "forest.skops"


@dataclass(frozen=True)
class Model:
    scaler: Standard
    network: "Network | None"
    trees: Any = None

    def probabilities(self, examples: Floats) -> Floats:
        scaled = self.scaler.apply(examples)
        if self.network:
            if self.trees is None:
                return self.network.probabilities(scaled)
            scaled = self.network.features(scaled)
        shares = np.zeros((len(examples), len(ZONE_NAMES)), np.float32)
        shares[:, self.trees.classes_] = self.trees.predict_proba(scaled)
        return shares

    def predict(self, examples: Floats) -> Indices:
        return np.asarray(self.probabilities(examples).argmax(axis=1), np.intp)


def new_network(kind: str, shape: tuple[int, ...], seed: int) -> "Network":
    """TensorFlow takes seconds to import, so only a process that needs it does."""
    from fleet_app.studies.zones.networks import Network

    return Network(kind, shape, seed)


def fit_trees(kind: str, features: Floats, zones: Indices, plan: Plan, seed: int) -> Any:
    most = min(len(zones), plan.most_tree_examples or len(zones))
    if kind == "RF":
        forest = RandomForestClassifier(
            plan.forest_trees, max_depth=plan.forest_depth, max_samples=most, random_state=seed
        )
        return forest.fit(features, zones)
    some = np.random.default_rng(seed).permutation(len(zones))[:most]
    tree = DecisionTreeClassifier(max_depth=plan.boosted_depth)
    boosted = AdaBoostClassifier(
        tree, n_estimators=plan.boosted_trees, learning_rate=plan.boosting_rate, random_state=seed
    )
    return boosted.fit(features[some], zones[some])


def save_dnn_rf(model: Model, folder: Path) -> None:
    assert model.network
    weights = model.network.model.get_weights()
    np.savez(folder / ARRAYS_FILE, model.scaler.mean, model.scaler.deviation, *weights)
    save_estimator(folder / FOREST_FILE, model.trees)


def load_dnn_rf(folder: Path, predictors: int) -> Model:
    network = new_network("DNN", (predictors,), 0)
    try:
        with np.load(folder / ARRAYS_FILE) as arrays:
            mean, deviation, *weights = arrays.values()
        network.model.set_weights(weights)
    except (BadZipFile, EOFError, ValueError):
        raise SafeGapError(f"{folder / ARRAYS_FILE} is damaged; run the study again") from None
    forest = load_estimator(folder / FOREST_FILE, ["sklearn.tree._tree.Tree"])
    return Model(Standard(mean, deviation), network, forest)
