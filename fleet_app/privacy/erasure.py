"""Erases a participant: first their way in is shut, and then all that came in by it goes."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from edge_app.errors import SafeGapError
from fleet_app.privacy.deletion import delete_rows, delete_trips, deleting, scrub, unit_locked
from fleet_app.privacy.holdings import (
    AMONG,
    Holdings,
    holdings_of,
    name_waiting_trips,
    no_such_participant,
)
from fleet_app.receiver import gone
from fleet_app.receiver.registry import Registry, now_utc
from fleet_app.warehouse.warehouse import Warehouse

OUT_OF_REACH = (
    "the card in their car: run `safegap deinstall --discard-unsent` on it",
    "the roster file, kits and USB sticks",
    "exports, reports, and the originals of imported files",
    "backups and snapshots, old versions in an S3 bucket, and the disk's free blocks",
    "the receiver's log, which names units and trips",
)


class Found(NamedTuple):
    """All zero for someone who was erased before."""

    trips: int
    size_bytes: int
    units: list[str]
    registry_rows: int


def survey(warehouse: Warehouse, participant: str) -> Found:
    """What `erase` would delete. It fails for someone whom the store has never had."""
    registry = warehouse.registry
    name_waiting_trips(warehouse.root, registry)
    theirs = holdings_of(warehouse, participant)
    with registry.transaction() as db:
        filters = theirs.filters(db)
        counts = (db.execute(f"SELECT count(*) {rows}", values) for _, rows, values in filters)
        row_count = sum(count.fetchone()[0] for count in counts)
        is_known = row_count or gone.is_erased(db, participant)
    if not is_known:
        raise no_such_participant(registry, participant, "erased")
    return Found(len(theirs.sources), theirs.size_bytes(), sorted(theirs.units()), row_count)


def erase(warehouse: Warehouse, participant: str) -> None:
    """Safe to run again, which finishes one that was cut off."""
    root, registry = warehouse.root, warehouse.registry
    with deleting(root):
        theirs = holdings_of(warehouse, participant)
        _shut_out(registry, participant, theirs)
        for unit in theirs.units():
            _clear_incoming(root, unit)
        # Each unit's lock has now been free, so any upload that was under way is registered.
        name_waiting_trips(root, registry)
        while True:
            theirs = holdings_of(warehouse, participant)
            delete_trips(warehouse, theirs, gone.ERASED)
            if not warehouse.sources(participant):  # Or an ingest slipped one in meanwhile.
                break
        _forget_unit_of_that_name(root, registry, participant, theirs)
        delete_rows(registry, theirs)
        scrub(warehouse)


def allow_back(warehouse: Warehouse, participant: str) -> None:
    """For someone who consents again. The trips that were erased stay out."""
    with warehouse.registry.transaction() as db:
        if not gone.allow_back(db, participant):
            raise SafeGapError(f"{participant!r} was not erased here; check the id and --store")


def _shut_out(registry: Registry, participant: str, theirs: Holdings) -> None:
    """A token stays, revoked and tied to nobody, so that its unit can still be de-installed."""
    placements = json.dumps([*theirs.placements])
    with registry.transaction() as db:
        gone.mark_erased(db, participant)
        db.execute(
            "UPDATE tokens SET placement = ?, added_utc = ?2, revoked_utc = ?2 "
            f"WHERE placement {AMONG}",
            (gone.NOBODY, gone.NO_TIME, placements),
        )
        db.execute(
            "UPDATE placements SET participant = ?, ended_how = ?, "
            f"ended_utc = coalesce(ended_utc, ?) WHERE id {AMONG}",
            (participant, gone.ERASED, now_utc(), placements),
        )


def _clear_incoming(root: Path, unit: str) -> None:
    """A piece does not say whose it is. Anyone else's that goes is simply asked for again."""
    with unit_locked(root, unit):
        if (pieces := root / "incoming" / unit).exists():
            shutil.rmtree(pieces)
        for half_sent in (root / "incoming").glob("*.partial"):
            half_sent.unlink(missing_ok=True)


def _forget_unit_of_that_name(
    root: Path, registry: Registry, participant: str, theirs: Holdings
) -> None:
    """Outside a roster a participant goes by their unit's name, which must then go too."""
    placements = registry.query("SELECT id FROM placements WHERE unit = ?", participant)
    if placements and all(row["id"] in theirs.placements for row in placements):
        registry.query("DELETE FROM tokens WHERE unit = ?", participant)
        (root / "locks" / participant).unlink(missing_ok=True)
