"""Deletes trips for good. Whatever leads to a thing outlives it, so a kill loses track of none."""

import json
import shutil
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from edge_app.errors import SafeGapError
from fleet_app.privacy.holdings import AMONG, Holdings
from fleet_app.receiver.files import RawFiles
from fleet_app.receiver.gone import trip_fingerprint
from fleet_app.receiver.registry import Registry
from fleet_app.warehouse.locks import falls_free, locked
from fleet_app.warehouse.warehouse import Warehouse
from fleet_app.warehouse.writer import READERS_LOCK

SCRUB_DUE = "SELECT 1 FROM settings WHERE name = 'scrub_due'"
ANCHORS = ("sources", "placements")  # The tables by which the others' rows are found.


def unit_locked(root: Path, unit: str) -> AbstractContextManager[None]:
    """The lock under which the receiver stores that unit's trips."""
    (root / "locks").mkdir(exist_ok=True)
    return locked(root / "locks" / unit)


def deleting(root: Path) -> AbstractContextManager[None]:
    """One erasure or expiry at a time. No unit's name has a dot."""
    return unit_locked(root, ".deleting")


def delete_trips(warehouse: Warehouse, doomed: Holdings, why: str) -> None:
    """Call it while `deleting`, and `scrub` afterwards."""
    root, registry = warehouse.root, warehouse.registry
    _mark_gone(registry, doomed, why)
    for unit in doomed.units():
        with unit_locked(root, unit):  # An offer that began before the mark ends first.
            pass
    with warehouse.writing() as writer:  # And so does an import that is listed but not yet stored.
        _delete_files(root, registry, doomed)
        delete_rows(registry, doomed, but=ANCHORS)
        writer.remove({source["trip"] for source in doomed.sources})


def delete_rows(registry: Registry, doomed: Holdings, but: tuple[str, ...] = ()) -> None:
    with registry.transaction() as db:
        db.execute("INSERT OR IGNORE INTO settings VALUES ('scrub_due', '')")
        for table, rows, values in doomed.filters(db):
            if table not in but:
                db.execute(f"DELETE {rows}", values)


def scrub(warehouse: Warehouse) -> None:
    """Clears what deletion leaves: retired Parquet files, SQLite's free pages and its log."""
    registry = warehouse.registry
    if not registry.query(SCRUB_DUE):
        return
    with warehouse.writing() as writer:
        writer.sweep(at_once=True)
    if falls_free(warehouse.folder / READERS_LOCK, 0):  # Then only a killed query left these.
        shutil.rmtree(warehouse.folder / "spill", ignore_errors=True)
    registry.query("VACUUM")
    if registry.query("PRAGMA wal_checkpoint(TRUNCATE)")[0]["busy"]:
        raise SafeGapError(
            "another program is reading the registry, so its log still holds deleted rows; "
            "close that program, and run this again"
        )
    registry.query("DELETE FROM settings WHERE name = 'scrub_due'")


def _mark_gone(registry: Registry, doomed: Holdings, why: str) -> None:
    hashes = {source["sha256"] for source in doomed.sources if source["sha256"]}
    trips = json.dumps([source["trip"] for source in doomed.sources])
    with registry.transaction() as db:
        db.execute("INSERT OR IGNORE INTO settings VALUES ('scrub_due', '')")
        # An upload that stood back for an imported copy takes its place, if it is to stay.
        twins, values = f"sha256 {AMONG} AND NOT trip {AMONG}", (json.dumps([*hashes]), trips)
        sql = f"UPDATE sources SET state = 'waiting' WHERE state = 'duplicate' AND {twins}"
        db.execute(sql, values)
        staying = db.execute(f"SELECT sha256 FROM sources WHERE {twins}", values)
        marks = [(trip_fingerprint(h), why) for h in hashes - {row[0] for row in staying}]
        db.executemany("INSERT OR REPLACE INTO gone_trips VALUES (?, ?)", marks)
        db.execute(
            "INSERT OR REPLACE INTO withheld SELECT placement, number, ? FROM trips "
            f"WHERE name {AMONG}",
            (why, json.dumps(doomed.uploads())),
        )


def _delete_files(root: Path, registry: Registry, doomed: Holdings) -> None:
    locations = doomed.locations(registry)
    shared = registry.query(
        f"SELECT location FROM sources WHERE location {AMONG} AND NOT trip {AMONG}",
        json.dumps(locations),
        json.dumps([source["trip"] for source in doomed.sources]),
    )
    files = RawFiles(root, registry)
    for location in sorted({*locations} - {row["location"] for row in shared}):
        files.delete(location)
    for unit in doomed.units():  # A folder's name may be the last trace.
        for folder in (root / "trips" / unit, root / "set-aside" / unit):
            with unit_locked(root, unit), suppress(OSError):
                folder.rmdir()
