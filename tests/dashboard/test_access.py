import re
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from upload.depot import wait_for

from edge_app.errors import SafeGapError
from fleet_app.dashboard import door
from fleet_app.dashboard.access import Access, login_link_path
from fleet_app.dashboard.app import add_dashboard
from fleet_app.dashboard.login import Attempts
from fleet_app.dashboard.settings import Settings
from fleet_app.receiver.api import build_app
from fleet_app.receiver.pieces import Pieces
from fleet_app.receiver.registry import Registry
from fleet_app.receiver.store import Store
from fleet_app.trial.links import link_path

PASSWORD = "correct horse é"


@pytest.fixture
def client(tmp_path):
    store = Store(tmp_path, Registry(tmp_path, create=True))
    app = build_app(store, Pieces(store, 1000))
    app.state.pages = add_dashboard(app, tmp_path, Settings())
    with TestClient(app, follow_redirects=False) as client:
        yield client


def is_in(client):
    return client.get("/units").status_code == 200


def test_no_route_is_open_by_mistake(fleet, tmp_path):
    Registry(tmp_path, create=True)
    paths = add_dashboard(FastAPI(), tmp_path, Settings()).openapi()["paths"]
    routes = {(method, path) for path, methods in paths.items() for method in methods}
    assert {("get", "/map"), ("get", "/results"), ("get", "/wrong.zip")} <= routes
    registry = Registry(fleet.root)
    token = registry.add_token("car-1")
    secret = link_path(registry, "P001").removeprefix("/d/")
    link_key = login_link_path(fleet.root).partition("=")[2]
    answered = set()
    for key in ("", token, secret, link_key):
        headers = {"Authorization": f"Bearer {key}".strip(), "Cookie": f"{door.COOKIE}={key}"}
        with fleet.stranger(headers=headers) as stranger:
            for method, path in routes:
                response = stranger.request(method, re.sub(r"{\w+}", "csv", path))
                if not response.headers.get("Location", "").startswith("/login"):
                    answered.add(path)
                    assert "P001" not in response.text
                    assert response.status_code >= 400 or path == "/login"
    assert {path for path in answered if not path.startswith("/d/")} == {"/login", "/static/{name}"}
    with fleet.stranger() as stranger:
        for key in (token, secret):
            assert stranger.get("/login", params={"once": key}).status_code == 403
        assert stranger.get(f"/d/{secret}").status_code == 200
        assert not is_in(stranger)
        for path in ("/static/..%2ftrips", "/d/..%2ftrips.csv", "/v1/..%2ftrips"):
            assert stranger.get(path).status_code == 404


def test_there_is_no_password_until_the_command_sets_one(client, tmp_path, empty):
    assert "safegap fleet password --store" in empty.log.read_text()
    assert "no password yet" in client.get("/login").text
    assert client.post("/login", data={"password": ""}).status_code == 403
    command = [sys.executable, "-m", "edge_app", "fleet", "password", "--store", tmp_path]
    subprocess.run(command, input=f"{PASSWORD}\n".encode(), check=True)
    assert client.post("/login", data={"password": "another"}).status_code == 403
    response = client.post("/login", data={"password": PASSWORD, "next": "/trips?page=2"})
    assert response.headers["Location"] == "/trips?page=2"
    assert re.search("HttpOnly.*SameSite=lax$", response.headers["Set-Cookie"])
    assert is_in(client)
    stored = "".join(sqlite3.connect(tmp_path / "registry.sqlite").iterdump())
    assert "scrypt$" in stored
    assert "horse" not in stored
    assert client.cookies[door.COOKIE] not in stored
    with pytest.raises(SafeGapError, match="give 10 to 256"):
        Access(Registry(tmp_path)).set_password("short")


@pytest.mark.parametrize("end", ["logout", "new password", "expiry"])
def test_a_session_ends(client, tmp_path, end):
    client.get(login_link_path(tmp_path))
    key, registry = client.cookies[door.COOKIE], Registry(tmp_path)
    assert client.post("/logout", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert is_in(client)
    if end == "logout":
        client.post("/logout")
    elif end == "new password":
        Access(registry).set_password(PASSWORD)
    else:
        registry.query("UPDATE dashboard_keys SET expires_utc = '2020-01-01T00:00:00Z'")
    assert client.get("/units", headers={"Cookie": f"{door.COOKIE}={key}"}).status_code == 303


def test_a_link_works_once_and_its_cookie_is_secure_under_tls(client, tmp_path):
    link = f"https://testserver{login_link_path(tmp_path)}"
    assert client.get(link).headers["Set-Cookie"].endswith("; Secure")
    assert client.get(link).status_code == 403


def test_login_leads_to_no_other_host(client, tmp_path):
    for wanted in ("//x.invalid", "/\\x.invalid", "https://x.invalid", "/\t/x.invalid", "/a\n"):
        response = client.get(
            "/login", params={"once": login_link_path(tmp_path)[12:], "next": wanted}
        )
        assert response.headers["Location"] == "/"


def test_wrong_passwords_are_slowed(client):
    attempts = Attempts()
    assert [attempts.wait_s("a", 0) for _ in range(4)] == [0, 0, 0, 2]
    assert [attempts.wait_s("a", 2), attempts.wait_s("a", 2), attempts.wait_s("b", 2)] == [0, 4, 0]
    statuses = [client.post("/login", data={"password": "no"}).status_code for _ in range(8)]
    assert statuses[:3] == [403] * 3
    assert 429 in statuses
    assert client.post("/login", content=b"x" * 20_000).status_code == 413


def test_pages_are_never_cached_but_static_files_are(fleet):
    for path in ("/", "/trips.csv", "/login", "/absent"):
        assert fleet.get(path).headers["Cache-Control"] == "no-store"
    with fleet.stranger() as stranger:
        headers = stranger.get("/static/style.css").headers
        assert "max-age" in headers["Cache-Control"]
        again = stranger.get("/static/style.css", headers={"If-None-Match": headers["ETag"]})
        assert again.status_code == 304


def test_only_tiles_widen_the_policy(fleet, empty):
    plain, tiled = (s.get("/map").headers["Content-Security-Policy"] for s in (fleet, empty))
    assert "default-src 'none'; script-src 'self';" in plain
    assert "http" not in plain
    assert tiled == plain.replace("data:", "data: https://tiles.invalid")
    for url in (
        "https://a; script-src */{z}/{x}/{y}",
        "https://tiles.invalid/",
        "file:///{z}{x}{y}",
    ):
        with pytest.raises(SafeGapError, match="--tiles"):
            Settings(url)


def test_stuck_pages_hold_up_no_upload(client, tmp_path):
    release, begun = Event(), []
    client.app.state.pages.get("/stuck")(lambda: (begun.append(1), release.wait(60))[1])
    client.get(login_link_path(tmp_path))
    headers = {"Authorization": f"Bearer {Registry(tmp_path).add_token('u')}"}
    with ThreadPoolExecutor(60) as pool:
        pages = [pool.submit(client.get, "/stuck") for _ in range(60)]
        try:
            wait_for(lambda: len(begun) >= door.STAFF_PAGES_AT_ONCE)
            said = {"last_trip_number": 1}
            assert client.post("/v1/units/u/heartbeat", json=said, headers=headers).is_success
            assert len(begun) == door.STAFF_PAGES_AT_ONCE
        finally:
            release.set()
    assert all(page.result().is_success for page in pages)
