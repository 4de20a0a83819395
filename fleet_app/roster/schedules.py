"""Changes units' schedules, and tells how far each unit has followed its own."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from edge_app.core.units import SECOND_NS
from edge_app.errors import SafeGapError
from fleet_app.receiver.placements import Placement, add_terms, read_placements
from fleet_app.receiver.registry import Registry


def units_in_trial(registry: Registry, units: Collection[str]) -> list[Placement]:
    """All of them, if none is named."""
    found = {placed.unit: placed for placed in read_placements(registry) if not placed.ended_utc}
    for unit in sorted({*units} - found.keys()):
        raise SafeGapError(f"{unit} is not in the trial; see `safegap fleet history`")
    if not found:
        raise SafeGapError("no unit is in the trial; add some with `safegap fleet roster`")
    return [placed for unit, placed in found.items() if not units or unit in units]


def change_schedules(
    registry: Registry, units: Collection[str], edits: dict[str, Any]
) -> dict[str, list[str]]:
    """Changes all of them or none, and gives each one's changes in words."""
    placements, changes = units_in_trial(registry, units), {}
    with registry.transaction() as db:
        for placed in placements:
            terms = msgspec.structs.replace(placed.terms, **edits)
            if fault := terms.fault():
                raise SafeGapError(f"nothing changed, as for {placed.unit}, {': '.join(fault)}")
            if terms != placed.terms:
                add_terms(db, placed.id, placed.revision + 1, terms, "schedule")
                changes[placed.unit] = terms.describe_changes(placed.terms)
    return changes


def read_schedules(
    registry: Registry, units: Collection[str], now: datetime
) -> list[dict[str, Any]]:
    heard = {row["placement"]: row for row in registry.query("SELECT * FROM heartbeats")}
    rows = []
    for placed in units_in_trial(registry, units):
        terms, heartbeat = placed.terms, heard.get(placed.id, {})
        today = now.astimezone(ZoneInfo(terms.timezone)).date()
        held = heartbeat.get("schedule_revision")
        rows.append(
            {
                "unit": placed.unit,
                "participant": placed.participant,
                **msgspec.to_builtins(terms),
                "phase_due": terms.schedule().phase_at(int(now.timestamp()) * SECOND_NS),
                "deinstall_due": bool(terms.end and terms.end <= today),
                "last_trip_phase": json.loads(heartbeat.get("health", "{}")).get("last_trip_phase"),
                "revision": placed.revision,
                "revision_held": held,
                "up_to_date": None if held is None else held == placed.revision,
            }
        )
    return rows


def read_history(registry: Registry, units: Collection[str]) -> list[dict[str, Any]]:
    rows = registry.query(
        "SELECT unit, participant, added_utc, ended_utc, ended_how, terms.* "
        "FROM placements JOIN terms ON placement = id ORDER BY unit, id, revision"
    )
    for unit in sorted({*units} - {row["unit"] for row in rows}):
        raise SafeGapError(f"{unit} was never in a roster; check its spelling, and --store")
    return [row for row in rows if not units or row["unit"] in units]
