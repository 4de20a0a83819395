import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from driving import only
from live import following, live_unit

from edge_app.bench.logging_cost import disk_full
from edge_app.core.outputs import Alert, Row, Segment, Summary
from edge_app.core.samples import Camera, Gap, ImuBurst, Speed
from edge_app.drives.files import read_drive
from edge_app.sim.scenarios import SCENARIOS
from edge_app.unit.recorder_messages import LogState

RESULT_FILES = ("rows.csv", "segments.csv", "alerts.csv", "zones.csv", "forecast.csv")


def assert_replay_is_the_live_run(safegap, trip, out):
    assert safegap("replay", trip, "--out", out / "replayed").returncode == 0
    assert safegap("replay", trip, "--out", out / "live", "--recorded").returncode == 0
    replayed, live = out / "replayed" / trip.stem, out / "live" / trip.stem
    for name in RESULT_FILES:
        assert (replayed / name).read_text() == (live / name).read_text()
    assert ",collision,1," in (live / "alerts.csv").read_text()
    assert json.loads((replayed / "summary.json").read_text())["matches_live_run"] is True


def test_every_sensor_in_buzzer_out_and_the_log_replays_to_the_same(tmp_path, safegap):
    world = SCENARIOS["stopped-car"].world()
    with live_unit(tmp_path, world) as unit:
        unit.wait_for(lambda: unit.is_ok("obd", "lidar", "ultrasonic_a", "imu", "mobileye"))
        unit.rig.stage.play()
        unit.wait_for(lambda: unit.rig.stage.time_s >= world.duration_s)

    assert unit.unit.process.returncode == 0
    assert unit.rig.mobileye.frames_from_host == 0
    assert [a.kind for a in only(Alert, unit.events) if a.sounded] == ["collision"]
    assert any(s.cnn_probability is not None for s in only(Segment, unit.events))
    changes = unit.pin_changes()
    assert sum(change[1:] == ("buzzer", 1) for change in changes) >= 4
    assert set({name: level for _, name, level in changes}.values()) == {0}
    [trip] = unit.trip_logs()
    assert {type(s) for s in read_drive(trip).samples} >= {Speed, Gap, ImuBurst, Camera}
    assert_replay_is_the_live_run(safegap, trip, tmp_path)


def test_a_real_near_crash_from_sim_sounds_a_separate_run(tmp_path, safegap, shared_data):
    header, *rows = (shared_data / "drives/hundred-car/8296.csv").read_text().splitlines()
    drive = tmp_path / "near-crash.csv"
    drive.write_text("\n".join([header, *rows[250:340]]) + "\n")
    command = [sys.executable, "-m", "edge_app"]
    with subprocess.Popen([*command, "sim", drive], cwd=tmp_path, stdout=subprocess.PIPE) as sim:
        arguments = sim.stdout.readline().decode().partition("safegap ")[2].split()
        with subprocess.Popen([*command, *arguments]) as run:
            sim.communicate()
            run.terminate()

    assert (sim.returncode, run.returncode) == (0, 0)
    assert ",buzzer,1" in (tmp_path / "safegap-sim/pins.csv").read_text()
    [trip] = tmp_path.glob("safegap-sim/log/trips/*")
    assert_replay_is_the_live_run(safegap, trip, tmp_path)


def test_a_silent_adapter_is_killed_shown_as_blind_and_comes_back(tmp_path):
    with live_unit(tmp_path, devices=["obd", "range"]) as unit:
        unit.wait_for(lambda: unit.now.light == "green")
        first_reader = unit.child("obd")
        unit.rig.obd.answer = lambda request: None
        unit.wait_for(lambda: unit.now.light == "blind" and unit.now.speed_kmh is None)
        unit.wait_for(lambda: not first_reader.is_running())
        del unit.rig.obd.answer
        unit.wait_for(lambda: unit.now.light == "green")

    assert {row.speed_kmh for row in only(Row, unit.events)} == {None, 50}


def test_a_frozen_recorder_stops_no_warning_and_loses_nothing(tmp_path):
    with live_unit(tmp_path, SCENARIOS["stopped-car"].world(), ["range", "mobileye"]) as unit:
        unit.wait_for(lambda: unit.is_ok("lidar", "mobileye"))
        recorder = unit.child("recorder")
        recorder.suspend()
        unit.rig.stage.play()
        unit.wait_for(lambda: unit.now.sound == "collision")
        unit.wait_for(lambda: unit.rig.stage.time_s > 8)
        recorder.resume()

    drive = read_drive(unit.trip_logs()[0])
    list(drive.samples)
    assert only(Row, drive.recorded) == only(Row, unit.events)
    assert only(Summary, drive.recorded)


def test_a_daemon_killed_outright_leaves_a_readable_log_and_no_process(tmp_path):
    with live_unit(tmp_path) as unit:
        unit.wait_for(lambda: unit.is_ok("obd"))
        children = psutil.Process(unit.unit.process.pid).children(recursive=True)
        os.kill(unit.unit.process.pid, signal.SIGKILL)

    _, alive = psutil.wait_procs(children, timeout=5)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    drive = read_drive(unit.trip_logs()[0])
    assert only(Gap, drive.samples)
    assert drive.facts["ended"] == "daemon died"


def test_a_dead_recorder_and_a_full_disk_are_shown_counted_and_outlived(tmp_path, safegap):
    with live_unit(tmp_path, devices=["range", "mobileye"]) as unit:

        def log_says(condition):
            return lambda: any(map(condition, only(LogState, unit.events)[-1:]))

        unit.wait_for(lambda: unit.is_ok("lidar") and unit.trip_logs() and unit.now.time_s > 2)
        unit.child("recorder").kill()
        unit.wait_for(log_says(lambda log: log.problem == "the recorder died"))
        unit.wait_for(log_says(lambda log: log.problem is None))
        with disk_full(unit.child("recorder")):
            unit.wait_for(log_says(lambda log: log.problem and log.not_written))
            shown = safegap("status", "--config", unit.rig.config_path).stdout
        unit.wait_for(log_says(lambda log: log.problem is None))

    [trip] = unit.trip_logs()
    assert "not being written" in shown
    assert "records lost" in shown
    assert safegap("replay", trip, "--out", tmp_path / "out").returncode == 0
    summary = json.loads((tmp_path / "out" / trip.stem / "summary.json").read_text())
    assert summary["records_not_written"] == only(LogState, unit.events)[-1].not_written
    assert (summary["ended"], unit.unit.process.returncode) == ("stopped", 1)


def test_it_warns_with_no_model_and_no_disk_and_says_so(tmp_path, capfd):
    (tmp_path / "a-file").touch()
    tables = {"model": {"dir": "missing"}, "log": {"dir": "a-file/log"}}
    with live_unit(tmp_path, following(90, 10), ["mobileye"], **tables) as unit:
        unit.wait_for(lambda: unit.now.sound == "headway")

    errors = capfd.readouterr().err
    assert "running without the CNN" in errors
    assert "trip log is incomplete" in errors
    assert "Not a directory" in errors
    assert unit.unit.process.returncode == 1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[range]\n", 'trace = "pins.csv"'),
        ('[outputs]\ntrace = "pins.csv"\n', "fits no sensor"),
        ("[rang]\n", "did you mean range?"),
    ],
)
def test_a_unit_that_cannot_work_says_why_in_one_line(tmp_path, safegap, config, message):
    (tmp_path / "unit.toml").write_text(config)

    result = safegap("run", "--config", tmp_path / "unit.toml")

    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert message in line


def test_a_second_unit_is_refused_and_leaves_the_first_alone(tmp_path, safegap):
    with live_unit(tmp_path, devices=["range", "mobileye"]) as unit:
        unit.wait_for(lambda: unit.now.light == "green")
        second = safegap("run", "--config", unit.rig.config_path)

    assert (second.returncode, len(unit.trip_logs())) == (1, 1)
    assert "already running" in second.stderr
    assert unit.pin_changes()[0][1:] == ("amber", 1)
