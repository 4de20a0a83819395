import csv
import json
import os
import signal
import subprocess
import sys

import pytest

from edge_app.core.outputs import HarshEvent
from edge_app.drives.replay import replay_drive
from edge_app.drives.results import render
from edge_app.errors import SafeGapError

TABLES = ("rows", "segments", "zones", "forecast", "alerts", "events")
FILES = {*(f"{name}.csv" for name in TABLES), "summary.json"}
# Table 4 of the driver-profiling paper: distance in cm, speed in km/h, steering in deg/s.
TABLE_4 = [
    (266, 20, 11.98),
    (1000, 28, 10.01),
    (2240, 50, 15.6),
    (2607, 61, 10.38),
    (2943, 28, 5.12),
    (2810, 51, 9.11),
    (3265, 60, 8.91),
    (3150, 90, 6.17),
    (3331, 65, 23.1),
    (3940, 63, 8.66),
]


def save(path, rows, header="time_s,speed_kmh,gap_m"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows), ""]))
    return path


def steady(path, speed_kmh=72, seconds=4):
    return save(path, [(t, speed_kmh, 60) for t in range(seconds + 1)])


def column(path, name):
    with path.open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def names(folder):
    return {path.name for path in folder.iterdir()}


def errors(result):
    return [line for line in result.stderr.splitlines() if line.startswith("safegap: ")]


def test_the_papers_table_4_gets_the_papers_labels(safegap, tmp_path):
    rows = [(t, kmh, cm / 100, dps) for t, (cm, kmh, dps) in enumerate(TABLE_4, 1)]
    header = "time_s,speed_kmh,gap_m,steering_rate_dps"
    drive = save(tmp_path / "table4.csv", [(0, 18, "", ""), *rows], header)
    (tmp_path / "limit.toml").write_text("[rules]\nspeed_limit_kmh = 80\n")

    result = safegap("replay", drive, "--out", tmp_path, "--config", tmp_path / "limit.toml")

    assert result.returncode == 0, result.stderr
    assert " ".join(column(tmp_path / "table4/rows.csv", "aggressive")) == "1 0 1 0 1 1 0 1 1 0"
    assert " ".join(column(tmp_path / "table4/rows.csv", "speeding")) == "0 0 0 0 0 0 0 1 0 0"


def test_all_real_drives_replay_to_their_listed_length(safegap, shared_data, tmp_path):
    result = safegap("replay", shared_data / "drives", "--out", tmp_path, "--json")

    assert result.returncode == 0, result.stderr
    total = json.loads(result.stdout)
    assert (total["drives"], total["passed_over"]) == (724, 1)
    assert total["distance_km"] == pytest.approx(1619, abs=1)
    with (shared_data / "drives/index.csv").open() as index:
        for listed in csv.DictReader(index):
            folder = tmp_path / listed["file"].split("/")[1].removesuffix(".csv")
            summary = json.loads((folder / "summary.json").read_text())
            assert summary["duration_s"] == pytest.approx(float(listed["seconds"]), abs=0.11)
            # The index counts the distance across a hole, of up to 0.1 km a drive; replay does not.
            assert summary["distance_km"] == pytest.approx(float(listed["km"]), abs=0.1)


def test_a_drive_with_no_whole_second_still_gets_every_header(tmp_path):
    replay_drive(steady(tmp_path / "a.csv", seconds=0), tmp_path / "a")

    assert {path.name: path.read_text() for path in (tmp_path / "a").glob("*.csv")} == {
        "rows.csv": "time_s,speed_kmh,gap_m,accel_mps2,speeding,tailgating,harsh_accel,"
        "harsh_brake,harsh_steering,aggressive,gap_valid,speed_limit_kmh,steering_rate_dps,"
        "steering_z,headway_s,level,steering_from,"
        "gap_covered,events_covered,cornering_covered\n",
        "segments.csv": "start_s,end_s,aggressive,cnn_probability\n",
        "zones.csv": "start_s,end_s,zone,level\n",
        "forecast.csv": "time_s,headway_s,headway_in_2s\n",
        "alerts.csv": "time_s,end_s,kind,sounded,reason,marked_wrong,silenced\n",
        "events.csv": "start_s,end_s,kind,level,peak_mps2,measured_by\n",
    }


def test_a_hole_is_unknown_and_adds_no_distance(tmp_path):
    drive = save(tmp_path / "a.csv", [(t, 72, 60) for t in (0, 1, 2, 3, 8, 9, 10)])

    replay_drive(drive, tmp_path / "a")

    assert column(tmp_path / "a/rows.csv", "aggressive") == [*"00000", "", "", *"000"]
    summary = json.loads((tmp_path / "a/summary.json").read_text())
    assert (summary["format_version"], summary["duration_s"]) == (1, 10)
    assert summary["distance_km"] == 0.1


def test_an_alert_has_its_start_and_end_in_seconds_from_the_first_row(tmp_path):
    rows = [(1_700_000_000 + n / 10, 72, 60 - n if n < 55 else "") for n in range(100)]

    replay_drive(save(tmp_path / "a.csv", rows), tmp_path / "a")

    with (tmp_path / "a/alerts.csv").open() as file:
        (alert,) = (row for row in csv.DictReader(file) if row["kind"] == "collision")
    assert alert["sounded"] == "1"
    assert 1 < float(alert["time_s"]) < 5.5 <= float(alert["end_s"]) < 9


def test_events_are_listed_by_their_start_in_seconds_from_the_first_sample():
    braking = HarshEvent(9 * 10**9, 7 * 10**9, 8 * 10**9, "braking", "high", 5.25, "imu")
    turn = HarshEvent(10**10, 6_500_000_000, 9 * 10**9, "cornering", "low", 3.0, "imu")

    lines = render([braking, turn], 5 * 10**9, {})["events.csv"].splitlines()

    assert lines[1:] == ["1.5,4,cornering,low,3,imu", "2,3,braking,high,5.25,imu"]


def test_each_bad_file_is_named_in_one_line_and_the_others_run(safegap, tmp_path):
    steady(tmp_path / "in/[red]\nbad.csv", speed_kmh=-1)
    steady(tmp_path / "in/good.csv")
    save(tmp_path / "index.csv", [], header="file,km")

    result = safegap("replay", "in", "index.csv", "absent.csv", "--out", "out", cwd=tmp_path)

    assert result.returncode == 1
    absent, bad, index = errors(result)
    assert "absent.csv: No such file" in absent
    assert "[red]\\nbad.csv, line 2: speed_kmh is '-1'" in bad
    assert "index.csv is not a drive" in index
    assert names(tmp_path / "out") == {"good"}
    assert "Replayed 1 drive: 4.0 s, 0.1 km" in result.stdout


def test_a_search_passes_over_all_that_is_no_drive_and_over_results(safegap, tmp_path):
    replay_drive(steady(tmp_path / "deep/er/a.csv"), tmp_path / "earlier/a")
    steady(tmp_path / "deep/rows.csv")
    for name in (".hidden.csv", ".git/b.csv", "out/c.csv", "notes.md"):
        steady(tmp_path / name)
    save(tmp_path / "index.csv", [], header="file,km")
    (tmp_path / "deep/loop").symlink_to(tmp_path)

    result = safegap("replay", ".", "deep/er/a.csv", "--out", "out", cwd=tmp_path)

    assert result.returncode == 0, result.stderr
    assert names(tmp_path / "out") == {"a", "rows", "c.csv"}


def test_finding_no_drive_is_an_error(safegap, tmp_path):
    result = safegap("replay", tmp_path, "--out", tmp_path / "out")

    assert result.returncode == 1
    assert result.stderr.startswith("safegap: no drive in")
    assert not (tmp_path / "out").exists()


def test_drives_with_one_stem_each_keep_their_results(safegap, tmp_path):
    for speed_kmh, name in enumerate(["mon/a.csv", "tue/a.csv", "tue/a.tsv", "mon-a.csv"]):
        steady(tmp_path / "in" / name, speed_kmh)

    safegap("replay", "in", "--out", "out", cwd=tmp_path)

    found = {f.name: column(f / "rows.csv", "speed_kmh")[0] for f in (tmp_path / "out").iterdir()}
    assert found == {"mon-a-2": "0", "tue-a": "1", "tue-a-2": "2", "mon-a": "3"}


def test_an_input_is_never_overwritten_even_if_it_is_an_earlier_result(safegap, tmp_path):
    replay_drive(steady(tmp_path / "a.csv"), tmp_path / "out/a")
    earlier = tmp_path / "out/a/rows.csv"
    before = earlier.read_text()
    steady(tmp_path / "a.csv", speed_kmh=30)

    result = safegap("replay", "a.csv", earlier, "--out", "out", cwd=tmp_path)
    with pytest.raises(SafeGapError, match="would overwrite"):
        replay_drive(earlier, earlier.parent)

    assert "would overwrite" in errors(result)[0]
    assert earlier.read_text() == before


def test_a_users_own_file_in_the_result_folder_is_kept(tmp_path):
    own = save(tmp_path / "a/zones.csv", [("school", 30)], header="place,limit")

    with pytest.raises(SafeGapError, match="in the way"):
        replay_drive(steady(tmp_path / "a.csv"), tmp_path / "a")

    assert names(tmp_path / "a") == {"zones.csv"}
    assert "school" in own.read_text()


def test_a_drive_that_now_fails_loses_its_earlier_results_and_nothing_else(safegap, tmp_path):
    replay_drive(steady(tmp_path / "a.csv"), tmp_path / "out/a")
    (tmp_path / "out/a/remarks.txt").write_text("mine")
    steady(tmp_path / "a.csv", speed_kmh="fast")

    safegap("replay", "a.csv", "--out", "out", cwd=tmp_path)

    assert names(tmp_path / "out/a") == {"remarks.txt"}


def test_a_model_that_cannot_load_is_reported_once_and_the_rules_still_run(safegap, tmp_path):
    drives = [steady(tmp_path / "a.csv"), steady(tmp_path / "b.csv")]
    (tmp_path / "c.toml").write_text('[model]\ndir = "absent"\n')

    result = safegap("replay", *drives, "--out", "out", "--config", "c.toml", cwd=tmp_path)

    assert result.returncode == 0
    assert result.stderr.count("without the CNN") == 1
    assert column(tmp_path / "out/b/segments.csv", "cnn_probability") == ["", ""]
    assert column(tmp_path / "out/b/segments.csv", "aggressive") == ["0", "0"]


def test_ctrl_c_leaves_only_whole_results_and_no_traceback(tmp_path):
    steady(tmp_path / "in/a.csv", speed_kmh=-1)
    for n in range(12):
        save(tmp_path / f"in/long{n}.csv", [(t / 10, 72, 60) for t in range(40_000)])
    command = [sys.executable, "-m", "edge_app", "replay", "in", "--out", "out"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run started in the background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "a.csv" in line)
        os.killpg(process.pid, signal.SIGINT)
        rest = process.stderr.read()  # Ends only when the workers, which share it, are gone.

    assert process.returncode == 130
    assert rest.endswith("safegap: interrupted\n")
    assert "Traceback" not in rest
    assert all(names(folder) == FILES for folder in (tmp_path / "out").iterdir())
