"""The five classifiers, each fitted to filled, scaled and balanced training trips."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from xgboost import XGBClassifier

from fleet_app.studies.balancing import balanced
from fleet_app.studies.harsh_events.paper import SETTINGS
from fleet_app.studies.harsh_events.results import Candidate
from fleet_app.studies.harsh_events.trips import Values
from fleet_app.studies.metrics import Labels
from fleet_app.studies.scaling import Floats, Standard
from fleet_app.studies.splitting import Indices

MOST_PER_TREE = 50_000  # The forest's time and size grow with it.
MOST_EPOCHS = 200
MOST_EXAMPLES_SHOWN = 15_000_000  # To the MLP, over all of its epochs.
QUICK_TREES, QUICK_EPOCHS = 20, 30
_BOOSTING: dict[str, list[Any]] = {
    "n_estimators": [100, 200],
    "max_depth": [3, 6],
    "learning_rate": [0.03, 0.1],
}
GRIDS: dict[str, dict[str, list[Any]]] = {
    "RF": {"n_estimators": [50, 150], "criterion": ["gini", "entropy"], "max_depth": [10, 20]},
    "GB": _BOOSTING,
    "XGBoost": _BOOSTING,
    "MLP": {
        "activation": ["tanh", "relu"],
        "alpha": [0.0001, 0.05],
        "hidden_layer_sizes": [(10, 30, 10), (20,)],
    },
    "kNN": {"n_neighbors": [3, 5, 7, 15, 31]},
}


@dataclass(frozen=True)
class Preparation:
    medians: Floats  # Stand in for unknown values, which SMOTE, the MLP and kNN cannot take.
    scale: Standard

    @classmethod
    def fit(cls, train: Floats) -> Self:
        # A fold of the grid search may know nothing of a predictor, which scaling then silences.
        medians = np.nanmedian(np.where(np.isnan(train).all(axis=0), 0, train), axis=0)
        return cls(medians.astype(np.float32), Standard.fit(train))

    def apply(self, values: Floats) -> Floats:
        return self.scale.apply(np.where(np.isnan(values), self.medians, values))


@dataclass(frozen=True)
class Classifier:
    preparation: Preparation
    estimator: Any

    def probabilities(self, values: Floats) -> Values:
        """Of a dangerous trip, were both classes equally common."""
        return np.asarray(self.estimator.predict_proba(self.preparation.apply(values))[:, 1], float)


def paper_settings(model: str, quick: bool) -> dict[str, Any]:
    settings = dict(SETTINGS[model])
    if quick and "n_estimators" in settings:
        settings["n_estimators"] = QUICK_TREES
    if quick and model == "MLP":
        settings["max_iter"] = QUICK_EPOCHS
    return settings


def fit(
    model: str, settings: dict[str, Any], train: Floats, labels: Labels, seed: int
) -> tuple[Classifier, dict[str, Any]]:
    """Also gives the settings, with the limits that the number of trips put on them."""
    preparation = Preparation.fit(train)
    examples, classes = balanced(preparation.apply(train), labels.astype(np.intp), seed)
    settings = _within_limits(model, len(examples), settings)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator = _estimator(model, settings, seed).fit(examples, classes)
    epochs = {"epochs_run": estimator.n_iter_} if model == "MLP" else {}
    return Classifier(preparation, estimator), settings | epochs


def search_grid(
    model: str,
    train: Floats,
    labels: Labels,
    folds: list[tuple[Indices, Indices]],
    quick: bool,
    seed: int,
) -> list[Candidate]:
    """Best first. Each fold is scaled and balanced anew, so no made-up trip is ever scored."""
    grid = {k: v for k, v in GRIDS[model].items() if not (quick and k == "n_estimators")}
    candidates = []
    for point in ParameterGrid(grid):
        settings, aucs = paper_settings(model, quick) | point, []
        for inside, held in folds:
            classifier, _ = fit(model, settings, train[inside], labels[inside], seed)
            aucs.append(roc_auc_score(labels[held], classifier.probabilities(train[held])))
        candidates.append(Candidate(settings, float(np.mean(aucs))))
    return sorted(candidates, key=lambda candidate: -candidate.auc)


def _within_limits(model: str, examples: int, settings: dict[str, Any]) -> dict[str, Any]:
    if model == "RF" and examples > MOST_PER_TREE:
        return settings | {"max_samples": MOST_PER_TREE}
    if model == "MLP":
        affordable = max(1, MOST_EXAMPLES_SHOWN // examples)
        return settings | {"max_iter": min(settings.get("max_iter", MOST_EPOCHS), affordable)}
    if model == "kNN":
        return {"n_neighbors": min(settings["n_neighbors"], examples)}
    return settings


def _estimator(model: str, settings: dict[str, Any], seed: int) -> Any:
    if model == "RF":
        return RandomForestClassifier(**settings, random_state=seed)
    if model == "GB":
        return HistGradientBoostingClassifier(
            max_iter=settings["n_estimators"],
            max_depth=settings["max_depth"],
            learning_rate=settings["learning_rate"],
            max_leaf_nodes=None,
            min_samples_leaf=1,
            early_stopping=False,  # It would validate on SMOTE's made-up trips.
            random_state=seed,
        )
    if model == "XGBoost":
        return XGBClassifier(**settings, tree_method="hist", n_jobs=1, random_state=seed)
    if model == "MLP":
        return MLPClassifier(**settings, random_state=seed)
    return KNeighborsClassifier(**settings)
