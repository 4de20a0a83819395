"""The whole daemon, with its devices broken under it."""

import json
import os
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from driving import only
from live import following, live_unit

from edge_app.config import PowerConfig
from edge_app.core.outputs import Alert, Health, PowerState, Row, Summary
from edge_app.sensors import ignition_reader
from edge_app.sim.faults import set_fault

SOURCES = {"obd": "obd", "range": "lidar", "imu": "imu", "mobileye": "mobileye", "gps": "gps"}


@pytest.mark.parametrize("fault", ["unplugged", "noise", "late"])
def test_every_device_turns_unknown_is_shown_and_comes_back_unaided(tmp_path, fault):
    with live_unit(tmp_path) as unit:
        unit.wait_for(lambda: unit.is_ok(*SOURCES.values()) and unit.now.light == "green")
        for device in SOURCES:
            set_fault(unit.rig, device, fault)
        lost = set(SOURCES.values()) - ({"imu"} if fault == "noise" else set())
        unit.wait_for(lambda: not any(map(unit.is_ok, lost)) and unit.now.light == "blind")
        unit.rig.stage.run_for(2)
        for device in SOURCES:
            set_fault(unit.rig, device, None)
        unit.wait_for(lambda: unit.is_ok(*SOURCES.values()) and unit.now.light == "green")

    assert only(Alert, unit.events) == []
    for row in only(Row, unit.events):
        assert row.speed_kmh is None or row.speed_kmh == pytest.approx(50, abs=1)
        assert row.gap_m is None or row.gap_m == pytest.approx(35, abs=1)


def test_a_car_that_refuses_the_speed_request_gets_its_speed_from_gps(tmp_path):
    with live_unit(tmp_path, following(50, 6), ["obd", "range", "gps"]) as unit:
        adapter = unit.rig.obd
        adapter.answer = lambda request: adapter.reply("SEARCHING...\r7EC 03 7F 01 7F ")
        unit.wait_for(lambda: unit.health["obd"].detail == "the car gives no speed")
        unit.wait_for(lambda: unit.now.light == "headway")

    assert unit.now.speed_source == "gps"


def test_a_parked_unit_goes_quiet_and_dark_and_wakes_for_the_next_trip(tmp_path):
    world = following(0, 5)
    with live_unit(tmp_path, world, ["obd", "range", "gps"], power={"retry_s": 6}) as unit:
        adapter = unit.rig.obd
        unit.wait_for(lambda: unit.is_ok("obd"))
        adapter.answers, adapter.volts = False, 14.2
        unit.wait_for(lambda: only(Summary, unit.events) and "ATPC" in adapter.commands)
        requests, last_levels = adapter.car_requests, unit.pin_levels()
        unit.rig.stage.run_for(6)
        assert adapter.car_requests == requests
        assert set(unit.pin_levels().values()) == set(last_levels.values()) == {0}

        adapter.answers, world.speed_kmh = True, lambda time_s: 30
        unit.wait_for(lambda: unit.now.speed_kmh == 30 and unit.now.gap_source == "lidar")

    assert [log.name[:11] for log in unit.trip_logs()] == ["unit-000001", "unit-000002"]


def test_ignition_off_seals_the_trip_before_asking_for_the_power_to_go(tmp_path, safegap):
    line, request = tmp_path / "ignition", tmp_path / "run/power-off"
    line.write_text("1")
    power = {"ignition_file": str(line), "off_request": str(request), "hold_s": 3}
    with live_unit(tmp_path, following(0, 5), ["range", "gps"], power=power) as unit:
        unit.wait_for(lambda: unit.is_ok("ignition"))
        line.write_text("0")
        unit.wait_for(request.exists)
        assert unit.trip_logs()[0].read_bytes().endswith(b"\x89MCAP0\r\n")
        line.write_text("1")
        unit.wait_for(lambda: not request.exists() and len(unit.trip_logs()) == 2)

    assert [s.switch_off for s in only(PowerState, unit.events)] == [False, True, False]
    assert safegap("replay", tmp_path / "log", "--out", tmp_path / "out").returncode == 0
    summaries = [json.loads(path.read_text()) for path in tmp_path.glob("out/*/summary.json")]
    assert [summary["matches_live_run"] for summary in summaries] == [True, True]


def test_what_the_unit_has_learnt_survives_a_reboot(tmp_path):
    (tmp_path / "log").mkdir()
    learnt = tmp_path / "log/calibration.json"
    learnt.write_text('{"format_version": 1, "calibration": {"lidar_empty_km": 29.95}}')

    for _ in range(2):
        with live_unit(tmp_path, following(130, 500), ["range", "mobileye"]) as unit:
            unit.wait_for(lambda: "clean it" in unit.health["lidar"].detail)

    assert unit.now.time_s < 1
    assert json.loads(learnt.read_text())["calibration"]["lidar_empty_km"] >= 30


def test_the_rules_run_when_the_model_runtime_will_not_import(tmp_path, monkeypatch, capfd):
    (tmp_path / "ai_edge_litert.py").write_text("raise SystemError('_ARRAY_API not found')")
    monkeypatch.setitem(os.environ, "PYTHONPATH", str(tmp_path))

    with live_unit(tmp_path, following(90, 10), ["mobileye"]) as unit:
        unit.wait_for(lambda: unit.now.sound == "headway")

    assert "running without the CNN" in capfd.readouterr().err


def test_the_ignition_pin_is_polled_with_no_edge_detection_or_chip_number(monkeypatch):
    gpio = Mock(spec=["BCM", "IN", "PUD_DOWN", "setmode", "setup", "input"])
    gpio.input.return_value = 1
    monkeypatch.setitem(sys.modules, "RPi", SimpleNamespace(GPIO=gpio))

    [ignition] = next(ignition_reader.read(PowerConfig(ignition_pin=17)))

    assert ignition.on
    gpio.input.assert_called_once_with(17)


def sitecustomize(folder, monkeypatch, source):
    (folder / "sitecustomize.py").write_text(source)
    monkeypatch.setitem(os.environ, "PYTHONPATH", str(folder))


def test_a_readable_port_with_no_bytes_is_reopened_with_back_off(tmp_path, monkeypatch):
    """A Bluetooth clone that refuses its first three sessions."""
    sessions = tmp_path / "sessions"
    source = f"""
import os, sys, time
def on_session(event, arguments):
    if event != "import" or arguments[0] != "obd":
        return
    with open({str(sessions)!r}, "a+") as file:
        print(time.monotonic(), file=file)
        file.seek(0)
        if len(file.readlines()) <= 3:
            read = os.read
            os.read = lambda fd, size: b"" if os.isatty(fd) else read(fd, size)
sys.addaudithook(on_session)
"""
    sitecustomize(tmp_path, monkeypatch, source)

    with live_unit(tmp_path, devices=["obd"]) as unit:
        unit.wait_for(lambda: unit.now.speed_kmh == 50)

    opened_s = [float(line) for line in sessions.read_text().split()]
    assert len(opened_s) == 4
    assert opened_s[3] - opened_s[2] >= 1
    assert any("returned no data" in health.detail for health in only(Health, unit.events))


def test_steps_of_the_wall_clock_disturb_nothing(tmp_path, monkeypatch):
    source = """
import time
true_ns = time.time_ns
time.time_ns = lambda: true_ns() + (-600, 3 * 86400)[int(time.monotonic()) % 2] * 10**9
time.time = lambda: time.time_ns() / 1e9
"""
    sitecustomize(tmp_path, monkeypatch, source)

    with live_unit(tmp_path, devices=["obd", "range", "mobileye"]) as unit:
        unit.wait_for(lambda: unit.is_ok("obd"))
        settled = len(unit.events)
        unit.wait_for(lambda: len(only(Row, unit.events[settled:])) >= 4)

    rows = only(Row, unit.events)
    assert [row.time_s for row in rows] == list(range(1, len(rows) + 1))
    assert {(row.speed_kmh, row.gap_valid) for row in rows[-4:]} == {(50, True)}
