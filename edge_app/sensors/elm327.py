"""A strict reading of the ELM327's replies.

python-obd's own decoder pads a cut reply with zeros and checks neither mode nor PID, so it reads
a cut reply as 0 km/h and an error as 18 km/h.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

SPEED_REQUEST = b"010D"
SPEED_REPLY = b"\x41\x0d"
NOT_AVAILABLE = 0xFF
RPM_REQUEST = b"010C"
RPM_REPLY = b"\x41\x0c"
IDLE_RPM = 300
VOLTAGE_REQUEST = b"ATRV"
PROTOCOL_REQUEST = b"ATDPN"
PROTOCOLS = {
    "1": "J1850 PWM",
    "2": "J1850 VPW",
    "3": "ISO 9141-2",
    "4": "KWP2000",
    "5": "KWP2000",
    "6": "CAN 11-bit 500k",
    "7": "CAN 29-bit 500k",
    "8": "CAN 11-bit 250k",
    "9": "CAN 29-bit 250k",
}
CAR_IS_SILENT = "the adapter answers but the car does not; is the ignition on?"
NO_SPEED = "the car gives no speed"
LEAST_VOLTS, MOST_VOLTS = 6.0, 32.0  # Outside this the adapter is not on a car's battery.


class Reply(Protocol):
    """One ECU's answer, or one line of the adapter's own text, as python-obd gives it."""

    data: bytearray

    def raw(self) -> str: ...


def parse_apart(protocol: Callable[[list[str]], list[Reply]], lines: Iterable[str]) -> list[Reply]:
    """Every reply that we ask for fits one frame. Given two from one ECU, such as a repeat or
    another tester's, python-obd would take them for a broken multi-frame reply and drop both.
    """
    return [reply for line in sorted(set(lines)) for reply in protocol([line])]


def decode_speeds_kmh(replies: Sequence[Reply]) -> list[int]:
    """The speed from each ECU that gave one, in order of address: the engine's comes first."""
    return [data[0] for data in _payloads(replies, SPEED_REPLY, 1) if data[0] != NOT_AVAILABLE]


def is_engine_running(replies: Sequence[Reply]) -> bool:
    quarter_rpms = [int.from_bytes(data) for data in _payloads(replies, RPM_REPLY, 2)]
    return any(4 * IDLE_RPM <= value < 0xFFFF for value in quarter_rpms)


def decode_volts(text: str) -> float | None:
    found = re.search(r"(?:^|\s)(\d\d?\.\d\d?) ?V", text)
    return float(found[1]) if found and LEAST_VOLTS <= float(found[1]) <= MOST_VOLTS else None


def decode_protocol(text: str) -> str | None:
    """An A in front says that the adapter found it by itself."""
    found = re.search(r"(?:^|\s)A?([1-9])\s", text)
    return PROTOCOLS[found[1]] if found else None


def _payloads(replies: Sequence[Reply], header: bytes, length: int) -> list[bytearray]:
    if any("ERROR" in reply.raw() for reply in replies):
        return []
    return [r.data[2:] for r in replies if len(r.data) == 2 + length and r.data[:2] == header]
