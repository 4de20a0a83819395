"""Turns each waiting trip into tables, once."""

import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from edge_app.errors import SafeGapError
from fleet_app.receiver.files import LocalFiles
from fleet_app.receiver.gone import ALLOW_BACK, is_erased
from fleet_app.tables.schema import TripTables
from fleet_app.warehouse.catalogue import Source
from fleet_app.warehouse.dispatch import Crew, run_trips
from fleet_app.warehouse.locks import locked
from fleet_app.warehouse.task import Failure, Task, tables_of
from fleet_app.warehouse.warehouse import ROWS_PER_COMMIT, Warehouse

COMMIT_EVERY_S = 30.0  # The most work that a kill can undo.
STILL_WAITING = "trip = ? AND state = 'waiting' AND sha256 = ? AND reading IS ?"


@dataclass
class Ingested:
    trips: int = 0
    duration_s: float = 0.0
    set_aside: list[dict[str, str]] = field(default_factory=list)  # Each has a file and a reason.
    failed: list[dict[str, str]] = field(default_factory=list)  # Through no fault of the trip's.
    notes: dict[str, list[str]] = field(default_factory=dict)  # Each with the imports it is about.


def ingest_pending(
    root: Path, crew: Crew | None = None, *, retry: bool = False, rebuild: bool = False
) -> Ingested:
    """Waits for any other ingest of this store, and then does what that one left."""
    warehouse, result = Warehouse(root), Ingested()
    registry = warehouse.registry
    with locked(warehouse.folder / "ingest.lock"):
        with warehouse.writing() as writer:
            if retry or rebuild:
                registry.query(
                    "UPDATE sources SET state = 'waiting' WHERE location IS NOT NULL "
                    "AND (state = 'set aside' OR ? AND state = 'ingested')",
                    rebuild,
                )
            if rebuild:
                writer.drop_unreadable()
            writer.merge()  # The last ingest may have been killed before it could.
        # By part, so that a rebuild rewrites each few times.
        sql = "SELECT trip FROM sources WHERE state = 'waiting' ORDER BY part, rowid"
        trips = [row["trip"] for row in registry.query(sql)]
        with closing(run_trips(warehouse, tables_of, trips, crew or Crew())) as outcomes:
            _store(warehouse, outcomes, result)
    return result


def _store(
    warehouse: Warehouse, outcomes: Iterable[tuple[Task, TripTables | Failure]], result: Ingested
) -> None:
    held: list[tuple[Source, TripTables]] = []
    row_count, committed_s = 0, time.monotonic()
    try:
        for task, outcome in outcomes:
            if isinstance(outcome, Failure):
                _record(warehouse, task.source, outcome, result)
                continue
            if _is_of_someone_erased(warehouse, outcome):
                refusal = Failure(f"its participant was erased; {ALLOW_BACK}", False, True)
                _record(warehouse, task.source, refusal, result)
                continue
            if task.source["placement"] is None:
                for note in outcome.trips["notes"][0].as_py():
                    result.notes.setdefault(note, []).append(task.source["file"])
            held.append((task.source, outcome))
            row_count += sum(map(len, outcome))
            if row_count >= ROWS_PER_COMMIT or time.monotonic() - committed_s > COMMIT_EVERY_S:
                _commit(warehouse, held, result)
                held, row_count, committed_s = [], 0, time.monotonic()
    except SafeGapError:  # The workers failed, but what they did before is sound.
        _commit(warehouse, held, result)
        raise
    _commit(warehouse, held, result)


def _is_of_someone_erased(warehouse: Warehouse, tables: TripTables) -> bool:
    """A trip log that is brought in by hand names its participant only inside."""
    with warehouse.registry.transaction() as db:
        return is_erased(db, tables.trips["participant"][0].as_py())


def _commit(warehouse: Warehouse, held: list[tuple[Source, TripTables]], result: Ingested) -> None:
    with warehouse.writing() as writer:
        # A trip that was erased while a worker had it must not come back.
        sql = f"SELECT 1 FROM sources WHERE {STILL_WAITING}"
        wanted = [tables for source, tables in held if warehouse.registry.query(sql, *_key(source))]
        if wanted:
            writer.add(wanted)
    result.trips += len(wanted)
    result.duration_s += sum(tables.trips["duration_s"][0].as_py() for tables in wanted)


def _record(warehouse: Warehouse, source: Source, failure: Failure, result: Ingested) -> None:
    problem = {"file": source["file"], "reason": failure.reason}
    if failure.is_no_drive and source["placement"] is None and source["part"] is None:
        LocalFiles(warehouse.root).delete(source["location"])  # Our copy of a file named in error.
        warehouse.registry.query("DELETE FROM sources WHERE trip = ?", source["trip"])
        warehouse.registry.query("PRAGMA wal_checkpoint(TRUNCATE)")  # Its name goes too.
        result.failed.append(problem)
        return
    state = "set aside" if failure.is_damage else "waiting"
    sql = f"UPDATE sources SET state = ?, reason = ? WHERE {STILL_WAITING} RETURNING trip"
    if warehouse.registry.query(sql, state, failure.reason, *_key(source)):
        (result.set_aside if failure.is_damage else result.failed).append(problem)


def _key(source: Source) -> tuple[str, str, str | None]:
    return source["trip"], source["sha256"], source["reading"]
