"""Installing on a mounted card, and undoing it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from install.card import (
    CMDLINE,
    CONFIG_TXT,
    FULL,
    add_release,
    add_unit,
    needs,
    put,
    request,
    snapshot,
    token_of,
)

from edge_app.errors import SafeGapError
from edge_app.field.install.account import user_ids
from edge_app.field.install.apply import install, preview
from edge_app.field.install.system import find_board, gpio_problem
from edge_app.field.install.undo import undo

pytestmark = needs("systemd-sysusers", "systemd-analyze", "userdel", "dpkg-deb")
# The account tools leave these, on any system.
ACCOUNT_LITTER = ("etc/.pwd", "etc/passwd-", "etc/group-", "etc/shadow", "etc/gshadow")


def settings(root):
    return (root / "boot/firmware/config.txt").read_text().splitlines()


def test_a_dry_run_shows_what_the_install_then_does_and_no_secret(root, kit, safegap):
    add_unit(kit, sensors=FULL + "[privacy]\nzones=[{latitude=51.2345,longitude=4,radius_m=200}]")
    command = ["install", "--root", root, "--kit", kit, "--unit", "car-07", "--pi", 5]
    before = snapshot(root)
    shown = safegap(*command, "--dry-run").stdout
    assert snapshot(root) == before
    assert "+dtoverlay=uart0-pi5" in shown
    assert token_of("car-07") not in shown
    assert "51.2345" not in shown
    done = json.loads(safegap(*command, "--json").stdout)
    assert done["reboot_needed"]
    assert done["changes"] == re.findall(r"(?m)^  (\S.*)", shown.partition(" on a Pi 5")[2])


def test_a_second_run_changes_nothing(root, config):
    install(request(root, config), print)
    before = snapshot(root)
    for source in (config, root / "etc/safegap/config.toml"):
        outcome = install(request(root, source), print)
        assert (outcome.changes, outcome.reboot_needed) == ([], False)
        assert snapshot(root) == before


def test_secrets_are_closed_and_the_sensors_open(root, config):
    install(request(root, config), print)
    (uid, gid), found = user_ids(root), snapshot(root)
    assert found["var/lib/safegap/token"][1:] == (0o100600, uid, gid)
    assert found["var/lib/safegap"][1:] == (0o40700, uid, gid)
    assert found["etc/safegap/config.toml"] == (config.read_bytes(), 0o100640, 0, gid)
    groups = re.findall(r"(?m)^(\w+):.*[:,]safegap$", (root / "etc/group").read_text())
    assert sorted(groups) == ["dialout", "gpio", "i2c", "spi"]


@pytest.mark.parametrize("board", [4, 5])
def test_the_boot_lines_are_the_wiring_page_s(root, config, board):
    page = (Path(__file__).parents[2] / "docs/wiring.md").read_text()
    sections = re.findall(r"\[(\w+)\]\n([^[]*)", page.split("```ini")[1].split("```")[0])
    text = "".join(lines for name, lines in sections if name in ("all", f"pi{board}"))
    install(request(root, config, board), print)
    added = settings(root)[len(CONFIG_TXT.splitlines()) :]
    assert "[all]" in added  # The stock file may end in another board's section.
    setting = re.compile(r"\w+=.+")
    assert set(filter(setting.match, added)) == set(filter(setting.match, text.splitlines()))
    assert (root / "boot/firmware/cmdline.txt").read_text() == CMDLINE.split(" ", 1)[1]
    assert ("serial0" in (root / "etc/udev/rules.d/70-safegap.rules").read_text()) == (board == 5)


def test_a_smaller_config_takes_away_what_it_no_longer_needs(root, kit, config, tmp_path):
    fresh = shutil.copytree(root, tmp_path / "fresh")
    install(request(root, config), print)
    add_unit(kit, sensors="[gps]")
    for card in (root, fresh):
        install(request(card, config), print)
    files = [
        {name: found for name, found in snapshot(card, ("opt",)).items() if found[0]}
        for card in (root, fresh)
    ]
    assert files[0] == files[1]


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_undo_restores_the_card_and_keeps_trips(root, kit, config, ending):
    rivals = f"dtoverlay=disable-bt\r\ndtoverlay=mcp2515-can0,oscillator=8000000{ending}"
    put(root, "boot/firmware/config.txt", rivals, 0o755)
    put(root, "etc/systemd/system/safegap-upload.service", "by hand", 0o600)
    before = snapshot(root, ACCOUNT_LITTER)
    add_release(root, kit, "one")
    install(request(root, config), print)
    assert not [line for line in settings(root) if re.match("dt.*(disable-bt|=8000000)", line)]
    trip = put(root, "var/lib/safegap/trips/car-07-000001-0123abcd.mcap", "a trip")
    assert undo(root)
    assert snapshot(root, (*ACCOUNT_LITTER, "var", "opt")) == before
    assert trip.read_text() == "a trip"
    assert not (root / "var/lib/safegap/token").exists()
    assert not (root / "opt/safegap").exists()
    assert undo(root) == []


def test_undo_keeps_what_others_changed_since(root, config):
    install(request(root, config), print)
    put(root, "boot/firmware/config.txt", "\n".join([*settings(root), "arm_boost=1\n"]))
    put(root, "boot/firmware/cmdline.txt", "console=tty1 root=PARTUUID=99999999-02\n")
    undo(root)
    assert settings(root) == [*CONFIG_TXT.splitlines(), "arm_boost=1"]
    expected = "console=serial0,115200 console=tty1 root=PARTUUID=99999999-02\n"
    assert (root / "boot/firmware/cmdline.txt").read_text() == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("/var/lib/safegap", "/srv/trips", "log.dir"),
        ("http://127.0.0.1:9", "http://fleet.example.org", "https"),
        ("[upload]", '[upload]\nca_file = "ca.pem"', "ca.pem"),
        ("[upload]", '[upload]\nca_file = "../ca.pem"', "full path"),
        ("[range]", '[range]\nport = "/dev/ttyAMA2"', "Pi 4 has no"),
        ("[range]", '[range]\nport = "/dev/ttyAMA3"', "BCM 5"),
        ("[mobileye]", '[mobileye]\nchannel = "can 0"', "mobileye.channel"),
        ("/dev/rfcomm0", "/dev/ttyUSB0", "rfcomm"),
        ("[imu]", '[map]\nfile = "/home/pi/roads.map"', "cannot see"),
        (FULL, "", "no sensor"),
    ],
)
def test_a_config_that_cannot_work_changes_nothing(root, config, old, new, cause):
    config.write_text(config.read_text().replace(old, new))
    before = snapshot(root)
    with pytest.raises((SafeGapError, FileNotFoundError), match=cause):
        install(request(root, config), print)
    assert snapshot(root) == before


def test_another_unit_never_inherits_the_token(root, kit, config):
    install(request(root, config), print)
    other = add_unit(kit, "car-08")
    other.with_name("token").unlink()
    with pytest.raises(SafeGapError, match="token is missing"):
        install(request(root, other), print)


def test_the_board_and_system_are_read_from_the_root(root, config):
    with pytest.raises(SafeGapError, match="--pi 4"):
        find_board(root)
    for model, board in {"4 Model B Rev 1.5": 4, "5 Model B Rev 1.0": 5, "400 Rev 1.0": 4}.items():
        put(root, "proc/device-tree/model", f"Raspberry Pi {model}\0")
        assert find_board(root) == board
    put(root, "etc/os-release", "VERSION_CODENAME=trixie\n")
    assert preview(request(root, config, None)).os == "trixie"
    put(root, "etc/os-release", "VERSION_CODENAME=bullseye\n")
    with pytest.raises(SafeGapError, match="bullseye"):
        preview(request(root, config))


def test_the_kit_s_gpio_package_is_installed_once(root, kit, config, tmp_path):
    assert "absent" in gpio_problem(root, None)
    control = "Package: python3-rpi-lgpio\nVersion: 0.6\nArchitecture: all\n"
    put(tmp_path, "deb/DEBIAN/control", control + "Maintainer: test\nDescription: a stand-in\n")
    put(tmp_path, "deb/usr/lib/python3/dist-packages/RPi/GPIO/__init__.py", "import lgpio\n")
    (kit / "bundle/debs/bookworm").mkdir(parents=True)
    subprocess.run(["dpkg-deb", "-b", tmp_path / "deb", kit / "bundle/debs/bookworm"], check=True)
    put(root, "var/lib/dpkg/status", "")
    assert "install python3-rpi-lgpio_0.6_all.deb" in install(request(root, config), print).changes
    assert gpio_problem(root, None) is None
    assert install(request(root, config), print).changes == []
    put(
        root,
        "usr/local/lib/python3.11/dist-packages/RPi/GPIO/__init__.py",
        "from RPi._GPIO import *",
    )
    assert any("in the way" in line for line in preview(request(root, config)).warnings)


def test_the_installed_units_verify_and_are_hardened(root, config):
    install(request(root, config), print)
    shutil.copy(
        Path(__file__).parents[2] / "systemd/safegap-receiver.service", root / "etc/systemd/system"
    )
    for program in ("env", "systemctl"):
        put(root, f"usr/bin/{program}", "", 0o755)
    put(root, "etc/systemd/system/sysinit.target", "[Unit]\n")
    paths = sorted((root / "etc/systemd/system").glob("safegap*"))
    assert len(paths) == 8

    def analyze(*words):
        command = ["systemd-analyze", f"--root={root}", *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    names = [path.name.replace("@", "@can0") for path in paths]
    checked = analyze("verify", "--recursive-errors=no", *names)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    for name in ("safegap.service", "safegap-upload.service"):
        rated = analyze("security", "--offline=true", name).stdout
        assert float(re.search(r"Overall exposure level for \S+ ([0-9.]+)", rated)[1]) <= 3.0
    with (root / "etc/systemd/system/safegap.service").open("a") as unit:
        unit.write("[Service]\nWatchdogSecs=1\n")
    assert analyze("verify", "--recursive-errors=no", "safegap.service").returncode != 0
