import csv
import json

import pytest
from dashboard.site import serving
from dashboard.small_fleet import only_trips

from edge_app.errors import SafeGapError
from fleet_app.privacy.export import export
from fleet_app.receiver.registry import Registry
from fleet_app.warehouse.thresholds import read_fitted
from fleet_app.warehouse.warehouse import Warehouse

RESULTS = {
    "study": "harsh-events",
    "format_version": 1,
    "trips": 1200,
    "thresholds_per_100km": {"ha": 60.0, "hb": 12.5},
}


def trip(name, rate):
    rates = {f"harsh_{kind}_per_100km": rate for kind in ("accelerations", "brakings")}
    return only_trips({"trip": name, "participant": "P1", **rates})


def flags(rows):
    return {r["trip"]: (r["dangerous_accelerations"], r["dangerous_brakings"]) for r in rows}


def test_old_and_new_trips_follow_the_thresholds_everywhere_until_they_are_reset(tmp_path, safegap):
    Registry(root := tmp_path / "store", create=True)
    warehouse = Warehouse(root)
    warehouse.add([trip("old", 50.0), trip("at", 12.5), trip("blind", None)])
    (tmp_path / "results.json").write_text(json.dumps(RESULTS))
    with serving(root) as site:
        assert "1 found" in site.get("/trips", kind="dangerous").text
        warehouse.add([trip("mild", 20.0)])
        assert "1 found" in site.get("/trips", kind="dangerous").text

        done = safegap("fleet", "ingest", "--store", root, "--thresholds", tmp_path)

        assert "2 found" in site.get("/trips", kind="dangerous").text
        warehouse.add([trip("new", 13.0)])
        braking = dict.fromkeys(("old", "mild", "new"), (False, True))
        expected = braking | {"at": (False, False), "blind": (None, None)}
        assert flags(warehouse.query("FROM trips")) == expected
        assert flags(warehouse.trip(name).trips.to_pylist()[0] for name in expected) == expected
        export(warehouse, tmp_path / "export", tables=["trips"])
        for data in (site.get("/trips.csv").content, (tmp_path / "export/trips.csv").read_bytes()):
            text = data.decode("utf-8-sig")
            assert flags(csv.DictReader(text.splitlines()))["old"] == ("false", "true")
        pages = site.get("/trips"), site.get("/driver", id="P1"), site.get("/trip", id="blind")
        for text in (done.stdout, *(page.text for page in pages)):
            assert "or 12.50 harsh brakings per 100 km: fitted to 1,200 trips" in text

        safegap("fleet", "ingest", "--store", root, "--reset-thresholds")

        assert "45.40 harsh brakings per 100 km: the published" in site.get("/trips").text
        found = flags(warehouse.query("FROM trips"))
        assert (found["old"], found["new"]) == ((True, True), (False, False))


@pytest.mark.parametrize(
    "change",
    [
        {"study": "zones"},
        {"format_version": 99},
        {"thresholds_per_100km": {"ha": None, "hb": 1}},
        {"thresholds_per_100km": {"ha": -1, "hb": 1}},
    ],
)
def test_results_without_two_sound_thresholds_are_refused(tmp_path, change):
    (path := tmp_path / "results.json").write_text(json.dumps(RESULTS | change))

    with pytest.raises(SafeGapError, match=r"results\.json has"):
        read_fitted(path)
