"""Drains the MPU6050's FIFO over I2C, which can block, so this runs off the alert loop."""

import time
from collections.abc import Iterator

from smbus2 import SMBus, i2c_msg

from edge_app.config import ImuConfig
from edge_app.core.samples import Note, Sample, Source
from edge_app.sensors import mpu6050 as chip

POLL_PERIOD_S = 0.1
RESET_TAKES_S = 0.1
# 0.4 s of records. Look-alike chips overflow at 512 bytes, and overflow breaks alignment.
MOST_FIFO_BYTES = 40 * chip.RECORD.size
ERRORS_BEFORE_REOPENING = 5
RESET_ITSELF = "the chip reset itself; check its supply"


class Mpu6050:
    def __init__(self, bus: SMBus, address: int, source: Source) -> None:
        self._bus = bus
        self._address = address
        self._source = source

    def read_id(self) -> int:
        return self._read(chip.WHO_AM_I, 1)[0]

    def start(self) -> list[Sample]:
        chip_id = self.read_id()
        self._write(chip.POWER, chip.POWER_RESET)
        time.sleep(RESET_TAKES_S)
        self._write(chip.POWER, chip.POWER_GYRO_CLOCK)
        self._write(chip.SAMPLE_RATE_DIVIDER, *chip.MEASURING)
        self._write(chip.FIFO_SOURCES, chip.ACCEL_AND_GYRO)
        self.empty_fifo()
        if chip_id == chip.GENUINE_ID:
            return []
        text = f"a look-alike chip (id 0x{chip_id:02X}), not an MPU6050"
        return [Note(time.monotonic_ns(), self._source, text, lasting=True)]

    def empty_fifo(self) -> None:
        for step in (0, chip.FIFO_RESET, chip.FIFO_ON):  # It resets only while off.
            self._write(chip.USER_CONTROL, step)

    def poll(self) -> list[Sample]:
        waiting = int.from_bytes(self._read(chip.FIFO_COUNT, 2), "big")
        t_ns = time.monotonic_ns()
        if waiting > MOST_FIFO_BYTES:
            self.empty_fifo()
            return self._note("readings were left too long and are dropped")
        whole_bytes = waiting - waiting % chip.RECORD.size
        data = self._read(chip.FIFO_DATA, whole_bytes) if whole_bytes else b""
        # After a brown-out the chip still answers, asleep and on another scale. Checking after
        # the read vouches for these very bytes.
        if self._read(chip.SAMPLE_RATE_DIVIDER, len(chip.MEASURING)) != chip.MEASURING or (
            not data and self._read(chip.POWER, 1)[0] != chip.POWER_GYRO_CLOCK
        ):
            return self._note(RESET_ITSELF) + self.start()
        return [chip.decode_fifo(data, t_ns, self._source)] if data else []

    def _note(self, text: str) -> list[Sample]:
        return [Note(time.monotonic_ns(), self._source, text)]

    def _read(self, register: int, length: int) -> bytes:
        reply = i2c_msg.read(self._address, length)  # SMBus block reads stop at 32 bytes.
        self._bus.i2c_rdwr(i2c_msg.write(self._address, [register]), reply)
        return bytes(reply)

    def _write(self, register: int, *values: int) -> None:
        self._bus.i2c_rdwr(i2c_msg.write(self._address, [register, *values]))


def open_bus(path: str) -> SMBus:
    from edge_app.sim.i2c import SocketBus, is_socket

    return SocketBus(path) if is_socket(path) else SMBus(path)


def read(config: ImuConfig, source: Source = "imu") -> Iterator[list[Sample]]:
    imu = Mpu6050(open_bus(config.bus), config.address, source)
    yield imu.start()
    errors = 0
    while True:
        time.sleep(POLL_PERIOD_S)
        try:
            if errors:
                imu.empty_fifo()  # A read that broke off has left it between two records.
            samples, errors = imu.poll(), 0
        except OSError:
            samples, errors = [], errors + 1
            if errors == ERRORS_BEFORE_REOPENING:
                raise
        yield samples
