"""The end of a trial in one car, against a real receiver."""

import json
import os
import shutil
import subprocess
import sys
from itertools import count

import pytest
from install.card import flash, needs, put
from upload.depot import Unit, Waits, wait_for

from edge_app.core.calibration import Calibration
from edge_app.errors import SafeGapError
from edge_app.field.deinstall import last_upload
from edge_app.field.deinstall.steps import Deinstall
from edge_app.field.records import save_record
from edge_app.unit.calibration_file import save_calibration
from edge_app.unit.trip_store import changing_ledger, numbered_trips, receipt_path
from edge_app.upload.link import Denied, Link, Unavailable
from fleet_app.receiver.ledger import read_ledger
from fleet_app.receiver.stick_import import import_stick
from fleet_app.receiver.store import Store


class Cut(BaseException):
    pass


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(last_upload, "Event", Waits)
    monkeypatch.setattr(os, "sync", lambda: None)  # It would wait for every other test's files.


@pytest.fixture
def deinstall(tmp_path):
    def run(unit, stick=None, discard=False):
        job = Deinstall(unit.folder / "config.toml", tmp_path)
        return job.run(stick, discard, lambda *progress: None)

    return run


@pytest.fixture
def no_signal(monkeypatch):
    def request(*_):
        raise Unavailable("no answer from the receiver; check the network")

    return lambda: monkeypatch.setattr(Link, "request", request)


def left(unit):
    return sorted(str(path.relative_to(unit.folder)) for path in unit.folder.rglob("*"))


def account(receiver, unit, *keys):
    rows = [row for row in read_ledger(receiver.registry) if row["unit"] == unit.id]
    return tuple(rows[-1][key] for key in keys)


def test_it_sends_checks_wipes_only_its_own_and_revokes(receiver, enrolled, unit, deinstall):
    lost, forged = enrolled.record(1), enrolled.record(2)
    trips = enrolled.trips()
    forged.rename(hidden := forged.with_suffix(".hidden"))
    enrolled.send(receiver.url)
    hidden.rename(forged)
    shutil.copy(receipt_path(lost), receipt_path(forged))
    (receiver.root / "trips" / enrolled.id / lost.name).unlink()
    enrolled.record(3)
    with changing_ledger(enrolled.folder) as ledger:
        ledger.private = [3]
    save_record(enrolled.folder, "doctor", {"result": "PASS"})
    save_calibration(enrolled.folder, Calibration())
    others = ["notes.txt", "records/tax.json", "trips/holiday.mcap"]
    for name in others:
        (enrolled.folder / name).write_text("not ours")
    spare = receiver.registry.add_token(enrolled.id)

    outcome = deinstall(enrolled)

    assert (outcome.confirmed_by_receiver, outcome.token) == (sorted(trips), "revoked")
    assert receiver.stored(enrolled) == trips
    assert left(enrolled) == sorted([*others, "records", "trips"])
    assert all(receiver.registry.holder(token).revoked for token in (enrolled.token, spare))
    assert account(receiver, enrolled, "ended_how", "private") == ("de-installed", [[3, 3]])


def test_an_unsent_trip_is_kept_unless_discarded(receiver, enrolled, safegap, tmp_path):
    enrolled.record(1)
    too_big = enrolled.record(2, 2_100_000)
    command = "deinstall", "--config", enrolled.folder / "config.toml", "--root", tmp_path
    assert "add --yes" in safegap(*command, stdin=subprocess.DEVNULL).stderr

    refusal = safegap(*command, "--yes")
    assert (refusal.returncode, too_big.name in refusal.stderr) == (1, True)
    assert len(enrolled.trips()) == 2
    assert not receiver.registry.holder(enrolled.token).revoked

    done = safegap(*command, "--yes", "--discard-unsent", "--json")
    assert (json.loads(done.stdout)["discarded"], left(enrolled)) == ([too_big.name], [])
    assert account(receiver, enrolled, "discarded", "missing") == ([[2, 2]], [])


@pytest.mark.parametrize("spoilt", ["trip", "receipt"])
def test_with_no_signal_only_a_true_receipt_counts(
    receiver, enrolled, deinstall, no_signal, spoilt
):
    good, bad = enrolled.record(1), enrolled.record(2)
    enrolled.send(receiver.url)
    if spoilt == "trip":
        bad.write_bytes(b"x" + bad.read_bytes())
    else:
        receipt = json.loads(receipt_path(bad).read_text()) | {"signature": "0" * 64}
        receipt_path(bad).write_text(json.dumps(receipt))
    no_signal()

    outcome = deinstall(enrolled)

    assert (outcome.received, list(outcome.unsent)) == ([good.name], [bad.name])
    assert (outcome.wiped, len(enrolled.trips())) == (False, 2)


def test_it_works_by_stick(receiver, enrolled, deinstall, no_signal, tmp_path):
    trip, store = enrolled.record(1), Store(receiver.root, receiver.registry)
    trips = enrolled.trips()
    no_signal()

    assert list(deinstall(enrolled, tmp_path).unsent) == [trip.name]
    import_stick(store, tmp_path)
    assert deinstall(enrolled, tmp_path).token == "on the stick"
    assert (left(enrolled), receiver.registry.holder(enrolled.token).revoked) == ([], False)
    imported = import_stick(store, tmp_path)

    assert (imported.deinstalled, imported.failed) == ([enrolled.id], {})
    assert receiver.registry.holder(enrolled.token).revoked
    assert receiver.stored(enrolled) == trips
    assert not list(tmp_path.glob(f"*/{enrolled.id}/*"))


def test_the_revocation_waits_for_the_sticks_trips(receiver, enrolled, deinstall, tmp_path):
    name, store = enrolled.record(1).name, Store(receiver.root, receiver.registry)
    deinstall(enrolled, tmp_path, discard=True)
    copy = next(tmp_path.rglob(name))
    whole = copy.read_bytes()
    copy.write_bytes(whole[:-1])

    assert import_stick(store, tmp_path).deinstalled == []
    copy.write_bytes(whole)
    assert import_stick(store, tmp_path).deinstalled == [enrolled.id]
    assert account(receiver, enrolled, "arrived", "discarded") == ([[1, 1]], [])


def test_a_lost_answer_to_the_revocation(receiver, enrolled, deinstall, monkeypatch):
    enrolled.record(1)
    request = Link.request

    def deaf(link, method, path, body):
        answer = request(link, method, path, body)
        return b"" if path == "revoke" else answer

    with monkeypatch.context() as patch:
        patch.setattr(Link, "request", deaf)
        with pytest.raises(SafeGapError, match="wiped, but the token is not revoked"):
            deinstall(enrolled)

    assert (deinstall(enrolled).token, left(enrolled)) == ("revoked", [])


def test_it_can_be_cut_at_every_change_to_the_card(receiver, deinstall, monkeypatch):
    for cut_at in count():
        unit = receiver.enrol(f"cut-{cut_at}")
        unit.record(1)
        trips = unit.trips()
        unit.record(2, 2_100_000)
        changes = count()

        def fragile(change, changes=changes, cut_at=cut_at):
            def make(path, *more, **options):
                if os.path.lexists(path) and next(changes) == cut_at:
                    raise Cut
                return change(path, *more, **options)

            return make

        with monkeypatch.context() as patch:
            patch.setattr(os, "unlink", fragile(os.unlink))
            patch.setattr(os, "replace", fragile(os.replace))
            try:
                deinstall(unit, discard=True)
                break
            except Cut:
                pass
        deinstall(unit, discard=True)

        assert (left(unit), receiver.stored(unit)) == ([], trips)
        ending = account(receiver, unit, "ended_how", "discarded", "missing")
        assert ending == ("de-installed", [[2, 2]], [])
    assert cut_at >= 9


def test_a_token_revokes_only_its_own_placement(receiver, enrolled, deinstall):
    neighbour, farewell = receiver.unit("next-door"), b'{"last_trip_number": 0}'
    with pytest.raises(Denied, match="403"):
        Link(receiver.url, neighbour.id, enrolled.token).request("POST", "revoke", farewell)
    enrolled.record(1)
    enrolled.record(2)
    deinstall(enrolled)
    successor = receiver.enrol(enrolled.id, "P2")
    successor.record(1).rename(successor.folder / f"trips/{successor.id}-000001-ffffffff.mcap")

    answer = Link(receiver.url, enrolled.id, enrolled.token).request("POST", "revoke", farewell)

    assert json.loads(answer)["kind"] == "void"
    assert successor.send(receiver.url).sent
    assert neighbour.send(receiver.url).heartbeat
    assert account(receiver, successor, "arrived", "repeated", "missing") == ([[1, 1]], [], [])


def test_a_token_revoked_by_hand_ends_nothing(receiver, enrolled, deinstall):
    receiver.registry.revoke(enrolled.id)

    assert deinstall(enrolled).token == "revoked by the fleet"
    assert account(receiver, enrolled, "ended_how") == (None,)


def test_a_running_unit_seals_its_trip_and_never_starts_again(receiver, enrolled, deinstall):
    config = enrolled.folder / "config.toml"
    config.write_text(f'{config.read_text()}[outputs]\ntrace = "pins.csv"\n')
    command = [sys.executable, "-m", "edge_app", "run", "--config", config]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as daemon:
        try:
            wait_for(lambda: any(t.stat().st_size for _, t in numbered_trips(enrolled.folder)))
            outcome = deinstall(enrolled)
            daemon.wait(60)
        finally:
            daemon.kill()

    assert (len(outcome.received), list(receiver.stored(enrolled))) == (1, outcome.received)
    assert left(enrolled) == []


@needs("useradd")
def test_an_installed_card_is_left_as_it_was_flashed(receiver, enrolled, safegap, tmp_path):
    def files():
        return {p: p.read_bytes() for p in root.rglob("*") if p.is_file() and "etc" not in p.parts}

    root, config = flash(tmp_path / "card"), enrolled.folder / "config.toml"
    flashed = files()
    text = config.read_text().replace('"."', '"/var/lib/safegap"')
    config.write_text(text.replace("/absent", "/dev/ttyACM0"))
    installed = safegap("install", "--config", config, "--root", root, "--pi", "4")
    assert (root / "etc/safegap/config.toml").exists(), installed.stderr
    trip = Unit(root / "var/lib/safegap", enrolled.id, enrolled.token).record(1)
    earlier = Unit(root / "var/lib/safegap-earlier/a-1", "earlier", receiver.unit("earlier").token)
    earlier.config(receiver.url)
    set_aside = earlier.record(1)
    put(root, "var/log/journal/0a1b/system.journal", "alerts")

    outcome = json.loads(safegap("deinstall", "--root", root, "--yes", "--json").stdout)

    assert (outcome["received"], outcome["uninstalled"]) == ([trip.name, set_aside.name], True)
    assert files() == flashed
    assert not list(root.rglob("*safegap*"))
    assert receiver.registry.holder(earlier.token).revoked
