"""The doctor as the technician meets it: at a terminal, beside a running unit, and its record."""

import json
import os
import re
import time
from contextlib import closing
from pathlib import Path

import pytest
from doctor.garage import ZONE
from live import LiveUnit

from edge_app.config import load_config
from edge_app.core.samples import Note
from edge_app.field.doctor import board, jobs
from edge_app.field.doctor.readiness import check_clock
from edge_app.field.doctor.watch import Heard
from edge_app.field.records import read_records
from edge_app.field.visit import visiting
from edge_app.sensors.nmea import NO_FIX
from edge_app.unit.utc import TRUSTED_TIME_NAME


class Technician:
    """Answers at a terminal from what the pins do, through wires that may be crossed."""

    def __init__(self, garage, wires):
        self._garage, self._wires = garage, wires
        self.screen, self._answered = "", 0
        self._fd, terminal = os.openpty()
        garage.callback(os.close, terminal)
        garage.callback(os.close, self._fd)
        garage.environment["COLUMNS"] = "80"
        self.process = garage.start_doctor(stdin=terminal, stdout=terminal, stderr=terminal)
        garage.rig.stage.watch(self._fd, self._read)
        garage.rig.stage.every(0.05, self._answer)

    def finish(self):
        self._garage.rig.stage.run_until(lambda: self.process.poll() is not None)
        self._garage.rig.stage.run_for(0.2)
        return re.sub(r"\x1b\[[\d;]*m|\r", "", self.screen)

    def _read(self):
        self.screen += os.read(self._fd, 65536).decode()

    def _answer(self):
        questions = re.findall(r"Which LED|buzzer beep|Tap the \w+", self.screen)
        if self._wires is None or len(questions) == self._answered:
            return
        if questions[-1] == "Which LED":
            changes = self._garage.rig.trace_path.read_text().split()
            lit = [change.split(",")[1] for change in changes if change.endswith(",1")]
            if len(lit) < len(questions):
                return
            thing = lit[-1]
        else:
            thing = "buzzer" if "buzzer" in questions[-1] else questions[-1].split()[-1].lower()
        self._answered, real = len(questions), self._wires.get(thing, thing)
        if real in ("mute", "wrong"):
            self._garage.rig.press(real)
        else:
            os.write(self._fd, {None: b"n", "buzzer": b"y"}.get(real) or real[0].encode())


def without_sensors(garage):
    for name in ("obd", "range", "imu", "steering_imu", "mobileye", "gps", "map", "power"):
        del garage.tables[name]
    return garage


def test_beside_a_running_unit_all_passes_and_the_record_reaches_the_fleet(garage, new_garage):
    garage.service_runs = False  # The real one does instead.
    with closing(LiveUnit(garage.rig)) as unit:
        unit.wait_for(lambda: unit.is_ok("obd", "lidar"))
        technician = Technician(garage, {})
        screen = technician.finish()
        unit.now = None
        unit.wait_for(lambda: unit.now.gap_m)
    print(screen)
    assert technician.process.returncode == 0
    assert "0 WARN, 0 FAIL" in screen
    assert max(map(len, screen.splitlines())) <= 80
    assert (garage.log / TRUSTED_TIME_NAME).exists()
    record = read_records(garage.log)["doctor"]
    identity = [record[key] for key in ("unit", "vehicle", "participant", "consent_version")]
    assert identity == [garage.unit, "V07", "P07", "2"]
    assert record["pi_model"] == "Raspberry Pi 4 Model B Rev 1.5"
    for secret in (garage.token, "48.12", *map(str, ZONE)):
        assert secret not in json.dumps(record)
    registry = new_garage.receiver.registry
    tables = registry.query("SELECT name FROM sqlite_master WHERE type = 'table'")
    kept = [str(row) for t in tables for row in registry.query(f"SELECT * FROM {t['name']}")]
    assert any(garage.unit in row and "mute and wrong both work" in row for row in kept)
    assert list(garage.log.glob("trips/*.mcap"))
    assert not list(new_garage.receiver.root.glob(f"trips/{garage.unit}/*"))


@pytest.mark.parametrize(
    ("wires", "expected"),
    [
        (
            {"green": "red", "red": "green", "mute": "wrong", "wrong": "mute", "buzzer": None},
            [
                'FAIL buzzer not heard .* BCM 18.* buzzer = "passive"',
                "FAIL leds green's pin lights red.* red_pin = 22 and green_pin = 24",
                "FAIL buttons mute and wrong are swapped .* mute_pin = 6 and wrong_pin = 5",
            ],
        ),
        (
            {"amber": None, "wrong": None},
            ["PASS buzzer", r"FAIL leds amber \(BCM 23\)", "FAIL buttons wrong does not work"],
        ),
    ],
)
def test_crossed_and_dead_wires_are_found_by_ear_eye_and_hand(garage, wires, expected):
    screen = " ".join(Technician(without_sensors(garage), wires).finish().split())
    for pattern in expected:
        assert re.search(pattern, screen)
    levels = dict(change.split(",")[1:] for change in garage.rig.trace_path.read_text().split())
    assert levels == dict.fromkeys(("buzzer", "green", "amber", "red"), "0")


@pytest.mark.soak
def test_it_ends_by_itself_when_nobody_answers_and_the_car_hangs(garage):
    garage.rig.obd.answer = lambda request: None
    garage.rig.i2c.set_fault("late")
    garage.tables["upload"]["url"] = garage.dead_address(accepts=True)
    started_s = time.monotonic()
    screen = " ".join(Technician(garage, None).finish().split())
    print(f"{time.monotonic() - started_s:.1f} s", screen)
    for line in ("FAIL obd", "FAIL imu", "PASS lidar", "WARN buzzer", "WARN leds", "WARN buttons"):
        assert line in screen


def test_it_touches_no_device_that_another_command_has(garage):
    garage.service_runs = False
    garage.rig.write_config()
    with visiting(load_config(garage.rig.config_path), limit_s=None):
        lines = garage.examine()
    assert [check for check, line in lines.items() if line["verdict"] == "FAIL"] == ["sensors"]
    assert "another command" in lines["sensors"]["detail"]
    assert not garage.rig.obd.commands
    assert not garage.rig.trace_path.exists()


def test_a_broken_config_is_a_fail_line(safegap, tmp_path):
    (tmp_path / "config.toml").write_text("[gps]\nbaudrate = 9600\n")
    done = safegap("doctor", "--config", tmp_path / "config.toml", "--root", tmp_path, "--json")
    (line,) = json.loads(done.stdout)["checks"]
    assert (line["check"], line["verdict"], line["fix"]) == ("config", "FAIL", "did you mean baud?")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


@pytest.mark.parametrize(
    ("in_trial", "gps_notes", "system_offset_ns", "verdict"),
    [
        (True, [], None, "FAIL"),
        (False, [], None, "WARN"),
        (True, [NO_FIX], None, "WARN"),
        (True, [], 1_800_000_000 * 10**9, "WARN"),
        (False, [], 1_800_000_000 * 10**9, "PASS"),
    ],
)
def test_a_trial_needs_a_time_source(tmp_path, in_trial, gps_notes, system_offset_ns, verdict):
    trial = '[trial]\nparticipant = "P"\nschedule.baseline = 2027-01-01\n'
    (tmp_path / "config.toml").write_text(trial * in_trial + "[gps]\n" * len(gps_notes))
    gps = Heard([(0, Note(0, "gps", text)) for text in gps_notes])
    finding = check_clock(load_config(tmp_path / "config.toml"), tmp_path, gps, system_offset_ns)
    assert finding.verdict == verdict
    assert (tmp_path / TRUSTED_TIME_NAME).exists() == (system_offset_ns is not None)


def test_the_pi_5s_debug_connector_is_not_the_header(tmp_path):
    (tmp_path / "dev").mkdir()
    assert board.check_uart("/dev/serial0", tmp_path) is None
    (tmp_path / "dev/serial0").symlink_to(Path("ttyAMA10"))
    assert "/dev/ttyAMA0" in board.check_uart("/dev/serial0", tmp_path).fix


def test_a_check_that_breaks_costs_only_its_own_line():
    finding = jobs.finding_of("disk", jobs.start(lambda: 1 / 0), jobs.Deadline(30), "try again")
    assert (finding.verdict, finding.detail) == ("FAIL", "could not be checked: division by zero")
