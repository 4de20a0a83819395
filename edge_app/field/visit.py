"""Lends the sensors and pins to a technician's command, whether or not the unit is running."""

import os
import pwd
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import main_thread

from edge_app.config import Config
from edge_app.errors import SafeGapError
from edge_app.unit.locks import VISIT_NAME, is_daemon_alive, lock_within, open_lock_file, try_lock

OTHER_VISITOR_PATIENCE_S = 0.5
UNIT_PATIENCE_S = 12.0  # A slow card may take 5 s to seal the trip.
# A prompt left open must not keep the warnings off, or go on polling a parked car.
VISIT_LIMIT_S = 15 * 60


@contextmanager
def visiting(
    config: Config, limit_s: int | None = VISIT_LIMIT_S, until_driven: bool = False
) -> Iterator[bool]:
    """Yields whether a unit was running. It resumes by itself once this process lets go.

    A command that waits for answers, and reads no speed itself, should ask for `until_driven`.
    """
    log_dir = Path(config.log.dir).expanduser()
    with ExitStack() as stack:
        # A unit cannot be asked through a disk that is full or missing, but may not be running.
        with suppress(OSError):
            visit_fd = open_lock_file(log_dir, VISIT_NAME)
            stack.callback(os.close, visit_fd)
            if not lock_within(visit_fd, OTHER_VISITOR_PATIENCE_S):
                raise SafeGapError("another command has the sensors; let it finish, or end it")
        was_running = False
        if log_dir.is_dir():
            devices_fd = os.open(log_dir, os.O_RDONLY)
            stack.callback(os.close, devices_fd)
            was_running = not try_lock(devices_fd)
            if was_running and not lock_within(devices_fd, UNIT_PATIENCE_S):
                raise SafeGapError(
                    "the running unit keeps its sensors, as it does while the car moves; park, "
                    "or stop it with `sudo systemctl stop safegap`"
                )
        if limit_s:
            give_up = stack.enter_context(_time_limit(limit_s))
            if until_driven:
                from edge_app.field.drive_off import watching_for_drive_off

                stack.enter_context(watching_for_drive_off(config, give_up))
        yield was_running or is_daemon_alive(log_dir)


def become_unit_user(config: Config) -> None:
    """Root would pass checks that the service fails, and leave files that it cannot change."""
    log_dir = Path(config.log.dir).expanduser()
    if os.geteuid() != 0 or not log_dir.exists() or not (uid := log_dir.stat().st_uid):
        return
    group_id = log_dir.stat().st_gid
    try:
        os.initgroups(pwd.getpwuid(uid).pw_name, group_id)
    except KeyError:
        raise SafeGapError(f"{log_dir} belongs to no user; run `safegap install` again") from None
    os.setgid(group_id)
    os.setuid(uid)
    os.chdir(log_dir)  # lgpio makes its files in the working directory.


@contextmanager
def _time_limit(limit_s: int) -> Iterator[Callable[[], None]]:
    """Yields a way for another thread to end the visit at once."""

    def give_up(*_: object) -> None:
        cause = "as the car is moving" if signal.alarm(0) else f"after {limit_s // 60} minutes"
        raise SafeGapError(f"gave the unit its sensors back {cause}; park, and run this again")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(limit_s)
    try:
        yield lambda: signal.pthread_kill(main_thread().ident or 0, signal.SIGALRM)
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
