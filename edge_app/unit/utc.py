"""UTC, but only from a source that can be trusted: a Pi boots with whatever time it last saved."""

import ctypes
import sys
import time

TIME_ERROR = 5  # adjtimex(2): the clock is not synchronised.
TIMEX_BYTES = 512  # More than `struct timex` on any platform. All zeros only reads it.


def is_system_clock_synchronised() -> bool:
    if sys.platform != "linux":
        return False
    state: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(TIMEX_BYTES))
    return 0 <= state < TIME_ERROR


def system_utc_offset_ns() -> int | None:
    """What to add to a monotonic time."""
    return time.time_ns() - time.monotonic_ns() if is_system_clock_synchronised() else None
