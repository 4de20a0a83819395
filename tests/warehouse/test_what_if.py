import csv
import json
import random
import shutil
import socket

import pytest
from warehouse.stores import contents, upload, write_drive

from edge_app.config import Config, MapConfig, ModelConfig
from edge_app.drives.episodes import Episode
from edge_app.errors import SafeGapError
from edge_app.model import shipped_model_dir
from fleet_app.warehouse import comparison, dispatch, pool
from fleet_app.warehouse.comparison import pair_up


@pytest.fixture
def what_if(warehouse, log, fleet, tmp_path):
    """Four trips, 0.5 s behind a car. All earn a chime but P2's, whose unit is set to 0.4 s."""
    upload(warehouse.root, log("baseline"), 1)
    upload(warehouse.root, log("warnings", marks_wrong=True), 2)
    upload(warehouse.root, log("warnings", headway_s=0.4), 1, "car-2", "P2")
    fleet("ingest", write_drive(tmp_path / "own.csv"), "--participant", "=1+1")
    (tmp_path / "own.csv").unlink()

    def run(text, *options):
        (tmp_path / "change.toml").write_text(text)
        result = fleet("what-if", "--config", tmp_path / "change.toml", *options)
        return json.loads(result.stdout) if "--json" in options else result

    return run


def counts(row):
    return tuple(row[name] for name in ("before", "after", "came", "went"))


@pytest.mark.parametrize("text", ["", "[warnings]\nchime_quiet_s = 60\n[obd]\n"])
def test_keys_that_do_not_change_give_no_difference(what_if, text):
    assert "No difference: the same 3 alerts" in what_if(text).stdout


def test_alerts_that_go_are_counted_and_listed(what_if, warehouse, tmp_path):
    before = contents(warehouse), warehouse.sources(), sorted(warehouse.root.rglob("*"))
    report = what_if("[warnings]\nheadway_s = 0.3", "--json", "--out", tmp_path / "list.csv")
    assert counts(report["total"]) == (3, 0, 0, 3)
    assert (report["total"]["marked_wrong"], report["total"]["marked_wrong_went"]) == (1, 1)
    assert report["total"]["before_per_100km"] == pytest.approx(100 * 3 / 3.2, rel=0.03)
    assert [(row["phase"], row["went"]) for row in report["by_phase"]] == [
        *(("baseline", 1), ("warnings", 1), (None, 1))
    ]
    assert {r["participant"]: r["went"] for r in report["by_driver"]} == {
        "=1+1": 1,
        "P1": 2,
        "P2": 0,
    }
    kinds = {row["kind"]: row for row in report["by_kind"]}
    assert kinds["headway"]["went"] == 3
    assert kinds["speeding"]["before_per_100km"] is None  # No limit was known.
    listed = csv.DictReader((tmp_path / "list.csv").read_text("utf-8-sig").splitlines())
    assert sorted((row["participant"], row["marked_wrong"]) for row in listed) == [
        *(("'=1+1", "false"), ("P1", "false"), ("P1", "true"))
    ]
    assert (contents(warehouse), warehouse.sources(), sorted(warehouse.root.rglob("*"))) == before


def test_a_key_at_its_default_still_overrides_a_units_own(what_if):
    text = what_if("[warnings]\nheadway_s = 0.6").stdout
    assert "3 before, 4 after (1 came, 0 went)" in text


def test_a_units_own_map_and_model_need_not_be_here(what_if, warehouse, log, fleet):
    own = Config(map=MapConfig("/on/the/unit.map"), model=ModelConfig("/on/the/unit"))
    upload(warehouse.root, log(config=own), 3)
    fleet("ingest")
    report = what_if('[map]\nfile = "/on/the/unit.map"', "--json")
    assert (report["trips"], counts(report["total"])) == (1, (1, 1, 0, 0))
    assert len(report["failed"]) == 4  # For the others this map is a change, and it is missing.
    assert any("stands in" in note for note in report["notes"])


def test_a_bad_model_or_key_is_refused(what_if, tmp_path):
    with pytest.raises(SafeGapError, match=r"manifest\.json"):
        what_if("", "--model", tmp_path)
    with pytest.raises(SafeGapError, match="did you mean headway_s"):
        what_if("[warnings]\nheadway = 1")


def test_an_alert_that_moves_a_little_is_the_same_one():
    def alerts(*spans):
        return [Episode(start, end, kind, True, "", False, False) for kind, start, end in spans]

    before = alerts(("headway", 5, 30), ("collision", 40, 41), ("collision", 46, 47))
    after = alerts(("headway", 9, 30), ("speeding", 40, 41), ("collision", 45.5, None))
    assert pair_up(before, after) == {0: 0, 2: 2}


def test_two_alerts_pair_up_whichever_began_first():
    rng = random.Random(1)

    def alert():
        start_s = rng.randrange(12) / 2
        end_s = rng.choice([None, start_s + rng.randrange(6) / 2])
        return Episode(start_s, end_s, rng.choice(["headway", "lane"]), True, "", False, False)

    for one, other in ((alert(), alert()) for _ in range(500)):
        first_end_s = min(a.end_s or a.time_s for a in (one, other))
        is_same = one.kind == other.kind and max(one.time_s, other.time_s) <= first_end_s + 1
        assert pair_up([one], [other]) == ({0: 0} if is_same else {})


def test_a_cluster_gives_the_same_and_is_sent_every_file(
    what_if, warehouse, fleet, tmp_path, monkeypatch
):
    from distributed import LocalCluster

    model = shutil.copytree(shipped_model_dir(), tmp_path / "model")
    change = "[warnings]\nheadway_s = 0.3", "--json", "--model", model
    wanted, tables = what_if(*change), contents(warehouse)
    sent = []

    def watched(work, tasks, *rest):
        tasks = list(tasks)
        sent.extend(task for task, _ in tasks)
        shutil.rmtree(model, ignore_errors=True)
        return pool.map_trips(work, tasks, *rest)

    monkeypatch.setattr(dispatch, "map_trips", watched)
    private = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        local_directory=tmp_path / "dask",
        **private,
    ) as cluster:
        assert what_if(*change, "--cluster", cluster.scheduler_address) == wanted
        result = fleet("ingest", "--rebuild", "--json", "--cluster", cluster.scheduler_address)
    assert json.loads(result.stdout)["trips"] == 4
    assert contents(warehouse) == tables
    assert [(type(task.raw), task.scratch) for task in sent] == [(bytes, None)] * 8


def test_the_new_model_is_the_one_that_runs(what_if, tmp_path, monkeypatch):
    model = shutil.copytree(shipped_model_dir(), tmp_path / "model")
    used, prepare = [], comparison.prepare
    monkeypatch.setattr(
        comparison, "prepare", lambda d, config: used.append(config.model.dir) or prepare(d, config)
    )
    assert what_if("", "--json", "--model", model)["notes"] == []
    assert [folder is not None for folder in used] == [False, True] * 4


def test_an_absent_cluster_is_named(what_if, monkeypatch):
    monkeypatch.setattr(pool, "CLUSTER_WAIT_S", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(SafeGapError, match="no Dask scheduler"):
            what_if("", "--cluster", f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
