"""Early stopping, by a network's validation loss."""

from dataclasses import dataclass, field
from math import inf


@dataclass
class EarlyStopping:
    """`patience` is in the unit of `record`'s `at`, such as epochs or steps."""

    patience: float
    least_gain: float = 0
    least_gain_share: float = 0
    losses: list[float] = field(default_factory=list)
    is_out_of_patience: bool = False
    _to_beat: float = inf
    _gained_at: int = 0

    def record(self, at: int, loss: float) -> bool:
        """Whether these are the best weights so far, however small the gain."""
        is_best = not self.losses or loss < min(self.losses)
        self.losses.append(loss)
        if loss < self._to_beat:
            self._gained_at = at
            self._to_beat = loss * (1 - self.least_gain_share) - self.least_gain
        self.is_out_of_patience = at - self._gained_at >= self.patience
        return is_best
