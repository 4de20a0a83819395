"""The dates on which a trial's phases begin."""

from datetime import date, datetime
from typing import get_args
from zoneinfo import ZoneInfo

from edge_app.core.samples import TrialPhase
from edge_app.core.settings import Section
from edge_app.core.units import SECOND_NS

PHASES: tuple[TrialPhase, ...] = get_args(TrialPhase)


class Schedule(Section, frozen=True):
    """A phase with no date is left out. The first holds before its date, the last for good."""

    baseline: date | None = None
    warnings: date | None = None
    feedback: date | None = None
    gamification: date | None = None
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        days = list(self.starts().values())
        if not days:
            raise ValueError(f"a schedule needs a date for one of {', '.join(PHASES)}")
        if days != sorted(days):
            raise ValueError(f"the dates must be in the order {', '.join(PHASES)}")
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError("timezone must be a name such as Europe/Athens") from None

    def starts(self) -> dict[TrialPhase, date]:
        return {phase: day for phase in PHASES if (day := getattr(self, phase))}

    def phase_at(self, utc_ns: int | None) -> TrialPhase:
        """With no time, the first phase."""
        starts = self.starts()
        begun = []
        if utc_ns is not None:
            today = datetime.fromtimestamp(utc_ns // SECOND_NS, ZoneInfo(self.timezone)).date()
            begun = [phase for phase, day in starts.items() if day <= today]
        return begun[-1] if begun else next(iter(starts))
