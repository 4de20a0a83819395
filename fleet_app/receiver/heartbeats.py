"""Files what a unit says of itself: its heartbeats, and its farewell at de-install."""

import sqlite3
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta

from edge_app.upload.protocol import sha256_of
from fleet_app.receiver.placements import end_placement
from fleet_app.receiver.registry import Holder, Registry, now_utc
from fleet_app.receiver.store import Rejected, refuse_if_erased

Count: TypeAlias = Annotated[int, Meta(ge=0, lt=10**12)]
Via: TypeAlias = Literal["network", "usb"]


class Heartbeat(msgspec.Struct):
    """The part of a heartbeat that has tables of its own. The rest is kept as it came."""

    last_trip_number: Count
    dropped_unsent: list[Count] = []
    private: list[Count] = []
    discarded: list[Count] = []
    schedule_revision: Count | None = None
    records: dict[str, dict[str, Any]] = {}


def record_heartbeat(registry: Registry, sender: Holder, body: bytes, via: Via) -> None:
    with registry.transaction() as db:
        db.execute("BEGIN IMMEDIATE")
        refuse_if_erased(db, sender)
        _file(db, sender, body, via)


def take_farewell(registry: Registry, sender: Holder, body: bytes, via: Via) -> bool:
    """A last heartbeat, which ends the placement. True if this very one is on file.

    A token that was revoked by hand may be in other hands, so it ends nothing.
    """
    with registry.transaction() as db:
        if not sender.revoked and end_placement(db, sender.placement, "de-installed", body):
            _file(db, sender, body, via)
        sql = "SELECT 1 FROM placements WHERE id = ? AND farewell_sha256 = ?"
        return bool(db.execute(sql, (sender.placement, sha256_of(body))).fetchone())


def _file(db: sqlite3.Connection, sender: Holder, body: bytes, via: Via) -> None:
    try:
        said = msgspec.json.decode(body, type=Heartbeat)
        rest = {key: value for key, value in msgspec.json.decode(body).items() if key != "records"}
        health = msgspec.json.encode(rest).decode()
        records = {kind: msgspec.json.encode(r, order="sorted") for kind, r in said.records.items()}
    except (ValueError, RecursionError):
        raise Rejected(400, "that is no heartbeat; send JSON with last_trip_number") from None
    placement, now = sender.placement, now_utc()
    # The highest number stands, so that a unit with a fresh card hides no gap.
    db.execute(
        "INSERT INTO heartbeats VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (placement) DO UPDATE SET "
        "received_utc = excluded.received_utc, via = excluded.via, health = excluded.health, "
        "highest_number = max(highest_number, excluded.highest_number), "
        "schedule_revision = coalesce(excluded.schedule_revision, schedule_revision)",
        (placement, sender.unit, now, via, health, said.last_trip_number, said.schedule_revision),
    )
    lists = {"private": said.private, "dropped": said.dropped_unsent, "discarded": said.discarded}
    db.executemany(
        "INSERT OR IGNORE INTO withheld VALUES (?, ?, ?)",
        ((placement, number, why) for why, numbers in lists.items() for number in numbers),
    )
    db.executemany(
        "INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?, ?, ?)",
        ((placement, kind, sha256_of(r), now, r.decode()) for kind, r in records.items()),
    )
