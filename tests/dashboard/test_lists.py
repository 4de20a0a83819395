import csv
import html
import io
import re
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from urllib.parse import parse_qs

import pyarrow.parquet as pq
import pytest
from dashboard.small_fleet import DRAWN_TRIPS, FORMULA, ODD_TRIP, SCRIPT, only_trips

from fleet_app.dashboard import trips as trip_pages
from fleet_app.dashboard.context import Fleet
from fleet_app.dashboard.drivers import all_drivers
from fleet_app.dashboard.settings import Settings
from fleet_app.receiver.registry import Registry
from fleet_app.training.corrections import read_corrections
from fleet_app.warehouse.warehouse import Warehouse


def listed(response, path="trip"):
    queries = re.findall(rf'href="/{path}\?([^"]+)"', response.text)
    return [parse_qs(html.unescape(query))["id"][0] for query in queries]


@pytest.fixture(scope="module")
def stored(fleet):
    return {row["trip"]: row for row in Warehouse(fleet.root).query("SELECT * FROM trips")}


@pytest.mark.parametrize("sort", ["distance_km", "-distance_km", "-start_utc", "phase"])
def test_pages_hold_each_trip_once_in_order_with_unknowns_last(fleet, stored, sort):
    trips = [t for page in (1, 2, 3) for t in listed(fleet.get("/trips", sort=sort, page=page))]
    assert sorted(trips) == sorted(stored)
    values = [stored[trip][sort.lstrip("-")] for trip in trips]
    known = sorted((v for v in values if v is not None), reverse=sort[0] == "-")
    assert values == known + [None] * (len(values) - len(known))


def test_filters_apply_alike_to_the_list_and_its_exports(fleet, stored):
    days = sorted(trip["start_utc"].date() for trip in stored.values() if trip["start_utc"])
    since, until = days[10], days[-10]
    chosen = {"driver": "P002", "since": since, "until": until, "kind": "alerts", "phase": ""}
    wanted = {
        name
        for name, trip in stored.items()
        if trip["participant"] == "P002"
        and trip["alerts_due"]
        and since <= trip["start_utc"].date() <= until
    }
    assert 0 < len(wanted) < DRAWN_TRIPS / 4
    assert set(listed(fleet.get("/trips", **chosen))) == wanted
    rows = csv.DictReader(
        io.StringIO(fleet.get("/trips.csv", **chosen).content.decode("utf-8-sig"))
    )
    assert {row["trip"] for row in rows} == wanted
    table = pq.read_table(io.BytesIO(fleet.get("/trips.parquet", **chosen).content))
    assert set(table["trip"].to_pylist()) == wanted
    assert table.schema.field("distance_km").metadata == {b"unit": b"km"}
    assert listed(fleet.get("/trips", search="<SCRIPT>")) == [ODD_TRIP]
    assert listed(fleet.get("/trips", search="' OR true --")) == []
    assert listed(fleet.get("/drivers", name="p00", sort="-participant"), "driver")[0] == "P004"


def test_a_driver_s_rate_pools_sums_and_follows_the_store(tmp_path):
    Registry(tmp_path, create=True)
    site, mine = Fleet(tmp_path, Settings()), {"participant": "A"}
    assert all_drivers(site) == []
    short = mine | {"trip": "1", "gap_km": 1.0, "tailgating_km": 1.0}
    long = mine | {"trip": "2", "gap_km": 99.0, "tailgating_km": 24.0}
    site.warehouse.add([only_trips(short, long, mine | {"trip": "3", "distance_km": 500.0})])
    (driver,) = all_drivers(site)
    assert (driver["tailgating_km_per_100km"], driver["total_score"]) == (25, 50)
    assert driver["speeding_score"] is None


def test_a_download_in_many_periods_has_each_trip_once_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(trip_pages, "LEAST_SORTED_TOGETHER", 2)
    monkeypatch.setattr(trip_pages, "download", lambda stem, suffix, write: write(file))
    Registry(tmp_path, create=True)
    site, file = Fleet(tmp_path, Settings()), io.BytesIO()
    starts = [*(datetime(year, 1, 1, tzinfo=UTC) for year in (1969, 2026, 2027, 2099)), None]
    made = [{"trip": f"t{n:02}", "participant": "A", "start_utc": starts[n % 5]} for n in range(15)]
    site.warehouse.add([only_trips(*reversed(made))])
    trip_pages.export(site, trip_pages.TripFilter(driver="A"), "parquet")
    wanted = [trip["trip"] for first in range(5) for trip in made[first::5]]
    assert pq.read_table(file)["trip"].to_pylist() == wanted
    assert pq.ParquetFile(file).num_row_groups > 3


def test_a_wrong_address_gets_its_cause(fleet):
    for path, status, cause in (
        ("/trips?sort=1;drop", 400, "sorts only by"),
        ("/trips?since=May", 400, "no date"),
        ("/trips.csv?kind=x", 400, "no such kind"),
        ("/drivers?page=x", 400, "wrong page"),
        ("/trip?id=x", 404, "no such trip"),
        ("/driver?id=x%00", 404, "no such driver"),
        ("/wrong.csv?trip=bare&alert=0", 404, "no readings"),
        (f"/trips?page={10**30}", 200, "Page 3 of 3"),
    ):
        response = fleet.get(path)
        assert (response.status_code, cause in response.text) == (status, True), path


def test_a_formula_stays_text_in_exports(fleet):
    (row,) = csv.DictReader(
        io.StringIO(fleet.get("/trips.csv", driver=FORMULA).content.decode("utf-8-sig"))
    )
    assert (row["trip"], row["participant"]) == ("'=1+1", "'=1+1")
    report = fleet.get("/trip.html", id=ODD_TRIP)
    assert re.fullmatch(
        r'attachment; filename="[\w-]+\.html"', report.headers["Content-Disposition"]
    )
    assert SCRIPT not in report.text
    assert 'src="/static' not in report.text


def test_marked_alerts_replay_to_the_same_alert_and_can_be_corrected(fleet, tmp_path):
    zipfile.ZipFile(io.BytesIO(fleet.get("/wrong.zip").content)).extractall(tmp_path)
    folder = tmp_path / "marked-wrong"
    with (folder / "index.csv").open(newline="", encoding="utf-8-sig") as file:
        index = list(csv.DictReader(file))
    assert {"'=1+1", SCRIPT} <= {row["group"] for row in index}
    assert {path.name for path in folder.iterdir()} == {"index.csv", *(r["file"] for r in index)}
    clip = next(row for row in index if (row["trip"], row["kind"]) == (ODD_TRIP, "collision"))
    one = fleet.get("/wrong.csv", trip=ODD_TRIP, alert=clip["file"][:-4].rpartition("-")[2])
    assert one.content == (folder / clip["file"]).read_bytes()
    command = [sys.executable, "-m", "edge_app", "replay", folder, "--out", tmp_path / "out"]
    subprocess.run(command, check=True)
    with next((tmp_path / "out").glob(f"**/{clip['file'][:-4]}/alerts.csv")).open() as file:
        again = next(row for row in csv.DictReader(file) if row["kind"] == "collision")
    assert float(again["time_s"]) == pytest.approx(float(clip["alert_s"]), abs=0.2)
    assert clip["replays"] == "true"
    corrections = tmp_path / "corrections.csv"
    corrections.write_text(f"file,start_s,end_s,aggressive\n{clip['file']},13,17,0\n")
    assert (
        read_corrections(corrections, list(folder.glob("*-alert-*")))[0].drive.name == clip["file"]
    )


def test_an_empty_store_exports_empty_files(empty):
    assert empty.get("/trips.csv").text.count("\n") == 1
    assert len(pq.read_table(io.BytesIO(empty.get("/trips.parquet").content))) == 0
    assert len(zipfile.ZipFile(io.BytesIO(empty.get("/wrong.zip").content)).namelist()) == 1
