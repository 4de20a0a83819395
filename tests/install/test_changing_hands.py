"""Another unit or participant on the same card, and cuts part-way through an update."""

import os
import shutil
from hashlib import sha256
from itertools import count

import pytest
from install.card import add_release, add_unit, needs, put, request, snapshot, token_of
from upload.depot import SEAL, Receiver

from edge_app.config import parked_path
from edge_app.errors import SafeGapError
from edge_app.field.deinstall.site import FAREWELL_NAME
from edge_app.field.install import apply, rollback
from edge_app.field.install.apply import install
from edge_app.field.install.undo import undo
from edge_app.unit.trip_store import numbered_trips

pytestmark = needs("systemd-sysusers", "userdel")
TRIP = "trips/car-07-000003-0123abcd.mcap"
DATA = "var/lib/safegap"


def drive(root):
    put(root, f"{DATA}/trips.json", '{"last_trip_number": 3}')
    put(root, f"{DATA}/calibration.json", "{}")
    put(root, f"{DATA}/records/doctor.json", "{}")
    trip = put(root, f"{DATA}/{TRIP}", "")
    trip.write_bytes(b"a trip" + SEAL)
    return trip


@pytest.mark.parametrize("undone", [False, True])
@pytest.mark.parametrize("change", [{"unit": "car-08"}, {"participant": "P02"}])
def test_unsent_trips_stop_a_change_of_hands(root, kit, config, change, undone):
    install(request(root, config), print)
    drive(root)
    if undone:
        undo(root)
    before = snapshot(root)
    with pytest.raises(SafeGapError, match=r"car-07 \(P01\) has unsent trips"):
        install(request(root, add_unit(kit, **change)), print)
    assert snapshot(root) == before


def test_trips_set_aside_reach_the_fleet_under_their_own_unit(root, kit, tmp_path, safegap):
    with Receiver(tmp_path) as receiver:
        token = receiver.registry.add_token("car-07")
        install(request(root, add_unit(kit, url=receiver.url, token=token)), print)
        recorded = drive(root).read_bytes()
        outcome = install(request(root, add_unit(kit, "car-08"), may_set_aside=True), print)
        left = {path.name for path in (root / DATA).rglob("*") if path.is_file()}
        assert left == {"owner.json", "token"}
        assert (root / DATA / "token").read_text().strip() == token_of("car-08")
        named = outcome.warnings[-1].split("--config /")[1].rstrip("`")
        sent = safegap("upload", "--config", root / named)
        assert sent.returncode == 0, sent.stderr
        assert [path.read_bytes() for path in receiver.root.glob("trips/car-07/*")] == [recorded]


@pytest.mark.parametrize("is_true", [True, False])
def test_a_new_participant_inherits_no_data(root, kit, config, is_true):
    install(request(root, config), print)
    trip = drive(root)
    digest = sha256(trip.read_bytes() if is_true else b"other bytes").hexdigest()
    trip.with_suffix(".receipt").write_text(f'{{"sha256": "{digest}"}}')
    install(request(root, add_unit(kit, participant="P02")), print)
    assert not (root / DATA / "trips.json").exists()
    assert not numbered_trips(root / DATA)
    assert not (root / DATA / "records/doctor.json").exists()
    assert len(list(root.rglob("*.mcap"))) == (not is_true)


def test_a_de_install_can_be_called_off_only_until_it_has_wiped(root, config):
    install(request(root, config), print)
    installed = root / "etc/safegap/config.toml"
    installed.replace(parked_path(installed))
    farewell = put(root, f"{DATA}/{FAREWELL_NAME}", "{}")
    with pytest.raises(SafeGapError, match="revoke"):
        install(request(root, config), print)
    farewell.unlink()
    install(request(root, config), print)
    assert list(installed.parent.glob("config.toml*")) == [installed]


class Cut(BaseException):
    pass


@pytest.mark.parametrize("unit", ["car-07", "car-08"])
def test_a_cut_before_any_write_is_rolled_back(root, kit, config, unit, tmp_path, monkeypatch):
    add_release(root, kit, "one")
    install(request(root, config), print)
    drive(root)
    install(request(root, config), print)
    add_release(root, kit, "two")
    update = add_unit(kit, unit, sensors="[gps]")
    write, writes_left = apply.write_entry, 0

    def write_until_cut(*arguments):
        nonlocal writes_left
        if (writes_left := writes_left - 1) < 0:
            raise Cut
        write(*arguments)

    def contents(card):
        found = snapshot(card, ("opt/safegap/originals",))
        return {name: state[0] for name, state in found.items() if state[0] is not False}

    monkeypatch.setattr(apply, "write_entry", write_until_cut)
    monkeypatch.setattr(apply, "_return_to_service", lambda root: None)  # The power is gone.
    monkeypatch.setattr("os.sync", lambda: None)
    for writes in count():
        card = shutil.copytree(root, tmp_path / f"cut-{writes}", symlinks=True)
        writes_left = writes
        try:
            install(request(card, update, may_set_aside=True), print)
            break
        except Cut:
            rollback.roll_back(card)
        assert contents(card) == contents(root)
    assert writes > 10
    assert (card / "opt/safegap/current").readlink().name == "two"
    assert len(numbered_trips(card / DATA)) == (unit == "car-07")
    assert len(list(card.rglob("*.mcap"))) == 1


@pytest.mark.parametrize(
    ("line", "mistake"),
    [("dangerous_s = 2.2", None), ("danger = 2", "unknown key zones.danger"), ("[[x", "it is not")],
)
def test_an_edit_is_installed_only_if_it_is_right(root, config, safegap, tmp_path, line, mistake):
    is_taken = mistake is None
    install(request(root, config), print)
    editor = put(tmp_path, "editor", f"#!/bin/sh\nprintf '[zones]\\n{line}\\n' >> \"$1\"\n")
    editor.chmod(0o755)

    done = safegap(
        "install", "--edit", "--root", root, "--pi", 4, env=os.environ | {"VISUAL": editor}
    )

    assert (done.returncode == 0) == is_taken, done.stderr
    assert (f"nothing changed: {mistake}" in done.stderr) != is_taken
    assert (line in (root / "etc/safegap/config.toml").read_text()) == is_taken
