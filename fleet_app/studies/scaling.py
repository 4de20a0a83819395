"""Min-max scaling, feature by feature along the last axis."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True)
class MinMax:
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, train: Floats) -> Self:
        """NaN is unknown, and has no say."""
        values = train.reshape(-1, train.shape[-1])
        return cls(np.nan_to_num(np.fmin.reduce(values)), np.nan_to_num(np.fmax.reduce(values)))

    def apply(self, values: Floats) -> Floats:
        """Values outside the training range fall outside 0 to 1, and NaN stays NaN.

        A feature that never varied in training becomes 0: no model has learnt what it means.
        """
        span = self.high - self.low
        per_unit = np.divide(1, span, out=np.zeros_like(span), where=span > 0)
        return np.asarray((values - self.low) * per_unit, np.float32)
