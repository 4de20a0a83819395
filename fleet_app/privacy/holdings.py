"""Finds what the store holds of a participant, or of some trips. Export and erasure share it."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from edge_app.errors import SafeGapError
from fleet_app.receiver.registry import Registry
from fleet_app.warehouse.catalogue import Source
from fleet_app.warehouse.ingest import ingest_pending
from fleet_app.warehouse.warehouse import Warehouse

AMONG = "IN (SELECT value FROM json_each(?))"
# A placement that no roster made is theirs if every log that it sent, and that could be read,
# is. With no such log, it goes by its unit's name, as its logs would.
PLACEMENTS = """
WITH named AS (
    SELECT placement, min(participant) AS first, max(participant) AS last FROM sources
    WHERE placement IN (SELECT id FROM placements WHERE participant IS NULL) GROUP BY placement)
SELECT id, unit FROM placements LEFT JOIN named ON placement = id
WHERE participant = ?1
    OR participant IS NULL AND coalesce(first, unit) = ?1 AND coalesce(last, unit) = ?1
"""
# An upload of theirs is theirs too where someone has also brought its file in by hand.
SOURCES = f"""
WITH own AS (SELECT * FROM sources WHERE participant = ? OR placement {AMONG}),
    sent AS (SELECT * FROM own WHERE placement IS NOT NULL)
SELECT * FROM own UNION SELECT * FROM sources
WHERE placement IS NULL
    AND (sha256 IN (SELECT sha256 FROM sent) OR file IN (SELECT file FROM sent))
ORDER BY trip
"""


@dataclass
class Holdings:
    sources: list[Source]
    participant: str | None = None
    placements: dict[int, str] = field(default_factory=dict)  # Each one's unit.
    strays: list[str] = field(default_factory=list)  # Uploads that were never registered.

    def uploads(self) -> list[str]:
        """Their file names. Unlike an imported file's, these are never two trips'."""
        return [s["file"] for s in self.sources if s["placement"] is not None] + self.strays

    def units(self) -> set[str]:
        senders = {s["unit"] for s in self.sources if s["placement"] is not None}
        return senders | {*self.placements.values()}

    def size_bytes(self) -> int:
        return sum(source["size_bytes"] or 0 for source in self.sources)

    def locations(self, registry: Registry) -> list[str]:
        """Of every raw file, and of the copies that rot, a crash or a move to S3 left."""
        sql = f"SELECT location FROM copies WHERE name {AMONG} OR placement {AMONG}"
        copies = registry.query(sql, json.dumps(self.uploads()), json.dumps([*self.placements]))
        return sorted({row["location"] for row in self.sources + copies if row["location"]})

    def filters(self, db: sqlite3.Connection) -> Iterator[tuple[str, str, list[str]]]:
        """Each table that could have rows of these, with the SQL that finds them, and its values.

        They are read from the schema, so that a table which is added later is covered.
        """
        uploads, placements = json.dumps(self.uploads()), json.dumps([*self.placements])
        wanted = {"trip": json.dumps([s["trip"] for s in self.sources])}
        wanted |= {"name": uploads, "file": uploads, "placement": placements}
        if self.participant is not None:
            wanted["participant"] = json.dumps([self.participant])
        sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        for (table,) in db.execute(sql).fetchall():
            columns = db.execute("SELECT name FROM pragma_table_info(?)", (table,))
            keys = {name: wanted[name] for (name,) in columns if name in wanted}
            if table == "placements":
                keys["id"] = placements
            if keys:
                where = " OR ".join(f"{name} {AMONG}" for name in keys)
                quoted = table.replace('"', '""')
                yield table, f'FROM "{quoted}" WHERE {where}', [*keys.values()]

    def records(self, registry: Registry) -> dict[str, list[dict[str, Any]]]:
        with registry.transaction() as db:
            found = {
                table: [dict(row) for row in db.execute(f"SELECT * {rows}", values)]
                for table, rows, values in self.filters(db)
            }
        return {table: rows for table, rows in found.items() if rows}


def holdings_of(warehouse: Warehouse, participant: str) -> Holdings:
    registry = warehouse.registry
    placements = {row["id"]: row["unit"] for row in registry.query(PLACEMENTS, participant)}
    sources = registry.query(SOURCES, participant, json.dumps([*placements]))
    return Holdings(sources, participant, placements)


def name_waiting_trips(root: Path, registry: Registry) -> None:
    """Outside a roster, only its log says whose a trip is."""
    if registry.query("SELECT 1 FROM sources WHERE state = 'waiting' AND participant IS NULL"):
        ingest_pending(root)


def _participants(registry: Registry) -> list[str]:
    sql = "SELECT participant FROM placements UNION SELECT participant FROM sources"
    return [name for row in registry.query(sql) if (name := row["participant"])]


def no_such_participant(registry: Registry, participant: str, outcome: str) -> SafeGapError:
    known = {name.lower(): name for name in _participants(registry)}
    near = [repr(known[name]) for name in get_close_matches(participant.lower(), known, cutoff=0.8)]
    hint = f" (it has {', '.join(near)})" if near else ""
    return SafeGapError(
        f"the store has no participant {participant!r}{hint}, so nothing was {outcome}; "
        "check the id and --store"
    )
