import json
import socket
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from driving import only
from live import following, live_unit

from edge_app.core.alerts.envelope import protected_closing_kmh
from edge_app.core.outputs import MarkedWrong, Muted, Night, PowerState, Summary
from edge_app.unit.status import StatusBoard
from edge_app.unit.status_socket import StatusServer


def status(unit, *options):
    """The devices must go on while the command runs."""
    command = [sys.executable, "-m", "edge_app", "status", "--config", unit.rig.config_path]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
        unit.wait_for(lambda: process.poll() is not None)
        assert process.returncode == 0
        return process.stdout.read()


def test_status_shows_a_running_unit_through_a_long_path_and_no_port(tmp_path):
    log = {"dir": "deep/" * 40}
    with live_unit(tmp_path, following(90, 12), ["obd", "range"], log=log) as unit:
        unit.wait_for(lambda: unit.now.light == "headway")
        lines, report = status(unit), json.loads(status(unit, "--json"))
        assert psutil.Process(unit.unit.process.pid).net_connections("inet") == []

    envelope_kmh = protected_closing_kmh(40)
    assert f"up to {envelope_kmh} km/h of closing speed: too fast for a stopped car" in lines
    assert "headway ALERT: following 0.48 s" in lines
    assert "\x1b" not in lines
    assert (report["now"]["speed_kmh"], report["now"]["envelope_kmh"]) == (90, envelope_kmh)
    assert list(tmp_path.rglob("status.sock")) == []


def test_status_works_while_parked_and_the_mute_ends_with_the_trip(tmp_path):
    ignition = tmp_path / "ignition"
    ignition.write_text("1")
    power = {"ignition_file": "ignition", "off_request": "off"}
    with live_unit(tmp_path, following(0), ["range"], power=power) as unit:
        unit.wait_for(lambda: unit.is_ok("buttons", "ignition"))
        unit.rig.press("mute")
        unit.wait_for(lambda: unit.now.muted)
        ignition.write_text("0")
        unit.wait_for(lambda: only(Summary, unit.events))
        lines, ended_ns = status(unit), unit.now.t_ns
        ignition.write_text("1")
        unit.wait_for(lambda: unit.now.t_ns > ended_ns)

    assert lines.startswith("Parked     the ignition is off")
    assert not unit.now.muted


def test_presses_and_the_night_replay_as_they_happened(tmp_path, safegap):
    with live_unit(tmp_path, following(90, 12), ["mobileye"]) as unit:
        unit.rig.mobileye.warnings["time_of_day"] = 2
        unit.wait_for(lambda: unit.is_ok("buttons") and unit.now.light == "headway")
        unit.rig.press("wrong")
        unit.rig.press("mute")
        unit.wait_for(lambda: all(only(k, unit.events) for k in (MarkedWrong, Muted, Night)))

    [trip] = unit.trip_logs()
    safegap("replay", trip, "--out", tmp_path / "out")
    _, alert = (tmp_path / "out" / trip.stem / "alerts.csv").read_text().splitlines()
    summary = json.loads((tmp_path / "out" / trip.stem / "summary.json").read_text())
    assert alert.endswith(",headway,1,following 0.50 s behind at 90 km/h,1,0")
    assert summary["matches_live_run"] is True
    assert summary["envelope_kmh"] == protected_closing_kmh(80)


@pytest.mark.parametrize("was_killed", [False, True])
def test_no_unit_is_one_line(tmp_path, safegap, was_killed):
    (tmp_path / "unit.toml").write_text('[log]\ndir = "log"\n')
    if was_killed:
        (tmp_path / "log").mkdir()
        with socket.socket(socket.AF_UNIX) as left_behind:
            left_behind.bind(str(tmp_path / "log/status.sock"))

    result = safegap("status", "--config", tmp_path / "unit.toml")

    [line] = result.stderr.splitlines()
    assert (result.returncode, "no unit is running" in line) == (1, True)


def test_a_viewer_that_never_reads_holds_nothing_up_and_one_that_left_is_dropped(tmp_path):
    board = StatusBoard()
    board.add(PowerState(0, False, False, False, "a long story " * 1000))
    with closing(StatusServer()) as server, socket.socket(socket.AF_UNIX) as viewer:
        server.listen(tmp_path)
        viewer.connect(str(tmp_path / "status.sock"))
        while not server.viewers:
            pass
        for _ in range(1000):
            server.send(board.status(0, None))
        [(_, unsent)] = server.viewers
        assert 0 < len(unsent) < 14_000

        viewer.close()
        server.send(board.status(0, None))
        assert not server.viewers
