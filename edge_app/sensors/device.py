"""What the device readers share."""

import os


class DeviceError(Exception):
    """The device cannot be read for now. The message says why, for the technician."""


def describe(error: Exception, port: str) -> str:
    if isinstance(error, DeviceError):
        return str(error)
    # pyserial and python-can wrap the system's reason in several layers of their own words.
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, OSError) and cause.errno:
            return f"{port}: {os.strerror(cause.errno)}"
        cause = cause.__cause__ or cause.__context__
    return f"{port}: {error}"
