"""What the receiver takes, from whom, and what it says of it."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from upload.network import Request, forward

from edge_app.errors import SafeGapError
from edge_app.unit.trip_store import LEDGER_NAME, receipt_path
from edge_app.upload.protocol import PIECE_BYTES, manifest_of, sha256_of
from fleet_app.receiver.pieces import Pieces
from fleet_app.receiver.registry import Holder, Registry
from fleet_app.receiver.store import Store

CAR = Holder("car", 1, b"", False)


def ask(receiver, token, method, path, body=b""):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return forward(receiver.port, Request(method, f"/v1/units/{path}", headers, body))[0]


def offer(trip):
    return msgspec.json.encode(manifest_of(trip))


def statuses(receiver, token, unit, trip):
    data = trip.read_bytes()
    return [
        ask(receiver, token, "POST", f"{unit.id}/heartbeat", b'{"last_trip_number": 1}'),
        ask(receiver, token, "PUT", f"{unit.id}/pieces/{sha256_of(data)}", data),
        ask(receiver, token, "POST", f"{unit.id}/trips/{trip.name}", offer(trip)),
    ]


def test_a_wrong_revoked_or_other_units_token_gets_nothing(receiver, unit, safegap):
    trip, other = unit.record(1), receiver.unit("neighbour")
    revoked = safegap("fleet", "token", "add", unit.id, "--store", receiver.root).stdout.strip()
    assert ask(receiver, revoked, "POST", f"{unit.id}/trips/{trip.name}", offer(trip)) == 202
    listed = safegap("fleet", "token", "list", "--json", "--store", receiver.root).stdout
    newest = max(row["id"] for row in json.loads(listed)["tokens"])
    safegap("fleet", "token", "revoke", unit.id, "--id", newest, "--store", receiver.root)

    for token in (None, "sg1_" + "x" * 43, sha256_of(unit.token.encode()), revoked):
        assert statuses(receiver, token, unit, trip) == [401] * 3
    assert statuses(receiver, other.token, unit, trip) == [403] * 3
    assert ask(receiver, other.token, "POST", f"neighbour/trips/{trip.name}", offer(trip)) == 403

    assert not list(receiver.root.glob(f"*/{unit.id}/*"))
    assert not receiver.registry.query("SELECT * FROM heartbeats WHERE unit = ?", unit.id)
    assert statuses(receiver, unit.token, unit, trip) == [200, 204, 200]
    kept = b"".join(path.read_bytes() for path in receiver.root.glob("registry*"))
    for secret in (unit.token, revoked):
        assert secret not in kept.decode("latin-1") + listed + receiver.log.read_text()


def test_no_token_reads_a_trip_or_borrows_another_units_pieces(receiver, unit):
    trip, other = unit.record(1), receiver.unit("borrower")
    piece = f"{unit.id}/pieces/{manifest_of(trip).sha256}"
    assert ask(receiver, unit.token, "PUT", piece, trip.read_bytes()) == 204

    borrowed = "borrower/trips/borrower-000001-00000000.mcap"
    assert ask(receiver, other.token, "POST", borrowed, offer(trip)) == 202
    assert unit.send(receiver.url).sent
    for path in (piece, f"{unit.id}/trips/{trip.name}"):
        assert ask(receiver, unit.token, "GET", path) == 405


@pytest.mark.parametrize("name", ["..", "..%2F..%2Fx", "%00", "a-1-x.mcap", "registry.sqlite"])
def test_a_name_cannot_leave_the_store(receiver, unit, name):
    trip = unit.record(1)
    before = set(receiver.folder.rglob("*"))

    assert ask(receiver, unit.token, "POST", f"{unit.id}/trips/{name}", offer(trip)) in (400, 404)
    assert ask(receiver, unit.token, "PUT", f"{unit.id}/pieces/{name}", b"x") in (404, 422)
    assert set(receiver.folder.rglob("*")) == before


def test_bad_bodies_are_refused(receiver, unit):
    trip, big = unit.record(1), bytes(PIECE_BYTES + 1)
    lie = msgspec.json.encode(msgspec.structs.replace(manifest_of(trip), sha256="0" * 64))
    piece = f"pieces/{manifest_of(trip).sha256}"
    for method, path, body, status in [
        ("PUT", f"pieces/{sha256_of(big)}", big, 413),
        ("PUT", f"pieces/{sha256_of(big)}", iter([big]), 413),  # Chunked.
        ("PUT", piece, b"other bytes", 422),
        ("POST", "heartbeat", b'{"last_trip_number": -1}', 400),
        ("POST", f"trips/{trip.name}", b"[" * 5000, 400),
        ("PUT", piece, trip.read_bytes(), 204),
        ("POST", f"trips/{trip.name}", lie, 400),
    ]:
        assert ask(receiver, unit.token, method, f"{unit.id}/{path}", body) == status
    assert receiver.stored(unit) == {}


def test_the_same_name_with_other_bytes_never_overwrites(receiver, unit):
    trip = unit.record(1)
    unit.send(receiver.url)
    first = unit.trips()
    receipt_path(trip).unlink()
    unit.record(1, 3000)

    assert "other bytes" in unit.send(receiver.url).failed[trip.name]
    assert (receiver.stored(unit), unit.receipted()) == (first, [])


@pytest.mark.parametrize("registered", [False, True])
def test_stored_bytes_that_no_receipt_names_are_set_aside(receiver, unit, registered):
    trip = unit.record(1)
    stored = receiver.root / "trips" / unit.id / trip.name
    if registered:
        unit.send(receiver.url)
        receipt_path(trip).unlink()
    stored.parent.mkdir(parents=True, exist_ok=True)
    stored.write_bytes(b"cut short")

    assert unit.send(receiver.url).sent == [trip.name]
    assert receiver.stored(unit) == unit.trips()
    assert [p.read_bytes() for p in receiver.root.glob(f"set-aside/{unit.id}/*")] == [b"cut short"]


def test_a_piece_spoilt_on_the_receivers_disk_is_asked_for_again(receiver, unit):
    trip = unit.record(1)
    (receiver.root / "incoming" / unit.id).mkdir()
    (receiver.root / "incoming" / unit.id / manifest_of(trip).sha256).write_bytes(bytes(2000))

    assert unit.send(receiver.url).sent == [trip.name]
    assert receiver.stored(unit) == unit.trips()


def test_a_store_that_cannot_write_gives_no_receipt(receiver, unit):
    unit.record(1)
    (receiver.root / "trips").mkdir(exist_ok=True)
    (receiver.root / "trips" / unit.id).touch()

    assert "503" in str(unit.send(receiver.url).failed)
    assert unit.receipted() == []


def test_bytes_and_folders_are_synced_before_a_trip_is_registered(tmp_path, monkeypatch):
    store, synced = Store(tmp_path, Registry(tmp_path, create=True)), set()
    name = "car-000001-00000000.mcap"

    def fsync(descriptor):
        assert not store.registry.query("SELECT * FROM trips")
        synced.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    store.add(CAR, name, sha256_of(b"trip"), 4, [b"trip"])

    key = Path("trips/car") / name
    assert synced == {(tmp_path / part).stat().st_ino for part in (key, *key.parents)}
    store.registry.query("DELETE FROM trips")  # As if it had died just before.
    assert store.holds(CAR, name, sha256_of(b"trip"), 4)
    assert store.registry.query("SELECT name FROM trips") == [{"name": name}]


def test_abandoned_pieces_are_bounded_and_swept(tmp_path):
    store = Store(tmp_path, Registry(tmp_path, create=True))
    pieces = Pieces(store, max_trip_bytes=PIECE_BYTES)
    for data in (b"1", b"2", b"3"):
        (tmp_path / "piece").write_bytes(data)
        pieces.keep("car", sha256_of(data), tmp_path / "piece")
    old, fresh = (store.incoming / "car").iterdir()
    os.utime(old, (0, 0))

    pieces.sweep()

    assert list((store.incoming / "car").iterdir()) == [fresh]


def test_a_store_of_another_format_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "registry.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")

    with pytest.raises(SafeGapError, match="format 3"):
        Registry(tmp_path)


def test_the_ledger_tells_arrived_from_missing_from_dropped(receiver, unit, safegap):
    for number in (2, 3, 6):
        unit.record(number)
    (unit.folder / LEDGER_NAME).write_text('{"last_trip_number": 9, "dropped_unsent": [3, 4]}')
    unit.send(receiver.url)
    (unit.folder / LEDGER_NAME).unlink()  # It forgets; the fleet does not.
    unit.send(receiver.url)

    ledger = json.loads(safegap("fleet", "ledger", "--json", "--store", receiver.root).stdout)

    row = next(row for row in ledger["units"] if row["unit"] == unit.id)
    assert (row["arrived"], row["dropped"]) == ([[2, 3], [6, 6]], [[4, 4]])
    assert row["missing"] == [[1, 1], [5, 5], [7, 9]]
    assert row["last_heartbeat"]["health"]["last_trip_number"] == 6
    wide = os.environ | {"COLUMNS": "200"}
    assert "1, 5, 7-9" in safegap("fleet", "ledger", "--store", receiver.root, env=wide).stdout
