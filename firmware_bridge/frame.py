"""The FPGA's frame: 18 bytes, little-endian, 100 times a second at 115200 baud, 8N1."""

import struct
from binascii import crc_hqx
from typing import NamedTuple

BAUD = 115_200
RATE_HZ = 100
SYNC = b"\xa5\x5a"
VERSION = 1
NO_TARGET = 0xFFFF
CRC_START = 0xFFFF  # CRC-16/CCITT-FALSE over the body.

BODY = struct.Struct("<BBIHHHBB")  # The version, then Frame's fields.
FRAME_BYTES = len(SYNC) + BODY.size + 2

# Status bits, each shifted left by the sensor's index: lidar 0, ultrasonic A 1, ultrasonic B 2.
FAULT = 0x01
NEW_READING = 0x08


class Frame(NamedTuple):
    sequence: int
    time_us: int
    lidar_cm: int
    ultrasonic_a_cm: int
    ultrasonic_b_cm: int
    status: int
    strength: int


def encode(frame: Frame) -> bytes:
    body = BODY.pack(VERSION, *frame)
    return SYNC + body + crc_hqx(body, CRC_START).to_bytes(2, "little")


class FrameDecoder:
    """Finds the frames in a byte stream that may be cut, noisy or split anywhere."""

    def __init__(self) -> None:
        self._pending = b""  # Shorter than one frame between calls.
        self.skipped_bytes = 0

    def feed(self, data: bytes) -> list[Frame]:
        data = self._pending + data
        frames = []
        at = 0
        while len(data) - at >= FRAME_BYTES:
            body = data[at + 2 : at + FRAME_BYTES - 2]
            crc = data[at + FRAME_BYTES - 2] | data[at + FRAME_BYTES - 1] << 8
            if data.startswith(SYNC, at) and body[0] == VERSION and crc == crc_hqx(body, CRC_START):
                frames.append(Frame._make(BODY.unpack(body)[1:]))
                at += FRAME_BYTES
                continue
            # A good frame may start inside a bad one, or with the very last byte.
            found = data.find(SYNC, at + 1)
            resume = len(data) - 1 if found < 0 else found
            self.skipped_bytes += resume - at
            at = resume
        self._pending = data[at:]
        return frames
