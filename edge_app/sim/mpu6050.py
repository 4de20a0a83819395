"""An MPU6050, register by register, and the bus that it answers on."""

import json
import socket
from contextlib import chdir, suppress
from math import radians
from pathlib import Path
from random import Random

from edge_app.core.units import GRAVITY_MPS2, KMH_PER_MPS
from edge_app.sensors import mpu6050 as chip
from edge_app.sim.i2c import NOT_ACKNOWLEDGED
from edge_app.sim.stage import Fault, Stage

ACCEL_NOISE_MPS2 = 0.02
GYRO_NOISE_DPS = 0.03


class Mpu6050Emulator:
    """Mounted level, with x forward, y left and z up; or in the steering wheel, z on its axis."""

    def __init__(self, stage: Stage, in_wheel: bool = False) -> None:
        self._stage = stage
        self._in_wheel = in_wheel
        self._record = bytes(chip.RECORD.size)
        self.chip_id = chip.GENUINE_ID
        self.fault: Fault | None = None
        self._noise = Random(2)
        self._pointer = 0
        self.reset()
        stage.every(0.01, self._sample)

    def reset(self) -> None:
        self.registers = bytearray(128)
        self.registers[chip.POWER] = chip.POWER_ASLEEP
        self.registers[chip.WHO_AM_I] = self.chip_id
        self.fifo = bytearray()

    def write(self, data: bytes) -> None:
        self._pointer = data[0]
        for register, value in enumerate(data[1:], start=data[0]):
            if register == chip.POWER and value & chip.POWER_RESET:
                self.reset()
            elif register == chip.USER_CONTROL and value & chip.FIFO_RESET:
                if not self.registers[register] & chip.FIFO_ON:
                    self.fifo.clear()
            else:
                self.registers[register] = value

    def read(self, length: int) -> bytes:
        if self._pointer == chip.FIFO_DATA:
            data, self.fifo = self.fifo[:length], self.fifo[length:]
            return bytes(data.ljust(length, data[-1:] or b"\0"))
        self.registers[chip.FIFO_COUNT : chip.FIFO_COUNT + 2] = len(self.fifo).to_bytes(2, "big")
        return bytes(self.registers[self._pointer : self._pointer + length])

    def motion(self) -> tuple[list[float], list[float]]:
        """Acceleration in m/s2 and rotation in deg/s, along the chip's axes."""
        world, time_s = self._stage.world, self._stage.time_s
        yaw_dps = world.value("yaw_rate_dps", time_s) or 0.0
        if self._in_wheel:
            yaw_dps += world.value("steering_rate_dps", time_s) or 0.0
        left_mps2 = radians(yaw_dps) * (world.speed_kmh(time_s) or 0.0) / KMH_PER_MPS
        return [world.accel_long_mps2(time_s), left_mps2, GRAVITY_MPS2], [0.0, 0.0, yaw_dps]

    def _sample(self) -> None:
        registers = self.registers
        if (
            registers[chip.POWER] & chip.POWER_ASLEEP
            or not registers[chip.USER_CONTROL] & chip.FIFO_ON
            or registers[chip.FIFO_SOURCES] != chip.ACCEL_AND_GYRO
        ):
            return
        per_mps2 = (16384 >> (registers[chip.ACCEL_RANGE] >> 3 & 3)) / GRAVITY_MPS2
        per_dps = 131 / (1 << (registers[chip.GYRO_RANGE] >> 3 & 3))
        accel_mps2, gyro_dps = self.motion()
        counts = [self._noise.gauss(a, ACCEL_NOISE_MPS2) * per_mps2 for a in accel_mps2]
        counts += [self._noise.gauss(g, GYRO_NOISE_DPS) * per_dps for g in gyro_dps]
        if self.fault == "wild":
            self._record = self._noise.randbytes(chip.RECORD.size)
        elif self.fault != "frozen":
            self._record = chip.RECORD.pack(*(max(-32768, min(32767, round(c))) for c in counts))
        self.fifo += self._record
        del self.fifo[: -chip.FIFO_BYTES]  # Overflow drops the oldest bytes, not whole records.


class I2cBusEmulator:
    def __init__(self, stage: Stage, path: Path, chips: dict[int, Mpu6050Emulator]) -> None:
        self._stage = stage
        self._path = path
        self.chips = chips
        self._fault: Fault | None = None
        self._noise = Random(5)
        self._hosts: list[socket.socket] = []
        self._server = socket.socket(socket.AF_UNIX)
        path.unlink(missing_ok=True)
        with chdir(path.parent):
            self._server.bind(path.name)
        self._server.listen()
        stage.watch(self._server.fileno(), self._accept)

    def close(self) -> None:
        for each in (*self._hosts, self._server):
            self._stage.unwatch(each.fileno())
            each.close()
        self._path.unlink(missing_ok=True)

    def set_fault(self, fault: Fault | None) -> None:
        """Noise breaks transfers off part-way. Late is a bus that hangs."""
        for each in self.chips.values():
            each.fault = fault
            if fault == "reset" or self._fault == "unplugged":
                each.reset()
        self._fault = fault

    def _accept(self) -> None:
        host, _ = self._server.accept()
        self._hosts.append(host)
        self._stage.watch(host.fileno(), lambda: self._serve(host))

    def _serve(self, host: socket.socket) -> None:
        with suppress(ConnectionError):
            if request := host.recv(4096):
                self._answer(host, request)
                return
        self._hosts.remove(host)
        self._stage.unwatch(host.fileno())
        host.close()

    def _answer(self, host: socket.socket, request: bytes) -> None:
        if self._fault == "late":
            self._stage.after(0.1, lambda: self._answer(host, request))
            return
        with suppress(OSError):
            host.sendall(self.transfer(json.loads(request)))

    def transfer(self, messages: list[tuple[int, str | int]]) -> bytes:
        data = b""
        for address, content in messages:
            if address not in self.chips or self._fault == "unplugged":
                return NOT_ACKNOWLEDGED
            if isinstance(content, int) and self._fault == "noise" and self._noise.random() < 0.2:
                self.chips[address].read(min(content, 1))
                return NOT_ACKNOWLEDGED
            if isinstance(content, int):
                data += self.chips[address].read(content)
            else:
                self.chips[address].write(bytes.fromhex(content))
        return data.hex().encode() + b"\n"
