"""Which phase each participant is in now, which decides what their link shows."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from edge_app.core.units import SECOND_NS
from edge_app.schedule import PHASES
from fleet_app.receiver.placements import Placement
from fleet_app.trial.totals import Sums


class Stage(NamedTuple):
    phase: str
    has_left: bool = False


NO_TRIAL = Stage("feedback")


def present_stages(
    placements: Sequence[Placement], totals: Sequence[Sums], now: datetime
) -> dict[str, Stage]:
    """By the schedule, else by the last trip that had a phase. Whoever is absent is in no trial."""
    in_trial = sorted((row for row in totals if row["phase"] in PHASES), key=_trip_order)
    stages = {row["participant"]: Stage(row["phase"]) for row in in_trial}
    # Of a driver's several cars, one that is still fitted counts, and then the newest.
    for placed in sorted(placements, key=lambda placed: (placed.ended_utc is None, placed.id)):
        # The schedule stops for one who has left, or its dates would carry them into the game.
        moment = datetime.fromisoformat(placed.ended_utc) if placed.ended_utc else now
        phase = placed.terms.schedule().phase_at(int(moment.timestamp()) * SECOND_NS)
        stages[placed.participant] = Stage(phase, placed.ended_utc is not None)
    return stages


def _trip_order(row: Sums) -> tuple[float, int, int]:
    return row["last_s"] or 0.0, row["last_number"] or 0, PHASES.index(row["phase"])
