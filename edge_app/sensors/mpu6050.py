"""The MPU6050's registers (register map rev 4.2), and its FIFO records as samples."""

import struct

from edge_app.core.samples import ImuBurst, Source

SAMPLE_RATE_DIVIDER = 0x19
GYRO_RANGE = 0x1B
ACCEL_RANGE = 0x1C
FIFO_SOURCES = 0x23
USER_CONTROL = 0x6A
POWER = 0x6B
FIFO_COUNT = 0x72
FIFO_DATA = 0x74
WHO_AM_I = 0x75

POWER_RESET, POWER_ASLEEP, POWER_GYRO_CLOCK = 0x80, 0x40, 0x01
FIFO_ON, FIFO_RESET = 0x40, 0x04
ACCEL_AND_GYRO = 0x78
GENUINE_ID = 0x68
FIFO_BYTES = 1024
# 100 Hz, a 21 Hz filter, +-500 deg/s and +-4 g, in the four registers from SAMPLE_RATE_DIVIDER.
MEASURING = bytes([9, 4, 0x08, 0x08])

GRAVITY_SLACK_G = 0.17  # Its offsets, their drift and its scale error, added up.
RECORD = struct.Struct(">6h")


def decode_fifo(data: bytes, t_ns: int, source: Source) -> ImuBurst:
    return ImuBurst(t_ns, source, tuple(RECORD.iter_unpack(data)))
