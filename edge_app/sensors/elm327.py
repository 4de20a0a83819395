"""A strict reading of OBD-II speed replies.

python-obd's own decoder pads a cut reply with zeros and checks neither mode nor PID, so it reads
a cut reply as 0 km/h and an error as 18 km/h.
"""

from collections.abc import Sequence
from typing import Protocol

SPEED_REQUEST = b"010D"
SPEED_REPLY = b"\x41\x0d"
NOT_AVAILABLE = 0xFF


class Reply(Protocol):
    """One ECU's answer, or one line of the adapter's own text, as python-obd gives it."""

    data: bytearray

    def raw(self) -> str: ...


def decode_speeds_kmh(replies: Sequence[Reply]) -> list[int]:
    """The speed from each ECU that gave one, in python-obd's order: the engine's comes first."""
    if any("ERROR" in reply.raw() for reply in replies):
        return []
    return [
        reply.data[2]
        for reply in replies
        if len(reply.data) == 3 and reply.data[:2] == SPEED_REPLY and reply.data[2] != NOT_AVAILABLE
    ]
