"""What deserves the driver's attention. The arbiter decides what of it is heard."""

from collections import deque
from dataclasses import dataclass
from math import inf

from edge_app.core.outputs import AlertKind, Row, Segment
from edge_app.core.settings import Warnings
from edge_app.core.units import SECOND_NS, to_ns

MANOEUVRE_WINDOW_S = 60
MANOEUVRE_LIGHT_S = 3
SUSTAINED_S = 60
SPEEDING_MARGIN_KMH = 3.0  # Hovering about the threshold is one episode, not many.
# An alert that is held back may sound later, and should then give the figures of that moment.
REASON_LASTS_NS = SECOND_NS


@dataclass(slots=True, eq=False)
class Concern:
    """One episode: the same object for as long as it lasts."""

    kind: AlertKind
    reason: str
    silent_because: str | None = None
    imminent: bool = False
    lit: bool = True
    stage: int = 0  # 1 or 2, for an alert that has two. Each stage is a concern of its own.


class Episode:
    """A condition counts once it has held for `onset_ns`, until it has gone for `release_ns`."""

    __slots__ = ("_held_ns", "_onset_ns", "_release_ns", "_since_ns", "concern")

    def __init__(self, onset_ns: int, release_ns: int) -> None:
        self._onset_ns = onset_ns
        self._release_ns = release_ns
        self._since_ns: int | None = None
        self._held_ns = 0
        self.concern: Concern | None = None

    def begins(self, t_ns: int, holds: bool) -> bool:
        """True when the caller should set `concern`."""
        if not holds:
            self._since_ns = None
            if self.concern and t_ns - self._held_ns >= self._release_ns:
                self.concern = None
            return False
        self._held_ns = t_ns
        if self._since_ns is None:
            self._since_ns = t_ns
        return self.concern is None and t_ns - self._since_ns >= self._onset_ns


class SpeedingWatch:
    def __init__(self, warnings: Warnings) -> None:
        self._factor = 1 + warnings.speeding_percent / 100
        self._episode = Episode(to_ns(warnings.speeding_for_s), 2 * SECOND_NS)
        self._worded_ns = 0

    def update(self, t_ns: int, speed_kmh: float | None, limit_kmh: float | None) -> Concern | None:
        episode = self._episode
        excess_kmh = speed_kmh - limit_kmh * self._factor if speed_kmh and limit_kmh else -inf
        if episode.begins(t_ns, excess_kmh > (-SPEEDING_MARGIN_KMH if episode.concern else 0)):
            episode.concern = Concern("speeding", "")
        if concern := episode.concern:
            concern.silent_because = None if excess_kmh > 0 else "the speed has come down"
            if excess_kmh > 0 and (not concern.reason or t_ns - self._worded_ns >= REASON_LASTS_NS):
                self._worded_ns = t_ns
                concern.reason = f"{speed_kmh:.0f} km/h where the limit is {limit_kmh:.0f}"
        return concern


class AggressionWatch:
    """Repeated harsh manoeuvres sound. A long run of aggressive segments only lights up."""

    def __init__(self, warnings: Warnings) -> None:
        self._needed = warnings.aggressive_manoeuvres
        self._manoeuvres_s: deque[int] = deque()
        self._direction = 0
        self._calm_at_s = 0
        self._run_reported = False
        self._lit_until_s = 0
        self.concern: Concern | None = None

    def add_row(self, row: Row, excuse: str | None) -> None:
        """With an `excuse`, a manoeuvre is logged, and neither shows nor counts."""
        if row.time_s >= self._lit_until_s:
            self.concern = None
        direction = 1 if row.harsh_accel else -1 if row.harsh_brake else 0
        is_new = direction not in (0, self._direction)
        self._direction = direction
        if not is_new:
            return
        what = "acceleration" if row.harsh_accel else "braking"
        concern = self._raise(row.time_s, f"harsh {what} of {abs(row.accel_mps2 or 0):.1f} m/s2")
        if excuse:
            concern.silent_because, concern.lit = excuse, False
            return
        recent = self._manoeuvres_s
        recent.append(row.time_s)
        while row.time_s - recent[0] > MANOEUVRE_WINDOW_S:
            recent.popleft()
        if len(recent) < self._needed:
            concern.silent_because = "not yet a habit in this minute"

    def add_segment(self, segment: Segment) -> None:
        probability = segment.cnn_probability
        if not (segment.aggressive if probability is None else probability >= 0.5):
            self._calm_at_s, self._run_reported = segment.end_s, False
        elif segment.end_s - self._calm_at_s >= SUSTAINED_S and not (
            self._run_reported or self.concern
        ):
            self._run_reported = True
            judge = "rules" if probability is None else "CNN"
            reason = f"a whole minute of aggressive driving, by the {judge}"
            self._raise(segment.end_s, reason).silent_because = "shown by the lights only"

    def _raise(self, time_s: int, reason: str) -> Concern:
        self.concern = Concern("aggressive", reason)
        self._lit_until_s = time_s + MANOEUVRE_LIGHT_S
        return self.concern
