"""Stops, starts and checks the services of the running system. On a mounted card there are none."""

import time
from pathlib import Path

from edge_app.field.install.layout import UNITS_DIR, is_live, under
from edge_app.field.install.system_files import DAEMON, ROLLBACK, UPLOADER
from edge_app.field.install.tools import attempt, run

STEADY_S = 6.0  # Longer than WatchdogSec, so that a loop that freezes at once is caught.


def is_running(root: Path) -> bool:
    return is_live(root) and Path("/run/systemd/system").is_dir()


def _enabled(root: Path) -> list[str]:
    names = {link.name for link in under(root, UNITS_DIR).glob("*.wants/safegap*")}
    return sorted(names - {ROLLBACK, "safegap-receiver.service"})


def stop(root: Path) -> None:
    if is_running(root) and (names := _enabled(root)):
        attempt("systemctl", "stop", *names)  # One that was never loaded counts as a failure.
        # One that ended badly would stay listed as failed, even after its unit file has gone.
        attempt("systemctl", "reset-failed", *names)


def reload(root: Path) -> None:
    if is_running(root):
        run("systemctl", "daemon-reload")
        attempt("udevadm", "control", "--reload")


def start(root: Path) -> None:
    """Without waiting: can0 may appear only after a reboot."""
    if is_running(root) and (names := _enabled(root)):
        run("systemctl", "start", "--no-block", *names)


def start_problem(root: Path, steady_s: float) -> str | None:
    """None if the daemon reports READY, and it and the uploader then stay up."""
    attempt("systemctl", "start", DAEMON)
    runs = {name: _state(name) for name in (DAEMON, UPLOADER) if name in _enabled(root)}
    if runs[DAEMON]["ActiveState"] == "active":
        time.sleep(steady_s)
    for name, first in runs.items():
        now = _state(name)
        if now["ActiveState"] != "active" or now["InvocationID"] != first["InvocationID"]:
            match = f"_SYSTEMD_INVOCATION_ID={first['InvocationID']}"
            said = attempt("journalctl", "--quiet", "--output=cat", match).stdout.splitlines()
            last = said[-1].removeprefix("safegap: ").strip() if said else now["Result"]
            return f"{name} did not stay up ({last})"
    return None


def _state(name: str) -> dict[str, str]:
    lines = run("systemctl", "show", "--property=ActiveState,InvocationID,Result", name)
    return dict(line.split("=", 1) for line in lines.splitlines())
