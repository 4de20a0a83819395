import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from fleet_app.scorecard import command

HEADER = "file,dataset,group,event_start_s,hardest_brake_s\n"
FIXED = "Fixed TTC 2.2 s"


def write_drive(path, gap_at):
    rows = (f"{tenth / 10},72,{gap_at(tenth / 10)}\n" for tenth in range(201))
    path.write_text("time_s,speed_kmh,gap_m\n" + "".join(rows))


def test_drives_are_scored_into_json_a_table_and_a_plot(safegap, tmp_path):
    drives, out, config = tmp_path / "drives", tmp_path / "out", tmp_path / "unit.toml"
    drives.mkdir()
    write_drive(drives / "calm.csv", lambda _: 50)
    # Under 2.2 s away from 19.0 s on, but inside 40 m only when the catch window has closed.
    write_drive(drives / "conflict.csv", lambda time_s: 423 - 20 * time_s)
    (drives / "index.csv").write_text(HEADER + "calm.csv,road,a,,\nconflict.csv,events,b,15,19.8\n")
    config.write_text("[rules]\nspeed_limit_kmh = 50\n")

    run = safegap("scorecard", drives, "--out", out, "--config", config)

    assert run.returncode == 0, run.stderr
    views = json.loads((out / "results.json").read_text())["views"]
    fixed = views["recorded"]["algorithms"][FIXED]
    assert fixed["caught_percent"]["value"] == 100
    assert fixed["ordinary_per_100_km"]["exposure"] == pytest.approx(0.4)
    assert fixed["lead_up_per_100_km"]["exposure"] == pytest.approx(0.2)
    assert views["clipped_to_40_m"]["algorithms"][FIXED]["caught_percent"]["value"] == 0
    assert views["recorded"]["sounds"]["SafeGap early"]["road"]["by_kind"] == {"speeding": 1}
    assert run.stdout == (out / "scorecard.md").read_text()
    assert "the real lead profiles are left out" in run.stdout
    assert (out / "scorecard.png").read_bytes().startswith(b"\x89PNG")


def test_with_no_drives_the_scenarios_still_run_and_no_old_plot_stays(safegap, tmp_path):
    (tmp_path / "scorecard.png").write_text("old")

    run = safegap("scorecard", "--out", tmp_path, "--json")

    results = json.loads(run.stdout)
    assert results["views"] == {}
    assert "No DRIVES_DIR" in results["notes"][0]
    assert results["scenarios"]["Mazda"]["nhtsa-stopped"]["radar"]["passed"] == 7
    assert results["scenarios"]["Mazda"]["nhtsa-stopped"]["lidar"]["passed"] == 0
    assert not (tmp_path / "scorecard.png").exists()


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (None, "has no index.csv"),
        (HEADER, "lists no drives"),
        ("file,dataset\na.csv,road\n", "line 2 has no group"),
        (HEADER + "b.csv,road,a,,\n", "b.csv, which is missing"),
        (HEADER + "a.csv,road,a,nan,\n", "'nan' for event_start_s"),
        (HEADER + "a.csv,road,a,,3\n", "no event_start_s"),
        (HEADER + "a.csv,road,a,,\n", "speed_kmh"),
    ],
)
def test_bad_input_is_one_line_that_names_it(safegap, tmp_path, index, message):
    (tmp_path / "a.csv").write_text("time_s\n0\n")
    if index:
        (tmp_path / "index.csv").write_text(index)

    run = safegap("scorecard", tmp_path, "--out", tmp_path / "out")

    (error,) = [
        line for line in run.stderr.splitlines() if not line.startswith(("Scoring", "Fitting"))
    ]
    assert run.returncode == 1
    assert message in error


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("fleet_app.extras.find_spec", lambda _: None)

    result = CliRunner().invoke(command.scorecard, ["--out", str(tmp_path)])

    assert "pip install '.[fleet]'" in str(result.exception)


def test_listing_the_command_imports_nothing_heavy():
    code = f"import sys, {command.__name__}; sys.exit('numpy' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
