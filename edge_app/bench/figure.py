"""What the bench is asked for, and the rows that it answers with."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

FULL_FRAMES = 3000


class Plan(NamedTuple):
    folder: Path
    measures: Collection[str]
    frames: int
    hours: float
    drives: Sequence[Path]
    show: Callable[[str, float], None]  # A stage's name, and the share of it that is done.

    @property
    def scale(self) -> float:
        """Fewer frames shorten the other measures too."""
        return min(1.0, self.frames / FULL_FRAMES)

    @property
    def is_full_size(self) -> bool:
        return self.frames >= FULL_FRAMES


class Figure(Struct):
    measure: str
    name: str
    unit: str
    safegap: float
    floor: float | None = None
    baseline: float | None = None
    target: str | None = None
    met: bool | None = None  # None: no target, or the run cannot tell.
    note: str | None = None

    def at_most(self, limit: float, target: str | None = None, *, judged: bool = True) -> "Figure":
        self.target = target or f"<= {limit:g} {self.unit}"
        self.met = self.safegap <= limit if judged else None
        return self

    def at_least(self, limit: float) -> "Figure":
        self.target, self.met = f">= {limit:,g} {self.unit}", self.safegap >= limit
        return self
