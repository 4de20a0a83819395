"""The units, rules and command that a config needs."""

import re

from edge_app.config import Config
from edge_app.errors import SafeGapError
from edge_app.field.install.boot_files import serial_ports, uses_i2c
from edge_app.field.install.files import Entries, File, Link
from edge_app.field.install.layout import COMMAND, CONFIG_DIR, CURRENT, UNITS_DIR
from edge_app.shipped import shipped_folder

DAEMON = "safegap.service"
UPLOADER = "safegap-upload.service"
RFCOMM = "safegap-rfcomm.service"
ROLLBACK = "safegap-rollback.service"
HEADING = "# Written by `safegap install`, which replaces it.\n"
# Not pip's script, whose first line would name the place where a card was mounted.
LAUNCHER = f'#!/bin/sh\n{HEADING}exec {CURRENT}/bin/python -I -m edge_app "$@"\n'
HARDWARE_WATCHDOG = "[Manager]\nRuntimeWatchdogSec=14\n"  # A Pi's timer reaches about 15 s.
SERIAL0_RULE = (
    "# On a Pi 5, serial0 would be the debug connector, not the header.\n"
    'SUBSYSTEM=="tty", KERNEL=="ttyAMA0", SYMLINK+="serial0", OPTIONS+="link_priority=100"\n'
)


def shipped_unit(name: str) -> bytes:
    return (shipped_folder("systemd") / name).read_bytes()


def system_files(config: Config, board: int) -> Entries:
    units = [ROLLBACK, DAEMON, "safegap-poweroff.service", "safegap-poweroff.path"]
    texts = {
        "/etc/udev/rules.d/70-safegap.rules": _udev_rules(config, board),
        "/etc/systemd/system.conf.d/50-safegap.conf": HARDWARE_WATCHDOG,
    }
    links = ""
    if config.upload:
        units.append(UPLOADER)
    if uses_i2c(config):
        texts["/etc/modules-load.d/safegap.conf"] = "i2c-dev\n"
    if (camera := config.mobileye) and camera.interface == "socketcan":
        if not re.fullmatch(r"[A-Za-z0-9_]{1,15}", camera.channel):
            raise SafeGapError("mobileye.channel is no name of a network interface; use can0")
        units.append(f"safegap-can@{camera.channel}.service")
        links += f"CAN_BITRATE={camera.bitrate}\n"
        links += f"CAN_LISTEN_ONLY={'on' if camera.listen_only else 'off'}\n"
    if config.obd and config.obd.bluetooth:
        if not (port := re.fullmatch(r"/dev/rfcomm([0-9]{1,2})", config.obd.port)):
            raise SafeGapError('obd.bluetooth needs obd.port = "/dev/rfcomm0"; set it')
        units.append(RFCOMM)
        links += f"RFCOMM_NUMBER={port[1]}\nOBD_ADDRESS={config.obd.bluetooth.upper()}\n"
    if links:
        texts[f"{CONFIG_DIR}/links.env"] = links
    entries: Entries = {COMMAND: File(LAUNCHER.encode(), 0o755)}
    entries |= {path: File((HEADING + text).encode()) for path, text in texts.items()}
    for unit in units:
        entries |= _enabled(unit)
    return entries


def _enabled(unit: str) -> Entries:
    """The unit's file, and the links that `systemctl enable` would make."""
    instance = unit.partition("@")[2].removesuffix(".service")
    name = unit.replace(f"@{instance}", "@")
    data = shipped_unit(name)
    entries: Entries = {f"{UNITS_DIR}/{name}": File(data)}
    for target in re.findall(r"(?m)^WantedBy=(\S+)", data.decode().replace("%i", instance)):
        entries[f"{UNITS_DIR}/{target}.wants/{unit}"] = Link(f"../{name}")
    return entries


def _udev_rules(config: Config, board: int) -> str:
    rules = (
        "# ModemManager would hold a sensor's port while it probes for a modem.\n"
        'SUBSYSTEM=="tty", KERNEL=="rfcomm*|ttyAMA*|ttyS0", ENV{ID_MM_DEVICE_IGNORE}="1"\n'
    )
    # Port by port, so that a mobile modem for the uploads still works.
    camera = config.mobileye
    slcan = [camera.channel.partition("@")[0]] if camera and camera.interface == "slcan" else []
    for port in [*serial_ports(config), *slcan]:
        if re.fullmatch(r"/dev/tty(USB|ACM)[0-9]+", port):
            match = f'KERNEL=="{port.removeprefix("/dev/")}"'
        elif re.fullmatch(r"/dev/serial/by-(id|path)/[\w#+.:=@-]+", port):
            match = f'SYMLINK=="{port.removeprefix("/dev/")}"'
        else:
            continue
        rules += f'SUBSYSTEM=="tty", {match}, ENV{{ID_MM_DEVICE_IGNORE}}="1"\n'
    return rules + (SERIAL0_RULE if board == 5 and "/dev/serial0" in serial_ports(config) else "")
