"""Decides what the driver hears: one sound at a time, the most urgent first, and sparingly."""

from edge_app.core.alerts.concerns import Concern
from edge_app.core.outputs import Alert, AlertEnd, AlertKind, Output
from edge_app.core.settings import Warnings
from edge_app.core.units import SECOND_NS, to_ns

URGENT: tuple[AlertKind, ...] = ("collision", "pedestrian")  # They sound as long as they last.
CHIME_NS = SECOND_NS
# For the alerts that are about the next few seconds, not about habits.
BRIEF_QUIET_NS = 5 * SECOND_NS
# A driver who has just avoided a crash is not told off for the hard stop or the short gap.
AFTER_URGENT_NS = 10 * SECOND_NS


class Arbiter:
    def __init__(self, warnings: Warnings, outputs: list[Output]) -> None:
        self._chime_quiet_ns = to_ns(warnings.chime_quiet_s)
        self._outputs = outputs
        self._open: dict[Concern, bool] = {}  # Each episode under way, and whether it sounded.
        self._sounded_ns: dict[AlertKind, int] = {}
        self._urgent_ns: int | None = None
        self.sound: AlertKind | None = None

    def update(self, t_ns: int, concerns: list[Concern]) -> None:
        """`concerns` holds every episode under way, the most urgent first."""
        if not (concerns or self._open or self.sound):
            return
        for ended in [concern for concern in self._open if concern not in concerns]:
            del self._open[ended]
            self._outputs.append(AlertEnd(t_ns, ended.kind))
        if self.sound is None or self.sound in URGENT:
            sounding = (c.kind for c in concerns if c.kind in URGENT and self._open.get(c))
            self.sound = next(sounding, None)
        elif t_ns - self._sounded_ns[self.sound] >= CHIME_NS:
            self.sound = None
        for concern in concerns:
            if concern.kind in URGENT:
                self._urgent_ns = t_ns
            if not self._open.get(concern):
                self._consider(t_ns, concern)

    def follows_urgent_warning(self, t_ns: int) -> bool:
        return self._urgent_ns is not None and t_ns - self._urgent_ns < AFTER_URGENT_NS

    def _consider(self, t_ns: int, concern: Concern) -> None:
        """An alert that was held back still sounds if it outlasts the cause."""
        kind, was_held = concern.kind, concern in self._open
        held_because = concern.silent_because or self._objection(t_ns, concern)
        if held_because is None:
            if was_held:
                self._outputs.append(AlertEnd(t_ns, kind))
            self._outputs.append(Alert(t_ns, kind, True, concern.reason))
            self.sound, self._sounded_ns[kind] = kind, t_ns
        elif not was_held:
            reason = f"{concern.reason}; held back: {held_because}"
            self._outputs.append(Alert(t_ns, kind, False, reason))
        self._open[concern] = held_because is None

    def _objection(self, t_ns: int, concern: Concern) -> str | None:
        kind = concern.kind
        sounded_ns = self._sounded_ns.get(kind)
        quiet_ns = BRIEF_QUIET_NS if kind in (*URGENT, "lane") else self._chime_quiet_ns
        if sounded_ns is not None and t_ns - sounded_ns < quiet_ns and not concern.imminent:
            return "the same alert has just sounded"
        if kind == "collision" or (kind == "pedestrian" and self.sound != "collision"):
            return None
        if self.follows_urgent_warning(t_ns):
            return "a collision warning comes first"
        return f"the {self.sound} alert is sounding" if self.sound else None
