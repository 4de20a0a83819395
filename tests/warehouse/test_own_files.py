"""What an analyst is told, and refused, on bringing in files by hand."""

import json
from datetime import UTC, date, datetime
from unicodedata import normalize

import pytest

from edge_app.config import Config, TrialConfig
from edge_app.schedule import Schedule


def write(path, zone="", hours=("02",)):
    rows = (f"2026-06-01T{h}:00:{s:02}{zone},60\n" for h in hours for s in range(60))
    path.write_text("Time,Speed (km/h)\n" + "".join(rows))
    return path


def test_a_file_with_no_zone_says_so_and_takes_one_later(warehouse, fleet, tmp_path):
    path, sql = write(tmp_path / "local.csv"), "SELECT start_utc, night_km FROM trips"
    assert "give --timezone" in fleet("ingest", path).stderr
    assert json.loads(fleet("retention", 30, "--dry-run", "--json").stdout)["aged_by_arrival"] == 1
    assert fleet("ingest", path, "--timezone", "Europe").exit_code == 2

    assert "taken as Europe/Berlin" in fleet("ingest", path, "--timezone", "Europe/Berlin").stderr
    (trip,) = warehouse.query(sql)
    assert trip["start_utc"] == datetime(2026, 6, 1, tzinfo=UTC)
    assert trip["night_km"] == pytest.approx(1, abs=0.03)
    assert "by their arrival" not in fleet("retention", 30, "--dry-run").output


def test_a_stated_offset_gives_the_night_also_across_a_long_pause(warehouse, fleet, tmp_path):
    fleet("ingest", write(tmp_path / "night.csv", "+09:00", ("02", "14")), "--timezone", "UTC")
    (trip,) = warehouse.query("SELECT timezone, night_km FROM trips")
    assert trip == {"timezone": "UTC+09:00", "night_km": pytest.approx(1, abs=0.05)}


def test_a_label_may_not_contradict_a_log(warehouse, fleet, log, tmp_path):
    config = Config(trial=TrialConfig("P003", Schedule(date(2027, 3, 1)), "V3", "v1"))
    (path := tmp_path / "trip.mcap").write_bytes(log("baseline", config=config))
    for option, own in (("--participant=Q", "P003"), ("--phase=feedback", "baseline")):
        result = fleet("ingest", path, option)
        assert (result.exit_code, f"is {own}, not" in result.stderr) == (1, True)
    assert warehouse.sources() == []
    assert fleet("ingest", path, "--participant=P003", "--phase=baseline").exit_code == 0


def test_files_that_are_passed_over_are_named(fleet, tmp_path):
    (folder := tmp_path / "own").mkdir()
    (folder / "van.csv").write_text("Clock,Vel\n0,30\n1,30\n")
    write(folder / "car.csv")
    assert f"passed over {folder / 'van.csv'}" in fleet("ingest", folder).stderr


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_name_is_one_person_however_its_accents_are_encoded(
    warehouse, fleet, log, tmp_path, form
):
    composed, decomposed, typed = (normalize(each, "Zoë") for each in ("NFC", "NFD", form))
    for name, zone in ((composed, "Z"), (decomposed, "")):
        path = write(tmp_path / f"drive{zone}.csv", zone)
        for spelling in (name, typed):
            assert fleet("ingest", path, "--participant", spelling).exit_code == 0
    config = Config(trial=TrialConfig(decomposed, Schedule(date(2027, 3, 1))))
    (path := tmp_path / "trip.mcap").write_bytes(log(config=config))
    fleet("ingest", path)
    assert fleet("ingest", path, "--participant", typed).exit_code == 0
    assert warehouse.query("SELECT participant FROM trips") == [{"participant": composed}] * 3

    def report(*words):
        return json.loads(fleet(*words, "--json").stdout)

    assert report("export", "--participant", typed, "--out", tmp_path / "out")["rows"]["trips"] == 3
    assert report("links", typed) == report("links")
    assert report("erase", typed, "--yes")["trips"] == 3
    assert warehouse.sources() == []
