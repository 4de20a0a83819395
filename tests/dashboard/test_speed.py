"""Prints each page's time at the harsh-events paper's size. Run it with -m soak -rP."""

import time
from urllib.parse import urlencode

import psutil
import pytest
from dashboard.site import serving
from dashboard.small_fleet import only_trips

from fleet_app.simulation.bulk_store import PAPER_TRIPS, fill_bulk_store
from fleet_app.trial.links import link_path
from fleet_app.warehouse.warehouse import Warehouse


def time_pages(root):
    warehouse = Warehouse(root)
    (trip,) = warehouse.query("SELECT trip, participant FROM moments LIMIT 1")
    paths = [
        *("/", "/units", "/drivers", f"/driver?{urlencode({'id': trip['participant']})}"),
        *("/trips", "/trips?page=3500&sort=total_score", "/trips?search=p1&kind=alerts"),
        *(f"/trip?{urlencode({'id': trip['trip']})}", "/wrong", "/map", "/results"),
        link_path(warehouse.registry, trip["participant"]),
    ]
    print(f"{'Seconds (server CPU)':<36} {'new server':>13} {'again':>13} {'new trip':>13}")
    for path in paths:
        with serving(root) as served:
            served.get("/login")
            times = [timed(served, path), timed(served, path)]
            warehouse.add([only_trips({"trip": f"at {time.monotonic()}", "participant": "new"})])
            times.append(timed(served, path))
        print(f"{path[:36]:<36}", *times, flush=True)


def timed(served, path):
    server = psutil.Process(served.process.pid)
    began_s, used_s = time.monotonic(), sum(server.cpu_times()[:2])
    assert served.get(path).status_code == 200
    return f"{time.monotonic() - began_s:6.2f} ({sum(server.cpu_times()[:2]) - used_s:4.2f})"


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_every_page_answers_at_full_size(tmp_path):
    fill_bulk_store(tmp_path)
    assert Warehouse(tmp_path).query("SELECT count(*) AS n FROM trips") == [{"n": PAPER_TRIPS}]
    time_pages(tmp_path)
