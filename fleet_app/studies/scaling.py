"""Min-max and standard scaling, feature by feature along the last axis."""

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
        """Values outside the training range fall outside 0 to 1, and NaN stays NaN."""
        return _scaled(values, self.low, self.high - self.low)


@dataclass(frozen=True)
class Standard:
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, train: Floats) -> Self:
        """NaN is unknown, and has no say."""
        values = np.ma.masked_invalid(train.reshape(-1, train.shape[-1]).astype(np.float64))
        mean, deviation = (np.ma.filled(each, 0) for each in (values.mean(0), values.std(0)))
        return cls(mean.astype(np.float32), deviation.astype(np.float32))

    def apply(self, values: Floats) -> Floats:
        return _scaled(values, self.mean, self.deviation)


def _scaled(values: Floats, origin: Floats, span: Floats) -> Floats:
    """A feature that never varied in training becomes 0: no model has learnt what it means."""
    per_unit = np.divide(1, span, out=np.zeros_like(span), where=span > 0)
    return np.asarray((values - origin) * per_unit, np.float32)
