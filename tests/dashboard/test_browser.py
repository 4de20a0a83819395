import re
from urllib.parse import urlencode

import pytest
from browser import DESK, PHONE, chromium, show, watched_page
from dashboard.small_fleet import SCRIPT

from fleet_app.dashboard.access import Access
from fleet_app.receiver.registry import Registry

PAGES = ("/", "/units", "/drivers", "/trips", "/wrong")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])
def test_pages_fit_and_names_stay_text(browser, fleet, size):
    with watched_page(browser, size, [fleet.url]) as page:
        fleet.log_in(page)
        for path in (*PAGES, "/driver?id=P001", "/driver?id=unknown"):
            show(page, fleet.url + path)
            assert not re.search(r"\b(None|nan)\b", page.inner_text("main"))
            assert (page.locator(".chart").count() == 2) == (path in ("/", "/driver?id=P001"))
        for path in ("/units", "/drivers", "/wrong", f"/trips?{urlencode({'search': SCRIPT})}"):
            show(page, fleet.url + path)
            assert SCRIPT in page.inner_text("table")
        page.get_by_role("link", name=SCRIPT, exact=True).click()
        page.wait_for_url("**/driver?*")
        assert page.inner_text("h1") == SCRIPT
        show(page, fleet.url + page.get_attribute("a[href^='/trip?']", "href"))
        assert SCRIPT in page.inner_text("main")


def test_logging_in_to_an_empty_store_and_out_again(browser, empty):
    Access(Registry(empty.root)).set_password("a long password")
    with watched_page(browser, PHONE, [empty.url]) as page:
        show(page, f"{empty.url}/units")
        page.fill("#password", "a long password")
        page.click("button")
        page.wait_for_url(f"{empty.url}/units")
        for path in PAGES:
            show(page, empty.url + path)
            assert re.search("No (trips|units|driver)|None yet", page.inner_text("main"))
        page.click("text=Log out")
        page.wait_for_url(f"{empty.url}/login")
        show(page, empty.url)
        assert page.url == f"{empty.url}/login"
