"""The report's file in a browser that can reach nothing."""

import pyarrow as pa
import pytest
from browser import DESK, PHONE, chromium, show, watched_page
from playwright.sync_api import expect
from report.logs import tables_of, write_log

from fleet_app.report.page import render_report

TEXT = "</script><script>alert(1)</script><a href='//x'>=1+1</a> %{x} \"&amp;"
POSITION = ["latitude", "longitude"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "a.csv"
    return tables_of(write_log(log, 800, close_s=range(30, 800, 90)))


def opened(page, tables, folder):
    (folder / "a.html").write_text(render_report(tables, True))
    show(page, (folder / "a.html").as_uri())


def with_all(table, **values):
    rows = [row | values for row in table.to_pylist()]
    return pa.Table.from_pylist(rows, table.schema)


def test_a_click_on_an_alert_draws_its_seconds_and_paper_gets_the_unfolded(
    browser, eventful, tmp_path
):
    with watched_page(browser) as page:
        opened(page, eventful, tmp_path)
        last = page.locator("details[id^=alert-]").last
        expect(last.locator(".main-svg")).to_have_count(0)
        dot = page.locator(".chart").first.locator(".point").last
        dot.scroll_into_view_if_needed()
        dot.click(force=True, delay=50)
        expect(last.locator(".main-svg").first).to_be_visible()
        expect(last.locator("summary")).to_contain_text("following 0.45 s behind at 72 km/h")
        expect(last.locator(".now td")).to_have_text(["alert", "72", "9.0", "0.4"])
        expect(last.locator("tr").nth(1).locator("td")).to_have_text(["-10", "72", "60.0", "3.0"])
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        drawn = page.locator(".js-plotly-plot .main-svg:first-child")
        assert [svg.get_attribute("width") for svg in drawn.all()] == ["660"] * 2 + ["330"] * 7


@pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])
def test_users_text_stays_text(browser, eventful, tmp_path, size):
    names = dict.fromkeys(("trip", "file", "participant", "vehicle", "ended"), TEXT)
    tables = eventful._replace(
        trips=with_all(eventful.trips, notes=[TEXT], origin="unit", **names),
        alerts=with_all(eventful.alerts, reason=TEXT),
    )
    with watched_page(browser, size) as page:
        opened(page, tables, tmp_path)
        for part in ("h1", ".notes", "#record", "summary"):
            expect(page.locator(part).first).to_contain_text(TEXT)
        if size is DESK:
            page.locator(".map .point").last.hover(force=True)
            expect(page.locator(".map .hovertext")).to_contain_text(TEXT)
        expect(page.locator("main a")).to_have_count(0)


@pytest.mark.parametrize(
    ("seconds", "without", "said"),
    [
        (3, [], ["the trip is under 100 m", "all of it lies within 300 m", "No alert was due"]),
        (60, ["gap_m", *POSITION], ["no usable reading of the gap", "the log has no positions"]),
    ],
)
def test_a_thin_log_says_what_it_lacks(browser, tmp_path, seconds, without, said):
    with watched_page(browser, PHONE) as page:
        opened(page, tables_of(write_log(tmp_path / "a.csv", seconds, without=without)), tmp_path)
        text = page.locator("main").inner_text()
        assert [words for words in said if words not in text] == []
        assert not {"None", "nan"} & set(text.split())
        ticks = page.locator(".xtick").all_text_contents()
        assert len(ticks) == len(set(ticks)) > 1


def test_a_trip_with_no_rows_still_has_a_page(eventful):
    tables = eventful._replace(rows=eventful.rows[:0], moments=eventful.moments[:0])
    assert "no readings from these seconds" in render_report(tables, False)


def test_only_the_dashboard_gets_tiles(eventful):
    for standalone in (True, False):
        page = render_report(eventful, standalone, tiles_url="https://tiles.test/{z}/{x}/{y}")
        assert ("tiles.test" in page) is not standalone
