"""Decides what the driver hears: one sound at a time, the most urgent first, and sparingly."""

from edge_app.core.alerts.concerns import Concern
from edge_app.core.outputs import Alert, AlertEnd, AlertKind, MarkedWrong, Muted, Output, Sound
from edge_app.core.settings import Warnings
from edge_app.core.units import SECOND_NS, to_ns

URGENT: tuple[AlertKind, ...] = ("collision", "pedestrian")  # They sound as long as they last.
CHIME_NS = SECOND_NS  # Half of it is silence, as sounds within 0.5 s of each other interfere.
# For the alerts that are about the next few seconds, not about habits.
BRIEF_QUIET_NS = 5 * SECOND_NS
# A driver who has just avoided a crash is not told off for the hard stop or the short gap.
AFTER_EMERGENCY_NS = 10 * SECOND_NS
MUTED = "the driver has muted the chimes"
BASELINE = "the trial's baseline is silent"


class Arbiter:
    def __init__(self, warnings: Warnings, outputs: list[Output], is_baseline: bool) -> None:
        """In a baseline it decides just the same, and only its alerts say that none sounded."""
        self._is_baseline = is_baseline
        self._chime_quiet_ns = to_ns(warnings.chime_quiet_s)
        self._outputs = outputs
        # Each episode under way, and why it was held back; None once it has sounded.
        self._open: dict[Concern, str | None] = {}
        self._sounded: dict[AlertKind, tuple[int, int]] = {}  # When, and at which stage.
        self._sound_ns = 0
        self._urgent: tuple[int, AlertKind] | None = None
        self._stop_ns: int | None = None
        self._noticed: Alert | None = None
        self._marked: Alert | None = None
        self.sound: Sound | None = None
        self.muted = False

    def update(self, t_ns: int, concerns: list[Concern]) -> None:
        """`concerns` holds every episode under way, the most urgent first."""
        if not (concerns or self._open or self.sound):
            return
        for ended in [concern for concern in self._open if concern not in concerns]:
            del self._open[ended]
            self._outputs.append(AlertEnd(t_ns, ended.kind))
        if self.sound in URGENT:
            self.sound = None
            for concern in reversed(concerns):
                if concern.kind in URGENT and self._has_sounded(concern):
                    self.sound = concern.kind
        elif self.sound and t_ns - self._sound_ns >= CHIME_NS:
            self.sound = None
        for concern in concerns:
            if concern.kind in URGENT:
                self._urgent = t_ns, concern.kind
            if not self._has_sounded(concern):
                self._consider(t_ns, concern)

    def note_emergency_stop(self, t_ns: int) -> None:
        self._stop_ns = t_ns

    def emergency(self, t_ns: int) -> str | None:
        """What the driver has just had to deal with, if anything."""
        if self._urgent and t_ns - self._urgent[0] < AFTER_EMERGENCY_NS:
            return f"a {self._urgent[1]} warning"
        if self._stop_ns is not None and t_ns - self._stop_ns < AFTER_EMERGENCY_NS:
            return "an emergency stop"
        return None

    def toggle_mute(self, t_ns: int) -> None:
        self.muted = not self.muted
        self._outputs.append(Muted(t_ns, self.muted))
        if self.muted and self.sound not in URGENT:
            self.sound = None

    def mark_wrong(self, t_ns: int) -> bool:
        """Marks the last alert that sounded, or would have but for the mute. False if none has."""
        alert = self._noticed
        if alert and alert is not self._marked:
            self._marked = alert
            self._outputs.append(MarkedWrong(t_ns, alert.kind, alert.t_ns))
        return alert is not None

    def _has_sounded(self, concern: Concern) -> bool:
        return self._open.get(concern, "") is None

    def _consider(self, t_ns: int, concern: Concern) -> None:
        """An alert that was held back still sounds if it outlasts the cause."""
        kind, was_held_because = concern.kind, self._open.get(concern)
        held_because = concern.silent_because or self._objection(t_ns, concern)
        if was_held_because:
            # Only the step to being due is news: to a sound, or to one that the mute swallows.
            if held_because not in (None, MUTED) or held_because == was_held_because:
                return
            self._outputs.append(AlertEnd(t_ns, kind))
        self._open[concern] = held_because
        silenced = self._is_baseline and held_because is None
        excuse = BASELINE if silenced else held_because
        reason = f"{concern.reason}; held back: {excuse}" if excuse else concern.reason
        alert = Alert(t_ns, kind, excuse is None, reason, silenced)
        self._outputs.append(alert)
        if held_because in (None, MUTED):
            self._noticed = alert
        if held_because is None:
            self.sound = "headway_first" if (kind, concern.stage) == ("headway", 1) else kind
            self._sound_ns, self._sounded[kind] = t_ns, (t_ns, concern.stage)

    def _objection(self, t_ns: int, concern: Concern) -> str | None:
        kind = concern.kind
        if last := self._sounded.get(kind):
            sounded_ns, stage = last
            quiet_ns = BRIEF_QUIET_NS if kind in (*URGENT, "lane") else self._chime_quiet_ns
            escalates = concern.imminent or concern.stage > stage
            if t_ns - sounded_ns < quiet_ns and not escalates:
                return "the same alert has just sounded"
        if kind in URGENT:
            is_outranked = kind != "collision" and self.sound == "collision"
            return "a collision warning comes first" if is_outranked else None
        if emergency := self.emergency(t_ns):
            return f"{emergency} comes first"
        if self.sound:
            return "another chime is sounding"
        return MUTED if self.muted else None
