"""The real command and readers, against the emulated garage."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
import sys
import termios
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from math import cos, radians, sin

import pytest
from live import PATIENCE_S, live_unit

from edge_app.core.calibration import Calibration, Mounting
from edge_app.field.records import read_records
from edge_app.sim.rig import Rig
from edge_app.sim.scenarios import SCENARIOS
from edge_app.unit.calibration_file import load_calibration, save_calibration

LEARNT = Mounting((0, 0, 1), (1, 0, 0), (0, 0, 9.8), (0, 0, 1))


def garage():
    scenario = SCENARIOS["garage"]
    return replace(scenario, phases=(replace(scenario.phases[0], duration_s=60),)).world()


@contextmanager
def rig_with(folder, devices, calibration, world=None):
    with Rig(folder, world or garage(), devices) as rig:
        rig.write_config()
        (folder / "log").mkdir()
        save_calibration(folder / "log", calibration)
        yield rig


def command(rig, *words):
    return [sys.executable, "-m", "edge_app", *words, "--config", str(rig.config_path)]


def run(rig, *words):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command(rig, *words), text=True, **pipes) as process:
        rig.stage.run_until(lambda: process.poll() is not None)
        return process.returncode, *process.communicate()


class Technician:
    """Sits at a terminal of 80 columns."""

    def __init__(self, rig):
        self.rig, self.seen, self._from = rig, b"", 0
        self._fd, self.tty = pty.openpty()
        termios.tcsetwinsize(self.tty, (50, 80))
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self.tty)
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
        self.process = subprocess.Popen(command(rig, "calibrate"), env=environment, **ends)
        rig.stage.watch(self._fd, self._read)

    def _read(self):
        self.seen += os.read(self._fd, 65536)

    def sees(self, words, then=""):
        def found():
            return re.compile(words.encode(), re.DOTALL).search(self.seen, self._from)

        deadline_s = time.monotonic() + PATIENCE_S
        self.rig.stage.run_until(lambda: found() or time.monotonic() > deadline_s)
        assert found(), self.seen[self._from :][-2000:].decode()
        self._from = found().end()
        os.write(self._fd, then.encode())

    def status(self):
        self.rig.stage.run_until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def close(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        self.process.wait()
        self.rig.stage.unwatch(self._fd)
        os.close(self._fd)
        os.close(self.tty)


def test_a_running_unit_resumes_with_the_offset(tmp_path, safegap):
    with live_unit(tmp_path, garage(), ["range", "imu"]) as unit:
        unit.wait_for(lambda: unit.now.gap_m and unit.now.gap_m > 5.25)
        status, out, err = run(unit.rig, "calibrate", "--board-m", "5,0 m", "--json")
        assert status == 0, err
        report = json.loads(out)
        assert [(step["name"], step["result"]) for step in report["steps"]] == [
            ("aim", "WARN"),
            ("offset", "PASS"),
            ("imu", "PASS"),
        ]
        assert report["calibration"]["lidar_offset_m"] == pytest.approx(0.35, abs=0.011)
        assert "mounting" not in report["calibration"]  # The floor may slope.
        unit.wait_for(lambda: unit.now.gap_m and unit.now.gap_m < 5.1 and unit.now.time_s > 1.2)
        now = json.loads(run(unit.rig, "status", "--json")[1])["now"]
        assert now["gap_m"] == pytest.approx(5, abs=0.1)
    assert read_records(tmp_path / "log")["calibrate"] == report
    assert load_calibration(tmp_path / "log").lidar_offset_m == pytest.approx(0.35, abs=0.011)
    assert safegap("replay", unit.trip_logs()[-1], "--out", tmp_path / "out").returncode == 0
    with next((tmp_path / "out").rglob("rows.csv")).open() as file:
        gaps_m = [float(row["gap_m"]) for row in csv.DictReader(file) if row["gap_m"]]
    assert gaps_m
    assert gaps_m == pytest.approx([5] * len(gaps_m), abs=0.1)


def test_a_technician_is_guided_past_mistakes_and_ctrl_c_loses_nothing(tmp_path):
    before = Calibration(LEARNT, lidar_empty_km=31, lidar_offset_m=1.0)
    with rig_with(tmp_path, ["range", "imu"], before) as rig, closing(Technician(rig)) as person:
        person.sees("by tape", "500\n")
        person.sees("not between.*by tape", "16\n\n\n50\n")
        person.sees("wrong distance", "\n")  # Enter does not accept it.
        person.sees("wrong distance.*wrong distance.*wrong distance", "r")
        person.sees(r"by tape \(m\) \[16 m\]", "5 m\n\n\n\n")
        person.sees("centre 53 cm above")
        person.sees("Enter: accept", "\n")
        person.sees("not clear")
        (tmp_path / "board-away").touch()
        person.sees("Enter: accept", "\n")
        person.sees(r"PASS.*aim.*PASS.*it was 1\.00 m.*moved or refitted", "\n")
        person.sees("waiting")
        person.process.send_signal(signal.SIGINT)
        assert person.status() == 130
        assert termios.tcgetattr(person.tty)[3] & termios.ECHO
    after = load_calibration(tmp_path / "log")
    assert (after.mounting, after.lidar_empty_km) == (LEARNT, 0)
    assert after.lidar_offset_m == pytest.approx(0.35, abs=0.011)
    assert not read_records(tmp_path / "log")["calibrate"]["finished"]


@pytest.mark.parametrize(
    ("tilt_deg", "options", "kept"),
    [(6, [], True), (30, [], False), (0, ["--moved", "imu"], False)],
)
def test_learnt_axes_outlast_a_sloping_floor_but_not_a_move(tmp_path, tilt_deg, options, kept):
    before = Calibration(LEARNT, lidar_offset_m=1.0)
    with rig_with(tmp_path, ["imu"], before) as rig:
        gravity = [9.8 * sin(radians(tilt_deg)), 0, 9.8 * cos(radians(tilt_deg))]
        rig.i2c.chips[0x68].motion = lambda: (gravity, [0, 0, 0])
        status, out, err = run(rig, "calibrate", *options)
    assert (status, "aim" in out) == (0, False), err
    mounting = LEARNT if kept else Mounting(steering_axis=LEARNT.steering_axis)
    assert load_calibration(tmp_path / "log") == Calibration(mounting, lidar_offset_m=1.0)


def test_a_failed_step_keeps_the_earlier_offset(tmp_path):
    before = Calibration(LEARNT, lidar_offset_m=1.0)
    with rig_with(tmp_path, ["range"], before) as rig:
        assert "give --board-m" in run(rig, "calibrate")[2]
        status, out, err = run(rig, "calibrate", "--board-m", "4")
    assert status == 1
    assert "misses the board" in err.splitlines()[-1]
    assert "the earlier 1.00 m is kept" in out
    assert load_calibration(tmp_path / "log") == before
