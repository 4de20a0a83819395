"""Tells a measurement from a glitch or a babbling sensor: real quantities do not jump about."""

from dataclasses import dataclass

from edge_app.core.units import SECOND_NS

# Each jump adds one to a score that steady readings wear down.
SUSPECT_SCORE = 2.0
BABBLE_SCORE = 8.0
HIGHEST_SCORE = 12.0
CALM_PER_READING = 0.5
CALM_PER_S = 10.0


@dataclass(frozen=True)
class Limits:
    noise: float  # The step that two readings may differ by with no time between them,
    per_s: float  # and what each second adds to it.
    run: int  # Readings in a row, with no jump, that make a new value believable.


class Continuity:
    __slots__ = ("_limits", "_run", "_score", "babbling", "t_ns", "value")

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._run = limits.run
        self._score = 0.0
        self.value: float | None = None
        self.t_ns = 0
        self.babbling = False

    def restart(self) -> None:
        """What comes next has nothing to follow on from, and must prove itself."""
        self._run = 0

    def accepts(self, t_ns: int, value: float) -> bool:
        limits, before = self._limits, self.value
        elapsed_s = (t_ns - self.t_ns) / SECOND_NS
        self.t_ns, self.value = t_ns, value
        if before is None or abs(value - before) <= limits.noise + limits.per_s * elapsed_s:
            self._run += 1
            if self._score:
                calm = max(CALM_PER_READING, CALM_PER_S * elapsed_s)
                self._score = max(0.0, self._score - calm)
                self.babbling = self.babbling and self._score > 0
        else:
            self._run = 1
            self._score = min(HIGHEST_SCORE, self._score + 1)
            self.babbling = self.babbling or self._score >= BABBLE_SCORE
        # Among many jumps, a short run can be chance.
        extra = 0 if self._score < SUSPECT_SCORE else self._score
        return self._run >= limits.run + extra and not self.babbling
