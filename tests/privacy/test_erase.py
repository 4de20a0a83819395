"""After erasure no byte of the store tells of the participant, and nobody else has lost any."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from msgspec.structs import replace
from privacy.stores import EARLIER, LATER, OTHER, THEM
from upload.depot import Receiver, Unit, wait_for
from upload.test_delivery import s3  # noqa: F401

from edge_app.config import UnitConfig, load_config
from edge_app.errors import SafeGapError
from edge_app.unit.trip_store import trips_dir
from edge_app.upload.protocol import sha256_of
from fleet_app.privacy import deletion, erasure
from fleet_app.receiver.files import LocalFiles
from fleet_app.receiver.heartbeats import record_heartbeat, take_farewell
from fleet_app.receiver.pieces import Pieces
from fleet_app.receiver.store import Rejected, Store
from fleet_app.simulation.trips import FITTED, simulate_trip
from fleet_app.warehouse import ingest
from fleet_app.warehouse.imports import take_in
from fleet_app.warehouse.writer import Writer


class Killed(BaseException):
    pass


def die(*args, **options):
    raise Killed


def test_nothing_of_theirs_is_left_and_the_others_keep_everything(desk):
    desk.registry.query("CREATE TABLE added_later (trip TEXT, note TEXT)")
    desk.registry.query("INSERT INTO added_later VALUES (?, '')", desk.card(THEM)[0].stem)
    others = {who: desk.snapshot(who) for who in (EARLIER, LATER, OTHER)}
    places = {path.split("/")[0] for path, _ in desk.traces(desk.marks(THEM))}
    assert places >= {"registry.sqlite", "trips", "tables", "set-aside", "incoming"}

    report = desk.json("erase", THEM, "--yes")

    assert (report["trips"], report["units"]) == (3, ["car-1"])
    assert desk.traces(desk.marks(THEM)) == []
    assert {who: desk.snapshot(who) for who in others} == others
    assert "erased before" in desk.run("erase", THEM).output


def test_a_mistyped_id_a_dry_run_and_a_no_erase_nothing(desk):
    before = desk.snapshot(THEM)
    with pytest.raises(SafeGapError, match=f"it has '{THEM}'.*nothing was erased"):
        desk.run("erase", THEM.lower(), "--yes")
    for wild in ("%", "", "' OR 1 --", "../store"):
        with pytest.raises(SafeGapError, match="no participant"):
            desk.run("erase", wild, "--yes")
    assert "Would erase 'Pthem2': 3 trips" in desk.run("erase", THEM, "--dry-run").output
    for answer in ("n\n", ""):
        with pytest.raises(SafeGapError, match="nothing changed"):
            desk.run("erase", THEM, answer=answer)
    assert desk.snapshot(THEM) == before


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (erasure, "_clear_incoming"),
        (deletion, "delete_rows"),
        (Writer, "remove"),
        (Writer, "sweep"),
        (erasure, "scrub"),
    ],
)
def test_an_erasure_that_was_cut_off_is_finished_by_the_next(desk, owner, step):
    with patch.object(owner, step, die), pytest.raises(Killed):
        erasure.erase(desk.warehouse, THEM)
    desk.run("erase", THEM, "--yes")
    assert desk.traces(desk.marks(THEM)) == []
    assert len(desk.warehouse.query("SELECT trip FROM trips")) == 4


def test_a_trip_that_a_crash_left_unregistered_goes_too(desk):
    holder = desk.registry.holder(desk.token(LATER))
    with patch.object(LocalFiles, "settle", die), pytest.raises(Killed):
        desk.send(holder, "car-1-000009-0badcafe.mcap", b"stored, never registered")
    assert desk.traces([b"never registered"])
    desk.run("erase", LATER, "--yes")
    assert desk.traces([b"never registered", b"0badcafe"]) == []


def test_requests_that_were_already_admitted_bring_nothing_back(desk, tmp_path):
    holder, log = desk.registry.holder(desk.token(OTHER)), desk.card(OTHER)[0]
    desk.run("erase", OTHER, "--yes")
    (piece := tmp_path / "piece").write_text(OTHER)
    pieces = Pieces(Store(desk.root, desk.registry), 10**6)
    said = f'{{"last_trip_number": 1, "who": "{OTHER}"}}'.encode()
    for late in (
        lambda: desk.send(holder, log.name, log.read_bytes()),
        lambda: record_heartbeat(desk.registry, holder, said, "usb"),
        lambda: pieces.keep("car-2", sha256_of(OTHER.encode()), piece),
    ):
        with pytest.raises(Rejected, match="revoked"):
            late()
    assert not take_farewell(desk.registry, holder, said, "usb")
    assert desk.traces(desk.marks(OTHER)) == []


def test_an_upload_that_is_being_stored_is_waited_for_and_erased(desk):
    holder, data = desk.registry.holder(desk.token(OTHER)), b"stored at the last moment"
    store = Store(desk.root, desk.registry)
    facts = holder, "car-2-000003-0badcafe.mcap", sha256_of(data), len(data)
    with ThreadPoolExecutor() as pool:
        with store.locked("car-2"):
            assert not store.holds(*facts)
            erasing = pool.submit(erasure.erase, desk.warehouse, OTHER)
            wait_for(lambda: desk.registry.holder(desk.token(OTHER)).revoked)
            store.add(*facts, [data])
        erasing.result()
    assert desk.traces([*desk.marks(OTHER), data, b"0badcafe"]) == []


def test_the_old_roster_is_refused_until_they_are_allowed_back(desk):
    desk.run("erase", OTHER, "--yes")
    with pytest.raises(SafeGapError, match="car-2's participant was erased"):
        desk.enrol("car-2", OTHER)
    assert desk.traces(desk.marks(OTHER)) == []
    desk.run("erase", OTHER, "--allow-back")
    assert not desk.enrol("car-2", OTHER).revoked


def test_their_card_brings_nothing_back_under_the_units_next_token(desk):
    desk.run("erase", OTHER, "--yes")
    holder, log = desk.enrol("car-2", "Pnext5"), desk.card(OTHER)[0]
    desk.send(holder, log.name, log.read_bytes())
    with pytest.raises(Rejected, match="erased participant's"):
        desk.send(holder, "car-2-000007-0badcafe.mcap", log.read_bytes() + b"never sent before")
    assert desk.traces(desk.marks(OTHER)) == []


def test_outside_a_roster_the_logs_say_whose_a_unit_is(desk, tmp_path):
    holder = desk.registry.holder(desk.registry.add_token("solo-9"))
    config = replace(FITTED, unit=UnitConfig("solo-9"))
    simulate_trip(log := tmp_path / "solo-9-000001-0badcafe.mcap", config=config)
    desk.send(holder, log.name, log.read_bytes())
    record_heartbeat(desk.registry, holder, b'{"last_trip_number": 1}', "usb")
    assert desk.json("erase", "solo-9", "--yes")["trips"] == 1
    assert desk.traces([b"solo-9"]) == []


def test_importing_their_card_by_hand_brings_nothing_back(desk, tmp_path):
    desk.run("erase", OTHER, "--yes")
    config = load_config(desk.folder / f"kit-{OTHER}/units/car-2/config.toml")
    simulate_trip(unsent := tmp_path / "car-2-000009-0badcafe.mcap", config=config)
    (drive := tmp_path / "drive.csv").write_text("time_s,speed_kmh\n0,50\n1,50\n")

    taken = take_in(desk.warehouse, [*desk.card(OTHER), unsent])
    assert (taken.queued, len(ingest.ingest_pending(desk.root).failed)) == (1, 1)
    assert take_in(desk.warehouse, [drive], OTHER).queued == 0
    assert desk.traces([*desk.marks(OTHER), unsent.stem.encode()]) == []


def test_imported_files_go_and_an_ingest_under_way_brings_none_back(desk, tmp_path, monkeypatch):
    rows = "".join(f"{second},50,30\n" for second in range(40))
    (drive := tmp_path / "to-the-clinic.csv").write_text(f"time_s,speed_kmh,gap_m\n{rows}")
    take_in(desk.warehouse, [drive], "Pguest6")
    desk.run("export", "--out", tmp_path / "out", "--participant", "Pguest6", "--show-ends")
    assert (tmp_path / "out/raw" / drive.name).read_text() == drive.read_text()
    commit = ingest._commit

    def erase_first(warehouse, held, result):
        assert held
        erasure.erase(desk.warehouse, "Pguest6")
        commit(warehouse, held, result)

    monkeypatch.setattr(ingest, "_commit", erase_first)
    ingest.ingest_pending(desk.root)
    assert desk.traces([b"Pguest6", b"to-the-clinic", rows.encode()]) == []


@pytest.mark.soak
def test_beside_a_running_server_whose_unit_then_gets_nowhere(desk, tmp_path):
    with Receiver(desk.folder) as receiver:
        erasure.erase(desk.warehouse, OTHER)
        unit = Unit(tmp_path / "car", "car-2", desk.token(OTHER))
        shutil.copy(desk.card(OTHER)[0], trips_dir(unit.folder))
        assert "HTTP 401" in unit.send(receiver.url).problem
        assert desk.traces(desk.marks(OTHER)) == []


def test_s3_objects_are_exported_and_erased(desk, s3, tmp_path):  # noqa: F811
    endpoint, client = s3
    Store(desk.root, desk.registry, f"s3://fleet/study?endpoint={endpoint}")
    for who in (OTHER, LATER):  # Offered again, so each has a copy in both places.
        log = desk.card(who)[0]
        desk.send(desk.registry.holder(desk.token(who)), log.name, log.read_bytes())
    desk.run("export", "--out", tmp_path / "out", "--participant", OTHER, "--show-ends")
    for log in desk.card(OTHER):
        assert (tmp_path / "out/raw" / log.name).read_bytes() == log.read_bytes()
    desk.run("erase", OTHER, "--yes")
    keys = [entry["Key"] for entry in client.list_objects_v2(Bucket="fleet")["Contents"]]
    assert keys == [f"study/trips/car-1/{desk.card(LATER)[0].name}"]
    assert desk.traces(desk.marks(OTHER)) == []
