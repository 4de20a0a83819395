import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import psutil
import pytest
from dashboard.site import serving
from upload.depot import wait_for
from upload.test_delivery import s3  # noqa: F401
from warehouse.stores import (
    contents,
    die_on_second,
    made_up,
    stop_on_second,
    trips_of,
    upload,
    write_drive,
)

from edge_app.errors import SafeGapError
from fleet_app.receiver.files import RawFiles
from fleet_app.receiver.registry import Registry
from fleet_app.receiver.store import Store
from fleet_app.warehouse import ingest, pool
from fleet_app.warehouse.dispatch import Crew, run_trips
from fleet_app.warehouse.ingest import ingest_pending
from fleet_app.warehouse.pool import KILLED
from fleet_app.warehouse.task import tables_of
from fleet_app.warehouse.warehouse import Warehouse


def raw_path(warehouse, trip):
    return next(warehouse.root / s["location"] for s in warehouse.sources() if s["trip"] == trip)


def test_uploads_go_in_once_under_their_placement(root, log, in_process):
    early = upload(root, log(), 1)  # Before the store has a catalogue.
    warehouse = Warehouse(root)
    late = upload(root, log("baseline"), 1, "car-2", participant=None)
    assert warehouse.waiting() == 2
    assert [ingest_pending(root).trips for _ in range(2)] == [2, 0]
    assert warehouse.query("SELECT trip, participant, unit, phase FROM trips ORDER BY 1") == [
        {"trip": early, "participant": "P1", "unit": "car-1", "phase": None},
        {"trip": late, "participant": "unit", "unit": "car-2", "phase": "baseline"},
    ]
    assert warehouse.trip(early).trips["distance_km"][0].as_py() == pytest.approx(0.8, rel=0.01)


def test_damage_is_set_aside_but_a_cut_log_and_a_failing_disk_are_not(warehouse, log, fleet):
    data, root = log(), warehouse.root
    half = len(data) // 2
    cut, junk, holed, rotten, away = (
        upload(root, content, number)
        for number, content in enumerate(
            (data[:half], b"\xff" * 999, data[:half] + bytes(200) + data[half + 200 :], data, data)
        )
    )
    raw_path(warehouse, rotten).write_bytes(data[:-1])
    raw_path(warehouse, away).unlink()
    result = fleet("ingest")
    assert result.exit_code == 1
    assert trips_of(warehouse) == [cut]
    reasons = {row["trip"]: row["reason"] for row in warehouse.set_aside()}
    assert reasons.keys() == {junk, holed, rotten}
    assert reasons[holed].startswith(f"{holed}.mcap is corrupt after")
    assert "hash" in reasons[rotten]
    assert all(reason in result.stderr for reason in reasons.values())
    assert warehouse.waiting() == 1
    for trip in (rotten, away):
        raw_path(warehouse, trip).write_bytes(data)
    assert fleet("ingest").exit_code == 0
    assert trips_of(warehouse) == [cut, away]
    fleet("ingest", "--retry")
    assert trips_of(warehouse) == [cut, rotten, away]


def test_a_trip_that_kills_its_worker_stops_no_other(warehouse, log):
    data = log()
    trips = [upload(warehouse.root, data, number) for number in range(1, 5)]
    outcomes = list(run_trips(warehouse, die_on_second, trips, Crew(workers=1)))
    assert sorted(task.source["trip"] for task, _ in outcomes) == trips
    assert [task.source["trip"] for task, outcome in outcomes if outcome == KILLED] == [trips[1]]
    assert not list(warehouse.folder.glob("scratch-*"))


@pytest.fixture
def three_trips(warehouse, log, monkeypatch):
    """Patience is short with the second alone, so that a slow machine fails no other."""
    data, patience_s = log(), pool._patience_s
    trips = [upload(warehouse.root, data, number) for number in range(1, 4)]
    monkeypatch.setattr(
        pool, "_patience_s", lambda t: 0.2 if t.source["trip"] == trips[1] else patience_s(t)
    )
    return trips


def test_a_file_that_hangs_its_worker_is_set_aside_and_can_be_retried(warehouse, three_trips):
    first, hanging, last = three_trips
    raw = raw_path(warehouse, hanging)
    kept = raw.rename(raw.with_suffix(".kept"))
    os.mkfifo(raw)  # Opening it never returns, as on a dead network disk.
    (problem,) = ingest_pending(warehouse.root, Crew(workers=2)).set_aside
    assert (problem["file"], "gave no answer" in problem["reason"]) == (f"{hanging}.mcap", True)
    assert (trips_of(warehouse), warehouse.waiting()) == ([first, last], 0)
    kept.replace(raw)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool, "_patience_s", lambda _: pool.LEAST_PATIENCE_S)
        assert ingest_pending(warehouse.root, retry=True).trips == 1


def test_a_stopped_worker_is_ended(warehouse, three_trips):
    ((_, outcome),) = run_trips(warehouse, stop_on_second, three_trips[1:2], Crew())
    assert "gave no answer" in outcome.reason
    assert psutil.STATUS_STOPPED not in [child.status() for child in psutil.Process().children()]


def test_a_cluster_that_stalls_is_named_and_its_work_is_kept(warehouse, three_trips, monkeypatch):
    first, hanging, last = three_trips
    attempt, freed = pool.attempt, Event()

    @contextmanager
    def cluster(_):
        with ThreadPoolExecutor(2) as executor:
            try:
                yield pool.Workers(executor, 2, (), is_ours=False)
            finally:
                freed.set()

    def hang(work, task):
        return freed.wait() if task.source["trip"] == hanging else attempt(work, task)

    monkeypatch.setattr(pool, "_on_cluster", cluster)
    monkeypatch.setattr(pool, "attempt", hang)
    with pytest.raises(SafeGapError, match=f"the cluster gave no answer .* on {hanging}.mcap;"):
        ingest_pending(warehouse.root, Crew("a stand-in"))
    assert (trips_of(warehouse), warehouse.waiting()) == ([first, last], 1)


def test_a_kill_and_then_two_ingests_at_once_give_each_trip_once(warehouse, log):
    data = log()
    trips = [upload(warehouse.root, data, number) for number in range(12)]
    script = (
        "import sys, pathlib, fleet_app.warehouse.ingest as i; i.ROWS_PER_COMMIT = 1; "
        "print(i.ingest_pending(pathlib.Path(sys.argv[1]), i.Crew(workers=1)).trips)"
    )

    def start():
        command = [sys.executable, "-c", script, warehouse.root]
        return subprocess.Popen(command, stdout=subprocess.PIPE)

    with start() as first:
        wait_for(warehouse.version)
        first.kill()
    done = len(trips_of(warehouse))
    with start() as one, start() as other:
        assert done + int(one.stdout.read()) + int(other.stdout.read()) == len(trips)
    assert trips_of(warehouse) == trips
    assert len(warehouse.query("FROM rows")) == 40 * len(trips)


def test_a_trip_erased_during_its_ingest_stays_erased(warehouse, log, in_process, monkeypatch):
    trip = upload(warehouse.root, log(), 1)

    def erasing(unpacked):
        warehouse.remove([trip])
        return tables_of(unpacked)

    monkeypatch.setattr(ingest, "tables_of", erasing)
    assert ingest_pending(warehouse.root).trips == 0
    assert (trips_of(warehouse), warehouse.sources(), warehouse.waiting()) == ([], [], 0)


def test_rebuild_replaces_old_formats_and_damaged_tables(warehouse, log, fleet, tmp_path):
    upload(warehouse.root, log(), 1)
    fleet("ingest", write_drive(tmp_path / "a.csv"), "--phase", "baseline")
    wanted = contents(warehouse)
    warehouse.registry.query("UPDATE parts SET format_version = 0")
    with pytest.raises(SafeGapError, match="--rebuild"):
        warehouse.query("FROM trips")
    fleet("ingest", "--rebuild")
    assert contents(warehouse) == wanted
    next(warehouse.folder.glob("*/rows.parquet")).write_bytes(b"rot")
    fleet("ingest", "--rebuild")
    assert contents(warehouse) == wanted
    warehouse.add([made_up("no raw file")])
    wanted = contents(warehouse)
    fleet("ingest", "--rebuild")
    assert contents(warehouse) == wanted


def test_files_are_known_by_their_bytes_and_kept(warehouse, fleet, tmp_path):
    folder = tmp_path / "phone"
    first = write_drive(folder / "monday" / "drive.csv")
    write_drive(folder / "tuesday" / "drive.csv", speed_kmh=36)
    (folder / "twin.csv").write_bytes(first.read_bytes())
    (folder / "photo.jpg").write_bytes(b"\xff")
    report = json.loads(fleet("ingest", folder, "--participant", "Ann", "--json").stdout)
    assert (report["trips"], report["already_held"], report["passed_over"]) == (2, 1, 1)
    assert json.loads(fleet("ingest", folder, "--json").stdout)["already_held"] == 3
    assert "already Ann's" in fleet("ingest", first, "--participant", "Bob").stderr
    assert fleet("ingest", folder / "photo.jpg").exit_code == 1
    kept = [raw_path(warehouse, source["trip"]) for source in warehouse.sources("Ann")]
    assert sorted(kept) == sorted((warehouse.root / "imports").iterdir())
    assert first.read_bytes() in [path.read_bytes() for path in kept]
    fleet("ingest", first, "--phase", "baseline")
    sql = "SELECT participant, alerts_due, alerts_sounded FROM trips WHERE phase = 'baseline'"
    assert warehouse.query(sql) == [{"participant": "Ann", "alerts_due": 1, "alerts_sounded": 0}]
    assert len(trips_of(warehouse)) == 2


def test_a_mapping_is_kept_with_the_copy(warehouse, fleet, tmp_path):
    table = tmp_path / "logger.csv"
    table.write_text("Zed,Vee\n" + "".join(f"{n},10\n" for n in range(101)))
    assert fleet("ingest", table).exit_code == 1
    result = fleet("ingest", table, "--column", "time=Zed [s]", "--column", "speed=Vee [m/s]")
    assert result.exit_code == 0, result.stderr
    table.unlink()
    assert fleet("ingest", "--rebuild").exit_code == 0
    assert warehouse.query("SELECT round(distance_km, 1) AS km FROM trips") == [{"km": 1.0}]


@pytest.mark.parametrize("name", ["renamed.mcap", "car-1-000001-0123abcd.mcap"])
def test_a_log_brought_by_hand_and_then_uploaded_counts_once(warehouse, log, fleet, tmp_path, name):
    (tmp_path / name).write_bytes(data := log())
    fleet("ingest", tmp_path / name, "--participant", "P1")
    upload(warehouse.root, data, 1, name="car-1-000001-0123abcd.mcap")
    fleet("ingest")
    assert len(trips_of(warehouse)) == 1
    assert len({source["location"] for source in warehouse.sources("P1")}) == 2


def test_the_server_ingests_by_itself_at_low_priority(warehouse, log):
    first, niceness = upload(warehouse.root, log(), 1), set()

    def is_done():
        for child in psutil.Process(served.process.pid).children(recursive=True):
            try:
                if child.ppid() != served.process.pid:
                    niceness.add(child.nice())
            except psutil.NoSuchProcess:
                pass
        return not warehouse.waiting()

    with serving(warehouse.root) as served:
        wait_for(is_done)
        second = upload(warehouse.root, log(), 2)
        wait_for(is_done)
    assert trips_of(warehouse) == [first, second]
    assert niceness == {min(19, psutil.Process().nice() + 10)}


def test_s3_and_local_files_are_read_and_deleted_alike(warehouse, log, in_process, s3):  # noqa: F811
    (endpoint, client), root, data = s3, warehouse.root, log()
    local = upload(root, data, 1)
    Store(root, Registry(root), f"s3://fleet/trial?endpoint={endpoint}")
    remote, lost = upload(root, data, 2), upload(root, data, 3)
    client.delete_object(Bucket="fleet", Key=f"trial/trips/car-1/{lost}.mcap")
    result = ingest_pending(root)
    assert trips_of(warehouse) == [local, remote]
    assert (len(result.failed), result.set_aside, warehouse.waiting()) == (1, [], 1)
    for source in warehouse.sources():
        RawFiles(root, warehouse.registry).delete(source["location"])
    assert not client.list_objects_v2(Bucket="fleet").get("Contents")
    assert not list(Path(root).glob("trips/*/*"))
