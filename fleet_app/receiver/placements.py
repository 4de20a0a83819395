"""Who has, or had, which unit, and on what terms. A change adds a revision, and replaces none."""

import sqlite3
from collections.abc import Sequence
from datetime import date
from itertools import combinations
from typing import Any, Literal

import msgspec

from edge_app.schedule import PHASES, Schedule
from edge_app.trial import FleetSchedule
from edge_app.upload.protocol import SignedSchedule, sha256_of, sign_bytes
from fleet_app.receiver.registry import Holder, Registry, now_utc

DATES = (*PHASES, "end")
NEWEST_TERMS = """
SELECT * FROM placements JOIN terms ON placement = id
WHERE revision = (SELECT max(revision) FROM terms WHERE placement = placements.id)
"""


class Terms(msgspec.Struct, frozen=True):
    vehicle: str
    consent_version: str
    timezone: str
    baseline: date | None = None
    warnings: date | None = None
    feedback: date | None = None
    gamification: date | None = None
    end: date | None = None  # When the de-install is due. The unit is not told.

    def schedule(self) -> Schedule:
        return Schedule(**{phase: getattr(self, phase) for phase in PHASES}, timezone=self.timezone)

    def fault(self) -> tuple[str, str] | None:
        """A date that cannot stand, and why."""
        days = [(name, day) for name in DATES if (day := getattr(self, name))]
        if not any(name in PHASES for name, _ in days):
            return "baseline", "no phase has a date; give at least one"
        for (earlier, first), (later, second) in combinations(days, 2):
            if second < first:
                return later, f"{second} is before {earlier}, {first}; put the dates in order"
        return None

    def changes_from(self, old: "Terms") -> dict[str, Any]:
        new = msgspec.structs.asdict(self)
        return {name: value for name, value in new.items() if value != getattr(old, name)}

    def describe_changes(self, old: "Terms") -> list[str]:
        changes = self.changes_from(old).items()
        return [f"{name} {getattr(old, name) or 'none'} -> {to or 'none'}" for name, to in changes]


class Placement(msgspec.Struct, frozen=True):
    id: int
    unit: str
    participant: str
    revision: int
    terms: Terms
    roster_terms: Terms  # As the roster last gave them, which `fleet schedule` may have overruled.
    ended_utc: str | None
    ended_how: str | None


def read_placements(registry: Registry) -> list[Placement]:
    """Those that the roster made, oldest first, each with its newest terms."""
    return [_placement(row) for row in registry.query(f"{NEWEST_TERMS} ORDER BY unit, id")]


def add_terms(
    db: sqlite3.Connection,
    placement: int,
    revision: int,
    terms: Terms,
    set_by: Literal["roster", "schedule"],
) -> None:
    """The key refuses a revision that another command has added meanwhile."""
    values = placement, revision, now_utc(), set_by, *msgspec.to_builtins(terms).values()
    db.execute(f"INSERT INTO terms VALUES ({', '.join('?' * len(values))})", values)


def end_placement(
    db: sqlite3.Connection,
    placement: int,
    how: Literal["de-installed", "released"],
    farewell: bytes | None = None,
) -> bool:
    """Revokes all of its tokens, those still lying in a kit too. False if it had ended."""
    db.execute(
        "UPDATE tokens SET revoked_utc = ? WHERE placement = ? AND revoked_utc IS NULL",
        (now_utc(), placement),
    )
    ended = db.execute(
        "UPDATE placements SET ended_utc = ?, ended_how = ?, farewell_sha256 = ? "
        "WHERE id = ? AND ended_utc IS NULL",
        (now_utc(), how, sha256_of(farewell) if farewell else None, placement),
    )
    return ended.rowcount > 0


def signed_schedule(registry: Registry, holders: Sequence[Holder]) -> SignedSchedule | None:
    """The holders share one placement."""
    for row in registry.query(f"{NEWEST_TERMS} AND id = ?", holders[0].placement):
        placed = _placement(row)
        sent = FleetSchedule(placed.participant, placed.revision, placed.terms.schedule())
        text = msgspec.json.encode(sent)
        statements = [sign_bytes(holder.key, "schedule", placed.unit, text) for holder in holders]
        return SignedSchedule(text.decode(), statements)
    return None


def _placement(row: dict[str, Any]) -> Placement:
    terms = {"terms": row, "roster_terms": msgspec.json.decode(row["roster_terms"])}
    return msgspec.convert(row | terms, Placement)
