"""A unit's card, its logs and its place in the trial."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from edge_app.config import LogConfig
from edge_app.core.units import SECOND_NS
from edge_app.wording import counted
from fleet_app.dashboard.evidence import Evidence
from fleet_app.dashboard.findings import DAY, Action, Finding

LOW_FREE_MB = LogConfig().min_free_mb
DAMAGED_IN_A_ROW = 3


def check_card(unit: Evidence) -> Iterator[Finding]:
    if (free_mb := unit.said("free_mb")) is not None and free_mb < LOW_FREE_MB:
        yield Finding("visit", "Card full", f"{free_mb} MB are free, so trips may be lost.")
    if unit.dropped:
        why = f"It has deleted {counted(unit.dropped, 'unsent trip')} to make room."
        yield Finding("watch", "Trips lost", why)
    if unwritten := unit.said("records_not_written"):
        why = f"It could not write {counted(unwritten, 'record')}. Its card may be slow or worn."
        yield Finding("watch", "Records lost", why)
    if damaged := [trip for trip in unit.trips if trip.damage]:
        keeps_on = sum(bool(t.damage) for t in unit.trips[:DAMAGED_IN_A_ROW]) == DAMAGED_IN_A_ROW
        action: Action = "visit" if keeps_on else "watch"
        why = f"{len(damaged)} of its last {counted(len(unit.trips), 'trip')}: {damaged[0].damage}"
        yield Finding(action, "Trips set aside", why)


def check_schedule(unit: Evidence, now: datetime) -> Iterator[Finding]:
    if not unit.placed:
        return
    terms, schedule = unit.placed.terms, unit.placed.terms.schedule()
    if terms.end and terms.end <= now.astimezone(ZoneInfo(terms.timezone)).date():
        yield Finding("visit", "De-install due", f"Its trial ended on {terms.end}.")

    def phase_at(moment: datetime) -> str:
        return schedule.phase_at(int(moment.timestamp()) * SECOND_NS)

    is_behind = unit.revision_held is not None and unit.revision_held < unit.placed.revision
    last, due = next((trip for trip in unit.trips if trip.phase), None), phase_at(now)
    # Phases change between trips, so only a trip from the new phase's days can show a failure.
    if last and last.phase != due == phase_at(last.start or last.received - DAY):
        why = f"Its last trip was in {last.phase}, not {due}."
        if is_behind or not last.start:
            cause = "It has not taken the new dates." if is_behind else "It has no trusted clock."
            yield Finding("visit", "Phase not switched", f"{why} {cause}")
        else:
            why = f"{why} If the dates have changed since, the next trip will switch."
            yield Finding("watch", "Phase not switched", why)
    elif is_behind:
        yield Finding("watch", "New dates not taken", "It takes them with its next heartbeat.")
