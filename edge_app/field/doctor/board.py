"""The Raspberry Pi itself: its model, its supply, its UART and the services."""

import pwd
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from edge_app.config import Config
from edge_app.field.doctor.finding import Finding, failed, passed, warned

LOW_NOW, THROTTLED_NOW, LOW_SINCE_BOOT = 0x1, 0x4, 0x10000
FIRMWARE_LIMIT_S = 2.0
SUPPLY = "use a 5.1 V supply of 3 A (Pi 4) or 5 A (Pi 5), and a short, thick cable"
PI_5_DEBUG_UART = "ttyAMA10"
SERVICE, UPLOADER = "safegap.service", "safegap-upload.service"
INSTALL = "run `sudo safegap install`"


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def pi_model(root: Path) -> str | None:
    return _text(root / "proc/device-tree/model") or None


def read_throttling(root: Path) -> int | None:
    """Before giving up root: the service's user may not ask the firmware."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = [str(root / "usr/bin/vcgencmd"), "get_throttled"]
        answer = subprocess.check_output(
            command, stderr=subprocess.DEVNULL, timeout=FIRMWARE_LIMIT_S
        )
        return int(answer.partition(b"=")[2], 16)
    return None


def check_supply(throttling: int | None, root: Path) -> Finding:
    monitors = (root / "sys/class/hwmon").glob("*")
    alarms = [_text(m / "in0_lcrit_alarm") for m in monitors if _text(m / "name") == "rpi_volt"]
    flags = throttling or 0
    if flags & LOW_NOW or "1" in alarms:
        return failed("supply", "under-voltage now", SUPPLY)
    if flags & LOW_SINCE_BOOT:
        return warned("supply", "under-voltage since boot, perhaps while cranking", SUPPLY)
    if flags & THROTTLED_NOW:
        return warned("supply", "the Pi is too hot, and slows down", "shade it and give it air")
    if throttling is None and not alarms:
        ask_root = "use sudo" if pi_model(root) else "none is needed, as it is no Pi"
        return warned("supply", "this machine does not tell its voltage", ask_root)
    return passed("supply", "no under-voltage " + ("now" if throttling is None else "since boot"))


def check_uart(port: str, root: Path) -> Finding | None:
    """What the Pi's own settings do to the FPGA's port. None if they leave it alone."""
    if port == "/dev/serial0" and (root / "dev/serial0").resolve().name == PI_5_DEBUG_UART:
        detail = "on a Pi 5, /dev/serial0 is the debug connector"
        return failed("range", detail, 'under [range] set port = "/dev/ttyAMA0"')
    consoles = re.findall(r"\bconsole=(\w+)", _text(root / "proc/cmdline"))
    if {Path(port).name, Path(port).resolve().name}.intersection(consoles):
        fix = "remove console=serial0,115200 from /boot/firmware/cmdline.txt, and reboot"
        return failed("range", f"Linux has its console on {port}", fix)
    return None


def check_service(config: Config, was_running: bool, root: Path) -> Finding:
    units = root / "etc/systemd/system"
    if not (units / SERVICE).exists():
        is_bench = not pi_model(root) and (config.outputs.trace or not config.trial)
        verdict = warned if is_bench else failed
        return verdict("service", "is not installed, so nothing starts with the car", INSTALL)
    for name in (SERVICE, UPLOADER) if config.upload else (SERVICE,):
        if not any((wants / name).is_symlink() for wants in units.glob("*.wants")):
            fix = f"run `sudo systemctl enable --now {name}`"
            return failed("service", f"{name} does not start at boot", fix)
    log_dir = Path(config.log.dir).expanduser()
    # The doctor runs as the folder's owner, so no other line would notice.
    with suppress(KeyError, OSError):
        for user in re.findall(r"^User=(\S+)", _text(units / SERVICE), re.MULTILINE):
            if pwd.getpwnam(user).pw_uid != log_dir.stat().st_uid:
                fix = f"run `sudo chown -R {user}: {log_dir}`"
                return failed("service", f"runs as {user}, who does not own {log_dir}", fix)
    if not was_running:
        fix = "run `sudo systemctl start safegap`; if it stops, see `journalctl -u safegap`"
        return failed("service", "is installed, but not running", fix)
    return passed("service", "starts at boot and was running; it resumes after this check")
