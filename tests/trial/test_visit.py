import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from driving import only
from live import following, live_unit

from edge_app.config import Config, LogConfig, load_config
from edge_app.core.outputs import Summary
from edge_app.errors import SafeGapError
from edge_app.field.handover import hand_over
from edge_app.field.records import read_records
from edge_app.field.visit import visiting
from edge_app.sim.scenarios import Phase, Scenario
from edge_app.unit.signaller import SOUNDS

BORROW = """
import sys, time, pathlib
from edge_app.config import load_config
from edge_app.field.visit import visiting
with visiting(load_config(pathlib.Path(sys.argv[1]))) as was_running:
    pathlib.Path(sys.argv[2]).write_text(str(was_running))
    time.sleep(100)
"""


def test_a_unit_stands_aside_and_resumes_when_its_visitor_dies(tmp_path, monkeypatch):
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind(f"\0safegap-test-{os.getpid()}")
    monkeypatch.setenv("NOTIFY_SOCKET", f"@safegap-test-{os.getpid()}")
    monkeypatch.setenv("WATCHDOG_USEC", "2000000")
    inside, told = tmp_path / "inside", []
    with systemd, live_unit(tmp_path, following(0, 5), ["obd", "range"]) as unit:
        unit.rig.stage.watch(systemd.fileno(), lambda: told.append(systemd.recv(200).decode()))
        unit.wait_for(lambda: unit.is_ok("obd", "lidar"))
        with subprocess.Popen(
            [sys.executable, "-c", BORROW, unit.rig.config_path, inside]
        ) as guest:
            unit.wait_for(lambda: inside.exists() and "aside" in "".join(told) and "=1" in told[-1])
            with pytest.raises(SafeGapError, match="another command"):
                visiting(Config(log=LogConfig(str(tmp_path / "log")))).__enter__()
            fed = len(told)
            unit.wait_for(lambda: told[fed:].count("WATCHDOG=1") > 1)
            assert len(only(Summary, unit.events)) == len(unit.trip_logs()) == 1
            unit.health.clear()
            guest.kill()
        unit.wait_for(lambda: unit.is_ok("obd", "lidar"))
        command = [sys.executable, "-m", "edge_app", "status", "--config", unit.rig.config_path]
        with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as status:
            unit.wait_for(lambda: status.poll() is not None)
            diary = json.load(status.stdout)["diary"]

    assert inside.read_text() == "True"
    assert (told[0].split("\n")[0], told[-1].split("\n")[0]) == ("READY=1", "STOPPING=1")
    assert ([trip["number"] for trip in diary["trips"]], diary["unsent_trips"]) == ([1], 1)
    assert len(unit.trip_logs()) == 2


def test_a_moving_car_keeps_its_warnings(tmp_path, monkeypatch):
    monkeypatch.setattr("edge_app.field.visit.UNIT_PATIENCE_S", 1)
    config = Config(log=LogConfig(str(tmp_path / "log")))
    with live_unit(tmp_path, following(), ["obd", "range"]) as unit, ThreadPoolExecutor() as pool:
        unit.wait_for(lambda: unit.now.speed_kmh)
        asking = pool.submit(visiting(config, None).__enter__)
        unit.wait_for(asking.done)

        assert "while the car moves" in str(asking.exception())
        assert only(Summary, unit.events) == []


@pytest.fixture
def trial_unit(tmp_path, monkeypatch):
    monkeypatch.setattr("edge_app.field.handover.SIGNAL_S", 0.02)
    monkeypatch.setattr("edge_app.field.handover.PAUSE_S", 0)
    (tmp_path / "unit.toml").write_text(
        '[mobileye]\nchannel = "safegap-none"\n[log]\ndir = "."\n[outputs]\ntrace = "pins.csv"\n'
        '[trial]\nparticipant = "P07"\nconsent_version = "v2"\nschedule.baseline = 2027-03-01\n'
    )
    return load_config(tmp_path / "unit.toml")


def test_the_hand_over_plays_every_alert_even_in_a_baseline(trial_unit, tmp_path, capsys):
    hand_over(trial_unit, "v2")

    alerts = SOUNDS.keys() - {None, "headway_first"}
    changes = [line.split(",")[1:] for line in (tmp_path / "pins.csv").read_text().split()]
    record = read_records(tmp_path)["handover"]
    assert changes.count(["buzzer", "1"]) == len(alerts)
    assert set(dict(changes).values()) == {"0"}
    assert (record["consent_version"], alerts - set(record["played"])) == ("v2", set())
    assert "silent and dark" in capsys.readouterr().out


@pytest.mark.parametrize("signed", [None, "v1"])
def test_there_is_no_hand_over_without_the_rosters_consent(trial_unit, tmp_path, signed):
    with pytest.raises(SafeGapError, match="must have signed consent form v2"):
        hand_over(trial_unit, signed)
    assert read_records(tmp_path) == {}


def test_commissioning_stops_at_the_step_that_fails(trial_unit, tmp_path, safegap):
    done = safegap("commission", "--config", tmp_path / "unit.toml", stdin=subprocess.DEVNULL)

    assert "Step 2 of 3: doctor" in done.stdout
    assert done.stderr.strip().endswith("`safegap commission --from doctor`")
    assert read_records(tmp_path).keys() == {"doctor"}


def test_a_prompt_left_open_ends_when_the_car_is_driven(tmp_path):
    world = Scenario("off", 0, (Phase(1), Phase(10, own_mps2=2), Phase(100))).world()
    inside, script = tmp_path / "inside", BORROW.replace("[1])))", "[1])), until_driven=True)")
    with live_unit(tmp_path, world, ["obd", "range"]) as unit:
        unit.wait_for(lambda: unit.is_ok("obd"))
        command = [sys.executable, "-c", script, unit.rig.config_path, inside]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as guest:
            unit.wait_for(inside.exists)
            unit.rig.stage.play()
            unit.wait_for(lambda: guest.poll() is not None)
            assert "as the car is moving" in guest.stderr.read()
        unit.wait_for(lambda: unit.now.speed_kmh)


def test_a_unit_that_has_not_yet_resumed_counts_as_running(tmp_path):
    config = Config(log=LogConfig(str(tmp_path / "log")))

    def visit_twice():
        for _ in range(2):
            with visiting(config, None) as was_running:
                yield was_running

    with live_unit(tmp_path, following(0, 5), ["range"]) as unit, ThreadPoolExecutor() as pool:
        unit.wait_for(lambda: unit.is_ok("lidar"))
        visits = pool.submit(list, visit_twice())
        unit.wait_for(visits.done)

    assert visits.result() == [True, True]
    assert list(visit_twice()) == [False, False]


def test_after_a_refusal_of_consent_the_unit_warns_but_logs_nothing(tmp_path, monkeypatch):
    trial = {"participant": "P07", "consent_version": "v2"}
    tables = {"trial": trial, "trial.schedule": {"warnings": "2021-01-01"}}
    config = msgspec.convert(
        {
            "trial": trial | {"schedule": tables["trial.schedule"]},
            "log": {"dir": f"{tmp_path}/log"},
        },
        Config,
    )
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.confirm", lambda *_, **__: False)
    with pytest.raises(SafeGapError, match="now logs nothing"):
        hand_over(config, None)

    with live_unit(tmp_path, following(), ["range"], **tables) as unit:
        unit.wait_for(lambda: unit.now.time_s > 2)

    assert unit.pin_changes()
    assert list(tmp_path.glob("log/trips/*")) == []
