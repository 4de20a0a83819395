"""Trips out and receipts back, with no network."""

import json

import pytest

from edge_app.unit.trip_store import receipt_path
from edge_app.upload.protocol import signing_key
from edge_app.upload.stick import STICK_FOLDER, claim_path, exchange
from fleet_app.receiver.stick_import import import_stick
from fleet_app.receiver.store import Store


def plug_in(unit, stick):
    return exchange(unit.folder, unit.id, signing_key(unit.token), stick, lambda *progress: None)


@pytest.fixture
def store(receiver):
    return Store(receiver.root, receiver.registry)


def test_trips_go_to_the_desk_and_receipts_come_back(receiver, unit, safegap, tmp_path):
    names = [unit.record(1).name, unit.record(2, 700_000).name]
    at_car = "upload", "--config", unit.config(receiver.url), "--usb", tmp_path, "--json"

    assert json.loads(safegap(*at_car).stdout)["copied"] == names
    assert unit.receipted() == []
    assert not any(unit.token.encode() in file.read_bytes() for file in tmp_path.glob("*/*/*"))
    at_desk = safegap("fleet", "import", tmp_path, "--store", receiver.root)
    assert at_desk.stdout == "Trips: 2 received, 0 already held.\n"
    assert json.loads(safegap(*at_car).stdout)["sent"] == names

    assert (receiver.stored(unit), unit.receipted()) == (unit.trips(), names)
    assert not list(tmp_path.rglob("*.mcap"))
    heard = receiver.registry.query("SELECT via FROM heartbeats WHERE unit = ?", unit.id)
    assert heard == [{"via": "usb"}]


def test_a_damaged_copy_is_refused_and_then_copied_again(store, unit, tmp_path):
    bad, good = unit.record(1), unit.record(2)
    plug_in(unit, tmp_path)
    (tmp_path / STICK_FOLDER / unit.id / bad.name).write_bytes(bytes(2000))

    first = import_stick(store, tmp_path)
    assert (first.received, list(first.failed)) == ([good.name], [f"{unit.id}/{bad.name}"])
    assert import_stick(store, tmp_path).already_held == [good.name]
    assert plug_in(unit, tmp_path).copied == [bad.name]
    assert import_stick(store, tmp_path).received == [bad.name]


def test_a_claim_is_no_receipt(unit, tmp_path):
    copy = tmp_path / STICK_FOLDER / unit.id / unit.record(1).name
    plug_in(unit, tmp_path)
    receipt_path(copy).write_text(claim_path(copy).read_text().replace('"claim"', '"receipt"'))

    assert plug_in(unit, tmp_path).waiting == 1


def test_a_revoked_units_stick_gets_nothing(receiver, store, unit, tmp_path):
    unit.record(1)
    plug_in(unit, tmp_path)
    receiver.registry.revoke(unit.id)

    assert len(import_stick(store, tmp_path).failed) == 2  # The trip, and its health.
    assert (receiver.stored(unit), list(tmp_path.rglob("*.receipt"))) == ({}, [])


def test_a_trip_since_sent_by_the_network_leaves_the_stick(receiver, unit, tmp_path):
    unit.record(1)
    assert plug_in(unit, tmp_path).copied
    unit.send(receiver.url)
    plug_in(unit, tmp_path)

    assert not list(tmp_path.rglob("*.mcap"))
