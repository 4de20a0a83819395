"""The figures of docs/store.md. Run with -s to see them."""

import json
from itertools import cycle

import pytest
from measuring import measure
from warehouse.stores import upload

from edge_app.bench.live import probed_unit
from fleet_app.simulation.drivers import make_driver
from fleet_app.simulation.trips import Journey, simulate_trip

DISTINCT_LOGS = 36

pytestmark = pytest.mark.soak


def measured(root, *words):
    run = measure("fleet", *words, "--store", root, "--json")
    report = json.loads(run.stdout)
    print(f"\n{words[0]} of {report['trips']:,} trips: {run}")
    return report, run.peak_bytes


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("logs"), []
    for seed in range(DISTINCT_LOGS):
        path = folder / f"{seed}.mcap"
        made.append((path, simulate_trip(path, Journey(make_driver(seed, 0), seed)).duration_s))
    return made


@pytest.mark.parametrize("hours", [100, 1000])
def test_ingest_at_scale(warehouse, logs, hours):
    driven_s = 0.0
    for count, (path, duration_s) in enumerate(cycle(logs), 1):
        upload(warehouse.root, path.read_bytes(), count, f"car-{count % 30}", f"P{count % 30}")
        if (driven_s := driven_s + duration_s) >= 3600 * hours:
            break
    report, peak_bytes = measured(warehouse.root, "ingest", "--workers", "2")
    print(f"{megabytes(warehouse.root / 'trips'):.0f} MB raw, {megabytes(warehouse.folder):.0f} MB")
    assert report["trips"] == count
    assert warehouse.query("SELECT count(DISTINCT trip) AS n, sum(duration_s) AS s FROM trips") == [
        {"n": count, "s": pytest.approx(driven_s)}
    ]
    assert peak_bytes < 1e9


def test_ingest_of_every_sensor_at_full_rate(warehouse, tmp_path):
    with probed_unit(tmp_path, frames=6000) as unit:
        unit.rig.stage.run_for(60)
    (path,) = tmp_path.glob("log/trips/*.mcap")
    for number in range(120):
        upload(warehouse.root, path.read_bytes(), number)
    report, _ = measured(warehouse.root, "ingest", "--workers", "2")
    print(f"{report['duration_s']:.0f} s driven")
    assert report["trips"] == 120
