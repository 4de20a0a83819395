"""Who has the sensors and pins. The kernel frees a lock when its holder dies, so none goes stale.

Whoever uses the devices holds the lock on log.dir. A technician's command asks the daemon for it
by holding the lock on the visit file.
"""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

VISIT_NAME = "visit.lock"
DAEMON_NAME = "daemon.lock"  # Held for the daemon's whole life, also while it stands aside.
POLL_S = 0.02


def try_lock(fd: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(fd, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def lock_within(fd: int, patience_s: float) -> bool:
    deadline_s = time.monotonic() + patience_s
    while not try_lock(fd):
        if time.monotonic() > deadline_s:
            return False
        time.sleep(POLL_S)
    return True


def open_lock_file(log_dir: Path, name: str) -> int:
    log_dir.mkdir(parents=True, exist_ok=True)
    return os.open(log_dir / name, os.O_RDONLY | os.O_CREAT, 0o640)


def mark_daemon_alive(log_dir: Path) -> None:
    with suppress(OSError):
        fd = open_lock_file(log_dir, DAEMON_NAME)
        fcntl.flock(fd, fcntl.LOCK_SH)
        os.set_inheritable(fd, True)  # It must outlast a restart in place.


def is_daemon_alive(log_dir: Path) -> bool:
    try:
        with (log_dir / DAEMON_NAME).open("rb") as file:
            return not try_lock(file.fileno())
    except OSError:
        return False


class VisitWatch:
    """The daemon's side. Asking touches no disk."""

    def __init__(self, log_dir: Path) -> None:
        self._fd: int | None = None
        with suppress(OSError):  # A bad disk must not keep the warnings from starting.
            self._fd = open_lock_file(log_dir, VISIT_NAME)

    def is_asked(self) -> bool:
        if self._fd is None:
            return False
        if not try_lock(self._fd, fcntl.LOCK_SH):
            return True
        fcntl.flock(self._fd, fcntl.LOCK_UN)
        return False
