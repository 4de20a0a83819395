"""The results page, the drivers' links and their commands, against a real server."""

import json
import re
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from browser import DESK, PHONE, chromium, show, watched_page
from click.testing import CliRunner
from dashboard.site import serving

from edge_app.errors import SafeGapError
from edge_app.schedule import PHASES
from fleet_app.receiver.placements import Terms, add_terms
from fleet_app.receiver.registry import Registry, add_placement
from fleet_app.tables.schema import SCHEMAS, TripTables
from fleet_app.trial import command
from fleet_app.trial.links import link_path
from fleet_app.trial.totals import by_driver_and_phase
from fleet_app.warehouse.warehouse import Warehouse

SCRIPT, FORMULA = "<script>alert(1)</script>", "=1+1"
PLAYERS = (SCRIPT, FORMULA, "P-ann", "P-bob", "P-cy", "P-leaver")
# Their trips run through all four phases, but their schedules have been put back.
HELD_BACK = {"P-base": 1, "P-warn": 2, "P-feed": 3}
NOW = datetime.now(UTC)


def trip(name, phase, number, close_km):
    return {
        "trip": f"{name}-{number}",
        "participant": name,
        "phase": phase,
        "number": number,
        "start_utc": NOW - timedelta(7 * (8 - number)),
        **dict.fromkeys(("distance_km", "gap_km", "events_km"), 100.0),
        "tailgating_km": close_km,
        "harsh_accelerations": 2,
        "harsh_brakings": 3 + number % 2,
    }


def add_trips(root, trips):
    empty = {name: schema.empty_table() for name, schema in SCHEMAS.items()}
    table = pa.Table.from_pylist(trips, SCHEMAS["trips"])
    Warehouse(root).add([TripTables(**empty | {"trips": table})])


def schedule(registry, name, phases_begun):
    days = {p: NOW.date() + timedelta(14 * (n - phases_begun) + 7) for n, p in enumerate(PHASES)}
    terms = Terms("car", "v1", "UTC", **days)
    with registry.transaction() as db:
        placement = add_placement(db, f"unit-{len(name)}", name)
        add_terms(db, placement, 1, terms, "roster")
        first = json.dumps({"vehicle": "car", "consent_version": "v1", "timezone": "UTC"})
        db.execute("UPDATE placements SET roster_terms = ? WHERE id = ?", (first, placement))


def own_rate(name):
    return 11.1 + 2 * [*PLAYERS, *HELD_BACK].index(name)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    registry, trips = Registry(root, create=True), [trip("P-free", None, 1, 7.7)]
    for name, begun in (dict.fromkeys(PLAYERS, 4) | HELD_BACK).items():
        schedule(registry, name, begun)
        trips += [trip(name, PHASES[n // 2], n, own_rate(name) + 20 * (n < 2)) for n in range(8)]
    schedule(registry, "P-new", 4)
    add_trips(root, trips)
    return root


@pytest.fixture(scope="module")
def site(root):
    with serving(root) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def path_of(site, name):
    return link_path(Registry(site.root), name)


def visit(site, path, **params):
    with site.stranger() as client:
        return client.get(path, params=params or None)


def sections(site, name):
    response = visit(site, path_of(site, name))
    assert response.status_code == 200
    return re.findall(r'<section class="card" id="(\w+)"', response.text)


def run(verb, root, *args):
    return CliRunner().invoke(verb, ["--store", str(root), *args], catch_exceptions=False).stdout


@pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])
def test_results_in_a_browser(site, browser, size):
    with watched_page(browser, size, [site.url]) as page:
        site.log_in(page)
        show(page, f"{site.url}/results")
        assert page.inner_text("#summary").startswith("Tailgating: lower than in the baseline")
        assert page.locator(".chart").count() == 2
        assert "no control group" in page.inner_text("main")
        page.evaluate(
            "Plotly.Fx.hover(document.querySelector('#drivers .chart'), "
            "[{curveNumber: 0, pointNumber: 0}])"
        )
        assert SCRIPT in page.locator("#drivers .hovertext").text_content()
        page.select_option("select", "speeding_km")
        page.click("#drivers button")
        page.get_by_text("No unit has measured this").wait_for()


@pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])
def test_a_drivers_page_in_a_browser_makes_one_request(site, browser, size):
    with watched_page(browser, size, [site.url]) as page:
        requests, url = [], site.url + path_of(site, SCRIPT)
        page.on("request", lambda request: requests.append(request.url))
        show(page, url)
        assert requests == [url]
        assert page.locator("a, form, script").count() == 0
        assert page.locator("meta[name=referrer]").last.get_attribute("content") == "no-referrer"
        assert "11.1 km too close" in page.inner_text("#tip")
        assert page.inner_text("tr.you").split()[0] == "1"


def test_each_phase_shows_its_own_parts(site):
    feedback = ["scores", "tip", "trend"]
    assert sections(site, "P-feed") == sections(site, "P-free") == feedback
    assert sections(site, "P-ann") == [*feedback, "goals", "badges", "leaderboard"]
    assert sections(site, "P-new") == ["leaderboard"]
    early = [visit(site, path_of(site, name)).text for name in ("P-base", "P-warn")]
    assert early[0] == early[1]
    assert not re.search(r"\d|score", re.sub("<.*?>", "", early[0].split("<main>")[1]))


def test_a_link_shows_nobody_elses_figures_or_code(site):
    for name in (FORMULA, "P-bob"):
        response = visit(site, path_of(site, name), id="P-cy", participant="P-cy")
        assert set(re.findall(r"([\d.]+) km too close", response.text.split('id="goals"')[0])) == {
            f"{own_rate(name):.1f}"
        }
        assert not re.search(r"P-[a-z]|alert\(1\)|=1\+1", response.text)
        assert f"{len(PLAYERS)} drivers" in response.text  # And none of those held back.
        assert response.headers["Cache-Control"] == "no-store"
        assert "Set-Cookie" not in response.headers


def test_a_link_opens_nothing_else_and_is_never_logged(site):
    path = path_of(site, "P-ann")
    secret = path.removeprefix("/d/")
    for wrong in (path[:-1], f"{path}x", f"{path}/results", "/d/", "/d/P-ann", "/d/%00é"):
        response = visit(site, wrong)
        assert response.status_code == 404
        assert "This link does not work" in response.text
    with site.stranger(cookies={"safegap_session": secret}) as client:
        assert client.get(path).status_code == 200
        for private in ("/", "/results", "/drivers", "/driver?id=P-ann", "/trips", "/map"):
            assert client.get(private).headers["Location"].startswith("/login")
    assert secret[:-1] not in site.log.read_text()


def test_links_are_listed_and_renewed(site):
    def listed(*args):
        made = json.loads(run(command.links, site.root, "--json", "--url", site.url, *args))
        return {link["participant"]: link["url"] for link in made["links"]}

    old = listed()
    assert set(old) == {*PLAYERS, *HELD_BACK, "P-free", "P-new"}
    assert len(set(old.values())) == len(old)
    assert f"{old[SCRIPT]}  {SCRIPT}\n" == run(command.links, site.root, "--url", site.url, SCRIPT)
    new = listed("--renew", "P-cy")
    assert listed() == old | new
    assert [visit(site, links["P-cy"]).status_code for links in (old, new)] == [404, 200]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--renew"], "name whose links"),
        (["--renew", "P-ann", "P-nobody"], "no participant 'P-nobody'"),
        (["--url", "fleet.example"], "not a server's address"),
        (["--url", "https://fleet.example:port"], "not a server's address"),
        (["--url", "http://fleet.example"], "in clear"),
    ],
)
def test_a_wrong_command_changes_no_link(root, args, words):
    before = run(command.links, root)
    with pytest.raises(SafeGapError, match=words):
        run(command.links, root, *args)
    assert run(command.links, root) == before


def test_the_results_command_and_an_empty_store(root, tmp_path):
    text = run(command.results, root)
    assert re.search(r"warnings +39.1 -> 19.1 +-51% \(-\d+% to -\d+%\) +9, 3,600 +lower", text)
    assert "no control group" in text
    Registry(tmp_path, create=True)
    assert run(command.results, tmp_path).startswith("No trip belongs")


def test_an_unknown_amount_leaves_its_kilometres_out(tmp_path):
    Registry(tmp_path, create=True)
    add_trips(tmp_path, [trip("P", "baseline", n, km) for n, km in enumerate((5.0, None))])
    [row] = by_driver_and_phase(Warehouse(tmp_path))
    assert (row["tailgating_km"], row["tailgating_km_over_km"]) == (5, 100)
    assert row["speeding_km"] is None


def test_erasure_ends_the_link_and_the_place_on_the_board(site, safegap):
    path = path_of(site, "P-leaver")
    assert visit(site, path).status_code == 200
    erased = safegap("fleet", "erase", "P-leaver", "--store", site.root, "--yes")
    assert erased.returncode == 0, erased.stderr
    assert visit(site, path).status_code == 404
    assert f"{len(PLAYERS) - 1} drivers" in visit(site, path_of(site, "P-ann")).text
