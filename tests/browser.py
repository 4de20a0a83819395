"""Opens pages in headless Chromium, and fails on what a user or a privacy officer would notice."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

DESK, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 740}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH; .ci/run shows how to install it")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, size=DESK, origins=()):
    """A request to anywhere but `origins` is stopped, and fails the test, as does any error."""
    context = browser.new_context(viewport=size, is_mobile=size is PHONE, has_touch=size is PHONE)
    problems = []

    def check(route):
        parts = urlsplit(route.request.url)
        if parts.scheme == "file" or f"{parts.scheme}://{parts.netloc}" in origins:
            route.continue_()
        else:
            problems.append(f"request to {route.request.url}")
            route.abort()

    context.route("**/*", check)
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("dialog", lambda dialog: (problems.append("a script ran"), dialog.dismiss()))
    try:
        yield page
        assert problems == []
    finally:
        context.close()


def show(page, url):
    """Waits for every chart to be drawn, and checks that the page fits its window's width."""
    response = page.goto(url)
    assert response.ok, response.status
    charts = page.locator(".chart:not([data-on-sight])")
    for index in range(charts.count()):
        charts.nth(index).locator(".main-svg").first.wait_for(state="attached")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
