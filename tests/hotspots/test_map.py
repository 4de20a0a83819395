"""The map in a real server and a real browser, for a fleet in two towns 400 km apart."""

import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pyarrow as pa
import pytest
from browser import DESK, PHONE, chromium, show, watched_page
from dashboard.site import serving
from playwright.sync_api import expect
from report.logs import ORIGIN, tables_of, write_log

from edge_app.core.geometry import moved
from fleet_app.hotspots.counts import hotspots
from fleet_app.pages.maps import View, mercator_deg
from fleet_app.receiver.registry import Registry
from fleet_app.tables.passes import cell_of
from fleet_app.warehouse.warehouse import Warehouse

NAME = "<script>alert(1)</script>&=1+1"
FAR = moved(ORIGIN, 400_000, 0)
PLANTED = moved(ORIGIN, 0, 20 * 72)


def copies(tables, name, count, phase):
    for number in range(count):
        labels = {"trip": f"{name} {number}", "participant": f"P{number % 4}", "phase": phase}
        yield type(tables)(*(relabelled(table, labels) for table in tables))


def relabelled(table, labels):
    for index, (name, text) in enumerate(labels.items()):
        table = table.set_column(index, name, pa.repeat(text, len(table)))
    return table


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The far road is busy, and has more alerts than the planted place, in a smaller share."""
    folder = tmp_path_factory.mktemp("map")
    root = folder / "store"
    root.mkdir()
    Registry(root, create=True)

    def trips(name, count, phase="warnings", **log):
        return copies(tables_of(write_log(folder / "a.csv", 120, **log)), name, count, phase)

    Warehouse(root).add(
        [
            *trips(NAME, 6, close_s=[70]),
            *trips("calm", 4, "baseline"),
            *trips("blind", 30, without=["gap_m"]),
            *trips("busy", 150, origin=FAR),
            *trips("busy and close", 7, origin=FAR, close_s=[70]),
            *trips("once", 1, origin=moved(ORIGIN, 5000, 0), close_s=[70]),
            *trips("at home", 9, origin=moved(ORIGIN, 9000, 0), close_s=[5]),
        ]
    )
    return root


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def site(root):
    with serving(root) as site:
        yield site


def test_the_planted_place_leads_counting_only_passes_that_could_have_seen_it(root):
    ranking, details = hotspots(Warehouse(root), "gap_alert")
    assert [(p.hits, p.passes) for p in ranking.places] == [(6, 10), (7, 157)]
    assert ranking.places[0].cell == cell_of(*PLANTED)
    assert details[ranking.places[0].cell]["drivers"] == 4


def test_filters_by_phase_and_area(root):
    warehouse, y = Warehouse(root), float(mercator_deg(FAR[0]))
    assert hotspots(warehouse, "gap_alert", "baseline")[0].places == []
    assert hotspots(warehouse, "gap_alert", "warnings")[0].places[0].passes == 6
    for west in (FAR[1] - 1, FAR[1] + 359):
        area = View(west, y - 1, west + 2, y + 1)
        assert [p.hits for p in hotspots(warehouse, "gap_alert", view=area)[0].places] == [7]


def test_any_harsh_event_counts_passes_that_had_only_some_sensors(root):
    assert hotspots(Warehouse(root), "harsh")[0].passes > 1000


@pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])
def test_from_the_map_to_a_place_to_a_trip(browser, site, size):
    with watched_page(browser, size, [site.url]) as page:
        site.log_in(page)
        show(page, f"{site.url}/map")
        page.locator(".roads img").wait_for()
        expect(page.locator(".scale")).to_contain_text("km")
        expect(page.locator("#places tr").nth(1)).to_contain_text("60%")
        show(page, site.url + page.locator("#places a").first.get_attribute("href"))
        page.get_by_role("link", name=f"{NAME} 0").click()
        expect(page.locator("h1")).to_have_text(f"Trip {NAME} 0")
        page.locator(".map .main-svg").first.wait_for()


def test_zooming_redraws_the_roads_and_narrows_the_list(browser, site):
    with watched_page(browser, DESK, [site.url]) as page:
        site.log_in(page)
        show(page, f"{site.url}/map")
        roads = page.locator(".roads img")
        wide = roads.get_attribute("src")
        page.get_by_label("Zoom in").click()
        expect(roads).not_to_have_attribute("src", wide)
        page.get_by_label("Only the area in view").check()
        page.get_by_role("button", name="Show").click()
        expect(page.locator("#finding")).to_contain_text("Unknown: no pass here")


def test_what_no_sensor_covered_is_unknown_and_a_bad_address_is_explained(site):
    assert "had a known speed limit" in site.get("/map", kind="speeding").text
    for wrong in ({"kind": "x"}, {"phase": "x"}, {"view": "1,2"}, {"view": "0,0,nan,1"}):
        assert site.get("/map", **wrong).status_code == 400
    assert site.get("/map/roads.svg", view="1,1,1,1").status_code == 400
    assert site.get("/map/place", cell=1).status_code == 404
    assert not site.stranger().get("/map/roads.svg?view=0,0,9,90").is_success


def test_an_empty_store_says_what_is_missing(tmp_path):
    Registry(tmp_path, create=True)
    with serving(tmp_path) as site:
        assert "The map needs GPS" in site.get("/map").text
        assert site.get("/map/roads.svg", view="0,0,1,1").is_success


@contextmanager
def tile_server():
    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"/>')

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_tiles_are_credited_and_lie_in_the_right_place(browser, root):
    with (
        tile_server() as tiles,
        serving(root, "--tiles", tiles + "/{z}/{x}/{y}.png") as site,
        watched_page(browser, DESK, [site.url, tiles]) as page,
    ):
        site.log_in(page)
        show(page, f"{site.url}/map")
        expect(page.locator(".credit")).to_contain_text("OpenStreetMap")
        zoom = int(re.search(r"/(\d+)/", page.locator(".tiles img").first.get_attribute("src"))[1])
        north = np.log(np.tan(np.pi / 4 + np.radians(PLANTED[0]) / 2)) / np.pi
        x, y = 2**zoom * (PLANTED[1] + 180) / 360, 2**zoom * (1 - north) / 2
        tile = page.locator(f'.tiles img[src$="/{zoom}/{int(x)}/{int(y)}.png"]')
        expect(tile).not_to_have_js_property("naturalWidth", 0)
        box, disc = tile.bounding_box(), page.locator(".point").last.bounding_box()
        for edge, length, share in (("x", "width", x % 1), ("y", "height", y % 1)):
            middle = disc[edge] + disc[length] / 2
            assert box[edge] + share * box[length] == pytest.approx(middle, abs=2)
        page.mouse.click(disc["x"] + disc["width"] / 2, disc["y"] + disc["height"] / 2, delay=50)
        expect(page.locator("h1")).to_contain_text("Near")
