"""Which predictors a random forest leans on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance

from fleet_app.studies.scaling import Floats
from fleet_app.studies.splitting import stratified_split

MOST_EXAMPLES = 40_000  # Beyond this the ranking no longer changes, but the wait does.
REPEATS = 5


def forest_importance(
    train: Floats, labels: NDArray[Any], names: Sequence[str], seed: int, trees: int = 100
) -> dict[str, float]:
    """The fall in balanced accuracy when a predictor is shuffled, largest first. NaN is allowed.

    It is measured on a part of `train` that the forest has not seen: on the rest, a forest finds
    even noise important.
    """
    some = np.random.default_rng(seed).permutation(len(train))[:MOST_EXAMPLES]
    train, labels = train[some], labels[some]
    parts = stratified_split(labels, seed, {"train": 0.75, "test": 0.25})
    forest = RandomForestClassifier(
        trees, min_samples_leaf=5, class_weight="balanced", n_jobs=-1, random_state=seed
    )
    forest.fit(train[parts["train"]], labels[parts["train"]])
    forest.set_params(n_jobs=1)  # Threads would add the trees' votes up in varying order.
    held_out = train[parts["test"]], labels[parts["test"]]
    falls = permutation_importance(
        forest, *held_out, scoring="balanced_accuracy", n_repeats=REPEATS, random_state=seed
    ).importances_mean
    return {
        names[index]: round(float(falls[index]), 5) for index in np.argsort(-falls, kind="stable")
    }
