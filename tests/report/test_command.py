import json
import re

import pytest
from click.testing import CliRunner
from report.logs import ORIGIN, write_log

from edge_app.core.geometry import METRES_PER_DEGREE
from edge_app.errors import SafeGapError
from fleet_app.pages.maps import View
from fleet_app.report.command import report
from fleet_app.simulation.trips import simulate_trip


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*args):
    result = CliRunner().invoke(report, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def body(path):
    return path.read_text().partition("<main>")[2].partition("</main>")[0]


def test_one_command_writes_one_file_and_says_what_is_unknown(safegap, tmp_path):
    log = write_log(tmp_path / "a.csv", 100, close_s=[50])
    result = safegap("report", log, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    found = json.loads(result.stdout)
    assert found["trip"]["distance_km"] == pytest.approx(2.0)
    assert found["trip"]["speeding_score"] is None
    assert found["unknown_because"]["speeding_km"] == "no speed limit was known"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", found["report"]]


def north_m_in(page):
    """Every number that could be a latitude of this trip, in degrees or Mercator's."""
    numbers = [float(text) for text in re.findall(r"\b5\d\.\d{3,}", page)]
    latitudes = [n if n < 55 else View(0, n, 1, 90).latitudes()[0] for n in numbers]
    north_m = [(latitude - ORIGIN[0]) * METRES_PER_DEGREE for latitude in latitudes]
    return [metres for metres in north_m if abs(metres) < 5000]


def test_the_ends_are_not_in_the_file_unless_asked_for(tmp_path):
    log = write_log(tmp_path / "a.csv", 100, close_s=[3, 75])
    run(log)
    page = re.sub(r"range&#34;:\[.*?\]", "", body(tmp_path / "a.html"))
    assert 300 < min(north_m_in(page)) < 400
    assert 1600 < max(north_m_in(page)) < 1700
    assert page.count('<details id="alert-') == 2
    run(log, "--show-ends")
    assert min(north_m_in(body(tmp_path / "a.html"))) < 30


def test_it_replaces_nothing_but_a_report(tmp_path):
    log = write_log(tmp_path / "a.csv", 5)
    (tmp_path / "link.html").symlink_to(log)
    (tmp_path / "a.html").write_text("<!doctype html><p>SafeGap trip report 1")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for out, cause in (("a.csv", "log itself"), ("link.html", "log itself"), ("a.html", "not a")):
        with pytest.raises(SafeGapError, match=cause):
            run(log, "--out", out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    run(log, "--out", "new/b.html")
    run(write_log(log, 9), "--out", "new/b.html")
    assert "<b>9 s</b>" in body(tmp_path / "new/b.html")


def test_a_mapping_and_a_config_are_used(tmp_path):
    rows = "".join(f"{step / 5},45,15\n" for step in range(100))
    (tmp_path / "own.csv").write_text(f"t,v,d\n{rows}")
    (tmp_path / "lax.toml").write_text("[zones]\navoidable_s = 0.1\n")
    columns = [f"--column={text}" for text in ("time=t [s]", "speed=v [mph]", "gap=d [m]")]
    trip = json.loads(run("own.csv", *columns, "--json"))["trip"]
    assert trip["max_speed_kmh"] == pytest.approx(72.4, abs=0.1)
    usual = body(tmp_path / "own.html")
    run("own.csv", *columns, "--config", "lax.toml")
    assert body(tmp_path / "own.html") != usual


def test_a_units_log_tells_its_sensors_and_its_ending_even_when_cut(tmp_path):
    simulate_trip(log := tmp_path / "unit.mcap")
    run(log)
    page = body(tmp_path / "unit.html")
    assert all(text in page for text in ("<td>lidar</td>", "2026-06-01 08:00 UTC", "The route"))
    assert "breaks off" not in page
    log.write_bytes(log.read_bytes()[: log.stat().st_size // 2])
    run(log)
    page = body(tmp_path / "unit.html")
    assert "the log breaks off" in page
    assert "unsealed or damaged" in page


def test_a_recorded_near_crash(shared_data, tmp_path):
    run(shared_data / "drives/hundred-car/8495.csv")
    assert re.search(r"collision</b>\s+impact in", body(tmp_path / "8495.html"))
