"""UTC, but only from a source that can be trusted: a Pi boots with whatever time it last saved."""

import ctypes
import sys
import time
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from edge_app.core.units import SECOND_NS
from edge_app.unit.durable import replace_file

TIME_ERROR = 5  # adjtimex(2): the clock is not synchronised.
TIMEX_BYTES = 512  # More than `struct timex` on any platform. All zeros only reads it.
TRUSTED_TIME_NAME = "trusted-time.json"
SAVE_STEP_NS = 15 * 60 * SECOND_NS  # It spares the card. Every time zone's midnight is on a step.


class TrustedTime(msgspec.Struct):
    utc_ns: Annotated[int, msgspec.Meta(ge=0, lt=2**63 - 1)]
    format_version: Literal[1] = 1


def is_system_clock_synchronised() -> bool:
    if sys.platform != "linux":
        return False
    state: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(TIMEX_BYTES))
    return 0 <= state < TIME_ERROR


def system_utc_offset_ns() -> int | None:
    """What to add to a monotonic time."""
    return time.time_ns() - time.monotonic_ns() if is_system_clock_synchronised() else None


def note_trusted_time(log_dir: Path, utc_ns: int) -> None:
    """The latest stands, not the highest, so that one wild date from a GPS does not stick."""
    saved_ns = _saved_utc_ns(log_dir)
    if saved_ns is None or saved_ns // SAVE_STEP_NS != utc_ns // SAVE_STEP_NS:
        replace_file(log_dir / TRUSTED_TIME_NAME, msgspec.json.encode(TrustedTime(utc_ns)))


def last_trusted_utc_ns(log_dir: Path) -> int | None:
    return time.time_ns() if is_system_clock_synchronised() else _saved_utc_ns(log_dir)


def _saved_utc_ns(log_dir: Path) -> int | None:
    try:
        saved = (log_dir / TRUSTED_TIME_NAME).read_bytes()
        return msgspec.json.decode(saved, type=TrustedTime).utc_ns
    except (OSError, ValueError):
        return None
