"""The shipped units, put in place by the real installer, under a real systemd."""

import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from platform import machine

import pytest
from install.card import add_release, add_unit, needs, put, snapshot
from install.sandbox import BORROWED, GPIO, HERE, Sandbox

from edge_app.field.install.system_files import DAEMON, UPLOADER, shipped_unit
from edge_app.unit.recovery import survey
from edge_app.unit.trip_store import is_sealed, numbered_trips, receipt_path

pytestmark = needs("systemctl", "systemd-sysusers", "unshare", "nsenter", "/usr/bin/python3")
BUZZER = "18"
INSTALL = ("sh", "/mnt/kit/install", "car-07", "--pi", "4")
URL = "http://127.0.0.1:8471"


def release(box, root, name):
    packages = add_release(root, box.shared / "kit", name, BORROWED)
    put(packages, "RPi/GPIO/__init__.py", GPIO)
    return packages


def start_receiver(box):
    """Gives the unit's token."""
    box.run("systemd-sysusers", "--inline", "u safegap-fleet -")
    put(box.root, "etc/safegap/receiver.env", "SERVE_OPTIONS=--port 8471\n")
    name = "safegap-receiver.service"
    put(box.root, f"etc/systemd/system/{name}", shipped_unit(name).decode())
    command = ["/opt/safegap/releases/one/bin/python", "-m", "edge_app", "fleet", "token", "add"]
    said = box.run(*command, "car-07", "--store", "/var/lib/safegap-fleet")
    return next(word for word in said.split() if word.startswith("sg1_"))


def running_unit():
    if subprocess.check_output(["/usr/bin/python3", "-V"]).split(b".")[1] != b"%d" % (
        sys.version_info.minor
    ):
        pytest.skip("needs a /usr/bin/python3 of the version that runs the tests")
    with Sandbox() as box:
        release(box, box.card, "one")
        box.boot()
        add_unit(box.shared / "kit", sensors=box.sensors, url=URL, token=start_receiver(box))
        box.run("mount", "-o", "remount,ro", "/")
        assert "the unit is running" in box.run(*INSTALL)
        assert not os.access(box.root / "etc", os.W_OK)
        box.rig.stage.play()
        yield box


box = pytest.fixture(running_unit, scope="module", name="box")
own_box = pytest.fixture(running_unit, name="own_box")


def trips(box):
    return [trip for _, trip in numbered_trips(box.root / "var/lib/safegap")]


def wait_for_trip(box):
    return box.wait_for(lambda: [t for t in trips(box) if t.stat().st_size and not is_sealed(t)])[0]


def test_only_the_alert_loop_is_real_time_and_none_is_root(box):
    replies = box.rig.obd.speed_replies
    box.wait_for(lambda: box.rig.obd.speed_replies > replies + 3)
    daemon = box.process(DAEMON)
    assert os.sched_getscheduler(daemon.pid) == os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
    children = daemon.children(recursive=True)
    assert len(children) >= 2  # The recorder and the adapter's reader.
    assert {os.sched_getscheduler(child.pid) for child in children} == {os.SCHED_OTHER}
    assert 0 not in daemon.uids()
    assert os.sched_getscheduler(box.process(UPLOADER).pid) == os.SCHED_IDLE


def test_a_frozen_loop_is_silenced_and_restarted_and_its_trip_reaches_the_fleet(box):
    box.run("systemctl", "start", "safegap-receiver")
    trip, frozen = wait_for_trip(box), box.process(DAEMON)
    frozen_pid, restarts = box.show(DAEMON, "MainPID"), int(box.show(DAEMON, "NRestarts"))
    frozen.send_signal(signal.SIGSTOP)
    pins = box.root / "var/lib/safegap/pins.txt"
    pins.write_text(f"{frozen_pid} {BUZZER} 1\n")  # It froze while sounding.

    box.wait_for(lambda: int(box.show(DAEMON, "NRestarts")) > restarts)
    box.wait_for(lambda: box.show(DAEMON, "ActiveState") == "active")
    assert "Watchdog timeout" in box.journal()
    writes = [line.split() for line in pins.read_text().splitlines()]
    pid, _, level = next(w for w in writes if w[1] == BUZZER and w[0] != frozen_pid)
    assert level == "0"
    assert pid != box.show(DAEMON, "MainPID")  # Silenced before the restart, not by it.

    box.wait_for(receipt_path(trip).exists)
    with trip.open("rb") as file:
        found = survey(trip, file)
    assert found.records > 0
    assert found.end.how != "stopped"
    stored = next((box.root / "var/lib/safegap-fleet").rglob(trip.name))
    assert stored.read_bytes() == trip.read_bytes()


@pytest.mark.parametrize("command", [("upload",), ("deinstall", "--yes")])
def test_a_stick_that_is_not_mounted_is_refused_and_the_unit_runs_on(box, command):
    status, said = box.attempt("safegap", *command, "--usb", "/home")
    assert status == 1
    assert "mount the stick" in said
    assert (box.root / "etc/safegap/config.toml").exists()
    assert box.show(DAEMON, "ActiveState") == "active"


def probe(box, unit, more=""):
    put(box.root, "tmp/left-here", "")
    put(box.root, "dev/i2c-1", "", 0o660)
    box.run("chgrp", "i2c", "/dev/i2c-1")
    shutil.copy(HERE / "probe.py", box.shared)
    # On a writable root, or ProtectSystem would have nothing to show.
    box.run("mount", "-o", "remount,rw", "/")
    put(box.root, "home/pi/.profile", "")
    name = f"probe-{unit}"
    put(box.root, f"run/systemd/system/{name}", shipped_unit(unit).decode())
    swap = """[Service]
Type=oneshot
Restart=no
WatchdogSec=0
RuntimeDirectoryPreserve=yes
ExecStopPost=
ExecStart=
ExecStart=/usr/bin/python3 /mnt/probe.py
StandardOutput=truncate:/run/probe.json
"""
    put(box.root, f"run/systemd/system/{name}.d/swap.conf", swap + more)
    box.run("systemctl", "daemon-reload")
    box.run("systemctl", "start", name)
    box.run("mount", "-o", "remount,ro", "/")
    return json.loads((box.root / "run/probe.json").read_text())


def test_ip_traffic_is_denied_even_if_ip_sockets_were_allowed(box):
    found = probe(box, DAEMON, "RestrictAddressFamilies=AF_INET\n")
    assert (found["IP socket"], found["IP traffic"]) == ("done", os.strerror(errno.EPERM))


@pytest.mark.parametrize("unit", [DAEMON, UPLOADER])
def test_the_hardening_holds_and_leaves_what_the_unit_needs(box, unit):
    is_daemon = unit == DAEMON
    ip = os.strerror(errno.EAFNOSUPPORT) if is_daemon else "done"
    assert probe(box, unit) == {
        "root": False,
        "capabilities": 0,
        "no new privileges": True,
        "filtered calls": True,
        "IP socket": ip,
        "IP traffic": ip,
        "Unix socket": "done",
        "writable": ["/var/lib/safegap"] + ["/run/safegap"] * is_daemon,
        "sees home": False,
        "sees tmp": False,
        "sees process 1": False,
        "sees devices": is_daemon,
        "sees boot id": True,
        "reads the clock": True,
    }


def test_a_request_to_power_off_is_carried_out(box):
    assert box.show("poweroff.target", "ActiveState") == "inactive"  # An empty stand-in.
    put(box.root, "run/safegap/power-off", "")
    box.wait_for(lambda: box.show("poweroff.target", "ActiveState") == "active")
    (box.root / "run/safegap/power-off").unlink()


@pytest.mark.soak
def test_it_restarts_more_often_than_systemd_would_by_default(box):
    for _ in range(8):
        box.process(DAEMON).kill()
        box.wait_for(lambda: box.show(DAEMON, "ActiveState") != "active")
        box.wait_for(lambda: box.show(DAEMON, "ActiveState") == "active")
    assert box.show(DAEMON, "Result") == "success"


def installed(box):
    files = {name: state for name, state in snapshot(box.root / "etc").items() if state[0]}
    return files, (box.root / "opt/safegap/current").readlink()


def offer_update(box, name, gpio):
    box.run("mount", "-o", "remount,rw", "/")
    put(release(box, box.root, name), "RPi/GPIO/__init__.py", gpio)
    box.run("mount", "-o", "remount,ro", "/")
    config = box.shared / "kit/units/car-07/config.toml"
    text = config.read_text().partition("[imu]")[0]
    config.write_text(f"{text}[imu]\n# For {name}.\n")


def test_an_update_that_does_not_start_is_rolled_back(box):
    before = installed(box)
    offer_update(box, "broken", "raise RuntimeError('no such chip')\n")
    status, said = box.attempt(*INSTALL)
    assert status == 1
    assert "rolled back" in said
    assert "no such chip" in said
    assert installed(box) == before
    box.wait_for(lambda: box.show(DAEMON, "ActiveState") == "active")


@pytest.mark.soak
def test_an_update_that_freezes_once_ready_is_rolled_back(box):
    before = installed(box)
    freeze = "import signal, time\nsignal.signal(signal.SIGALRM, lambda *_: time.sleep(99))\n"
    offer_update(box, "freezing", f"{GPIO}{freeze}signal.alarm(2)\n")
    assert "rolled back" in box.attempt(*INSTALL)[1]
    assert installed(box) == before
    box.wait_for(lambda: box.show(DAEMON, "ActiveState") == "active")


@pytest.mark.soak
def test_an_update_cut_during_its_start_check_is_rolled_back_at_boot(box):
    before = installed(box)
    offer_update(box, "cut", GPIO)
    installer = box.start(*INSTALL, start_new_session=True)
    box.wait_for((box.root / "etc/modules-load.d/safegap.conf").exists)
    os.killpg(installer.pid, signal.SIGKILL)
    installer.wait()
    box.run("systemctl", "stop", DAEMON, UPLOADER, "multi-user.target")
    box.run("mount", "-o", "remount,ro", "/")
    assert installed(box) != before
    box.run("systemctl", "start", "multi-user.target")
    box.wait_for(lambda: box.show(DAEMON, "ActiveState") == "active")
    assert installed(box) == before


@pytest.mark.soak
def test_a_good_update_stays_and_undo_stops_everything(own_box):
    box = own_box
    offer_update(box, "two", GPIO)
    box.run(*INSTALL)
    assert sorted(p.name for p in (box.root / "opt/safegap/releases").iterdir()) == ["one", "two"]
    pid = box.show(DAEMON, "MainPID")
    assert "nothing to change" in box.run("safegap", "install", "--pi", "4")
    assert box.show(DAEMON, "MainPID") == pid
    wait_for_trip(box)
    box.run("systemctl", "stop", "safegap-receiver")
    box.run("safegap", "install", "--undo")
    assert box.show(DAEMON, "LoadState") == "not-found"
    assert not (box.root / "opt/safegap").exists()
    assert all(map(is_sealed, trips(box)))


def test_a_deinstall_leaves_systemd_no_trace_of_the_unit(box):
    """The last to use this box, as it leaves nothing installed."""
    box.run("systemctl", "start", "safegap-receiver")
    # The daemon fails if it sees its config go before it is stopped. This leaves no race.
    put(box.root, f"run/systemd/system/{DAEMON}.d/fail.conf", "[Service]\nExecStopPost=false\n")
    box.run("systemctl", "daemon-reload")
    box.wait_for(lambda: "Receiving at" in box.journal())
    assert "SafeGap is removed" in box.run("safegap", "deinstall", "--yes")
    assert box.run("systemctl", "list-units", "--all", "--no-legend", DAEMON, UPLOADER) == ""


@pytest.mark.soak
def test_no_update_while_the_car_moves():
    with Sandbox(speed_kmh=50) as box:
        release(box, box.card, "one")
        add_unit(box.shared / "kit", sensors=box.sensors)
        box.boot()
        box.run(*INSTALL)
        box.wait_for(box.rig.is_unit_connected)
        before, pid = installed(box), box.show(DAEMON, "MainPID")
        offer_update(box, "two", GPIO)
        assert "while the car moves" in box.attempt(*INSTALL)[1]
        assert (installed(box), box.show(DAEMON, "MainPID")) == (before, pid)


@pytest.mark.soak
def test_the_link_units_give_their_tools_the_config_s_values():
    """The tools are stand-ins that print their arguments: this kernel has no CAN or Bluetooth."""
    with Sandbox() as box:
        release(box, box.card, "one")
        links = '[obd]\nbluetooth = "00:1d:a5:68:98:8b"\n[mobileye]\nbitrate = 250000\n'
        add_unit(box.shared / "kit", sensors=links)
        for tool in ("ip", "rfcomm", "rfkill"):
            put(box.card, f"local/bin/{tool}", f'#!/bin/sh\necho {tool} "$@"\n', 0o755)
        put(box.card, "local/bin/bluetoothctl", "#!/bin/sh\necho 'Paired: yes'\n", 0o755)
        box.boot()
        assert "Warning" not in box.run(*INSTALL)
        unit = shipped_unit("safegap-can@.service").decode()
        without_device = re.sub(r"(?m)^(BindsTo|After)=.*", "", unit)
        put(box.root, "run/systemd/system/bare@.service", without_device)
        box.run("systemctl", "start", "bare@can0")
        up = "ip link set can0 up type can bitrate 250000 restart-ms 100 listen-only off"
        box.wait_for(
            lambda: {up, "rfcomm bind 0 00:1D:A5:68:98:8B"} <= set(box.journal().split("\n"))
        )


@pytest.mark.soak
def test_a_real_bundle_installs_with_no_network(safegap):
    with Sandbox() as box:
        made = safegap("fleet", "bundle", "--out", box.shared / "kit", "--platform", machine())
        assert made.returncode == 0, made.stderr
        trace = '[outputs]\ntrace = "/var/lib/safegap/pins.csv"\n'
        add_unit(box.shared / "kit", sensors=box.sensors + trace)
        box.boot()
        box.run("mount", "-o", "remount,ro", "/")
        assert "the unit is running" in box.run(*INSTALL)
        assert not os.access(box.root / "opt", os.W_OK)
        box.wait_for(box.rig.is_unit_connected)
        assert "without the CNN" not in box.journal()
        assert "Unpacking" not in box.run(*INSTALL)
