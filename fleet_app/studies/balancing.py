"""SMOTE, for training data only."""

from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from numpy.typing import NDArray

from fleet_app.studies.scaling import Floats

NEIGHBOURS = 5


def balanced(train: Floats, labels: NDArray[Any], seed: int) -> tuple[Floats, NDArray[Any]]:
    """The examples as given, then made-up ones until each class is as large as the largest.

    An example may have any shape, but no NaN. A class of one has no neighbour, and stays as it is.
    """
    classes, counts = np.unique(labels, return_counts=True)
    grown = (counts > 1) & (counts < counts.max())
    if not grown.any():
        return train, labels
    smote = SMOTE(
        sampling_strategy=dict.fromkeys(classes[grown], counts.max()),
        k_neighbors=int(min(NEIGHBOURS, counts[grown].min() - 1)),
        random_state=seed,
    )
    examples, more_labels = smote.fit_resample(train.reshape(len(train), -1), labels)
    return examples.reshape(-1, *train.shape[1:]).astype(np.float32), more_labels
