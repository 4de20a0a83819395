"""What the device readers share."""

import errno
import fcntl
import os

PARKED_PERIOD_S = 1.0  # The daemon gives a silent reader two seconds.


class DeviceError(Exception):
    """The device cannot be read for now. The message says why, for the technician."""


def claim(port: str) -> None:
    """Locks a serial port until the process ends, for libraries that do not do so themselves."""
    fcntl.flock(
        os.open(port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK), fcntl.LOCK_EX | fcntl.LOCK_NB
    )


def error_number(error: BaseException) -> int | None:
    """pyserial and python-can wrap the system's reason in several layers of their own words."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, OSError) and cause.errno:
            return cause.errno
        cause = cause.__cause__ or cause.__context__
    return None


def describe(error: Exception, port: str) -> str:
    if isinstance(error, DeviceError):
        return str(error)
    number = error_number(error)
    if number == errno.EWOULDBLOCK:
        return f"{port}: in use by another program"
    return f"{port}: {os.strerror(number) if number else error}"
