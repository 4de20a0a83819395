import bz2
import csv
import gzip
import json
import subprocess
import sys

import pytest
from maps.streets import ORIGIN, build, osm_xml, road

from edge_app.config import Config, MapConfig
from edge_app.core.geometry import moved
from edge_app.core.samples import Position, Speed, SpeedLimit, Start
from edge_app.core.units import SECOND_NS
from edge_app.drives.replay import replay_in_memory
from edge_app.drives.trip_log_writer import TripWriter
from fleet_app.maps import build as building

STREETS = osm_xml(
    road((0, 0), (100, 0), maxspeed="30 mph"),
    road((100, 0), (200, 0), None, maxspeed="none"),
    road((0, 0), (0, 100)),
    road((0, 0), (0, -100), maxspeed="fast"),
    road((0, 0), (-100, 0), highway="cycleway", maxspeed="10"),
).encode()


@pytest.mark.parametrize(
    ("name", "pack"), [("a.osm", bytes), ("a.osm.gz", gzip.compress), ("A.OSM.BZ2", bz2.compress)]
)
def test_the_report_counts_every_road_and_the_file_has_the_credit(safegap, tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(STREETS))

    result = safegap("map", name, "--out", "new/a?,#.map", "--json", cwd=tmp_path)

    report = json.loads(result.stdout)
    counts = ("roads", "limited", "unlimited", "untagged", "unusable", "incomplete")
    assert [report[key] for key in counts] == [4, 1, 1, 1, 1, 1]
    assert report["unusable_values"] == {"fast": 1}
    (written,) = (tmp_path / "new").iterdir()
    assert b"OpenStreetMap contributors" in written.read_bytes()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("andorra.osm.pbf", "kept as unknown: 1: '90;30;90;30;90;30'"),
        ("krems.osm.gz", "Roads: 681, of which 213 have a limit"),
        ("north-bayreuth.osm.gz", "9 are unlimited"),
    ],
)
def test_the_real_extracts_build(safegap, shared_data, tmp_path, name, expected):
    assert expected in safegap("map", shared_data / "osm" / name, "--out", tmp_path / "m").stdout


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.osm", STREETS[:-40], "could not be read"),
        ("a.osm.gz", gzip.compress(STREETS)[:-40], "could not be read"),
        ("a.osm.pbf", b"<html>Not found</html>", "could not be read"),
        ("a.osm", b'<osm version="0.6"/>', "no drivable road"),
        ("a.zip", STREETS, "name a file that ends in"),
    ],
    ids=range(5),
)
def test_a_bad_extract_is_one_line_and_keeps_the_old_map(safegap, tmp_path, name, data, expected):
    old = build(tmp_path, road((0, 0), (9, 9)))
    before = old.read_bytes()
    (tmp_path / name).write_bytes(data)

    result = safegap("map", name, "--out", old, cwd=tmp_path)

    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert expected in result.stderr
    assert old.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 3


def test_no_file_but_a_map_is_replaced(safegap, tmp_path):
    (extract := tmp_path / "a.osm").write_bytes(STREETS)

    assert "in the way" in safegap("map", extract, "--out", extract).stderr
    assert extract.read_bytes() == STREETS


def test_a_map_too_big_for_memory_comes_out_the_same(tmp_path, monkeypatch):
    roads = [road((0, n), (900, n), (900, 900), maxspeed=str(10 + n)) for n in range(9)]
    whole = build(tmp_path, *roads).read_bytes()
    monkeypatch.setattr(building, "PIECES_IN_MEMORY", 3)

    assert build(tmp_path, *roads).read_bytes() == whole


def test_without_the_extra_the_command_names_it_and_the_unit_still_reads_maps(tmp_path):
    map_file = build(tmp_path, road((0, 0), (9, 9)))
    code = (
        "import sys, pathlib; sys.modules['osmium'] = None\n"
        "from edge_app.speed_map.limits import MapLimits\n"
        f"MapLimits(pathlib.Path('{map_file.name}'))\n"
        "from edge_app.cli.main import main; main()"
    )
    command = [sys.executable, "-c", code, "map", "streets.osm", "--out", "m"]

    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert result.stderr.startswith("safegap: a map needs the fleet extra")


def limits_kmh(rows_csv):
    return [row["speed_limit_kmh"] for row in csv.DictReader(rows_csv.splitlines())]


def save_drive(path, north_m=0):
    places = (moved(ORIGIN, 2 * n, north_m) for n in range(201))
    rows = (f"{n / 10},72,{place[0]},{place[1]}\n" for n, place in enumerate(places))
    path.write_text("time_s,speed_kmh,latitude,longitude\n" + "".join(rows))


def test_replay_takes_the_maps_limit_and_else_the_configs(safegap, tmp_path):
    build(tmp_path, road((-50, 0), (200, 0), maxspeed="50"), road((200, 0), (500, 0)))
    (tmp_path / "c.toml").write_text('[map]\nfile = "streets.map"\n[rules]\nspeed_limit_kmh = 90')
    save_drive(tmp_path / "a.csv")
    save_drive(tmp_path / "far.csv", north_m=5000)

    result = safegap("replay", ".", "--out", "out", "--config", "c.toml", cwd=tmp_path)

    found = limits_kmh((tmp_path / "out/a/rows.csv").read_text())
    assert (set(found[:9]), set(found[11:])) == ({"50"}, {"90"})
    (note,) = (line for line in result.stderr.splitlines() if "gave no limit" in line)
    assert "far.csv" in note


def test_replay_refuses_a_missing_map_once(safegap, tmp_path):
    (tmp_path / "c.toml").write_text('[map]\nfile = "absent.map"\n')
    save_drive(tmp_path / "a.csv")
    save_drive(tmp_path / "b.csv")

    result = safegap("replay", ".", "--out", "out", "--config", "c.toml", cwd=tmp_path)

    assert (result.returncode, result.stderr.count("no map at")) == (1, 1)


def test_a_trip_log_keeps_the_units_limits_unless_the_given_config_names_a_map(tmp_path):
    newer = Config(map=MapConfig(str(build(tmp_path, road((-50, 0), (500, 0), maxspeed="50")))))
    writer = TripWriter.create(log := tmp_path / "trip.mcap", newer, None)
    writer.write(Start(0, ("gps",)))
    for n in range(4):
        writer.write(Speed(t_ns := n * SECOND_NS, "gps", 72))
        writer.write(Position(t_ns, "gps", *moved(ORIGIN, 20 * n, 0)))
        writer.write(SpeedLimit(t_ns, "map", 80, SECOND_NS))
    writer.seal()

    runs = [replay_in_memory(log, config, False) for config in (None, Config(), newer)]

    assert [set(limits_kmh(run.files["rows.csv"])) for run in runs] == [{"80"}, {"80"}, {"50"}]
