"""The real smbus2 driver against a register-level MPU6050 that misbehaves."""

from itertools import chain, islice

import pytest
from driving import only, run

from edge_app.config import ImuConfig
from edge_app.core.outputs import Health
from edge_app.core.samples import ImuBurst, Note, Tick
from edge_app.sensors import mpu6050, mpu6050_reader
from edge_app.sim.mpu6050 import I2cBusEmulator, Mpu6050Emulator

AT_REST = (0, 0, 8192, 0, 0, 0)


@pytest.fixture
def bus(stage, tmp_path):
    return I2cBusEmulator(stage, tmp_path / "i2c", {0x68: Mpu6050Emulator(stage)})


@pytest.fixture
def take(bus, tmp_path):
    batches = mpu6050_reader.read(ImuConfig(str(tmp_path / "i2c")))
    return lambda polls: list(chain(*islice(batches, polls)))


def assert_all_at_rest(samples):
    records = [record for burst in only(ImuBurst, samples) for record in burst.counts]
    assert records
    assert all(record == pytest.approx(AT_REST, abs=150) for record in records)


def test_fifo_bytes_are_big_endian_and_signed():
    burst = mpu6050.decode_fifo(bytes.fromhex("0001 ffff 2000 8000 7fff 0083"), 5, "imu")

    assert burst.counts == ((1, -1, 8192, -32768, 32767, 131),)


@pytest.mark.parametrize("kind", ["brown-out", "asleep", "woken on the wrong scale"])
def test_a_chip_that_resets_is_noticed_and_set_up_again(bus, take, kind):
    chip = bus.chips[0x68]
    take(2)

    if kind == "brown-out":
        chip.reset()
    elif kind == "asleep":
        chip.registers[mpu6050.POWER] = 0x40
    else:
        chip.registers[mpu6050.ACCEL_RANGE] = 0

    samples = take(6)
    assert "reset itself" in only(Note, samples)[0].text
    assert_all_at_rest(samples)
    assert isinstance(samples[-1], ImuBurst)


def test_a_transfer_that_breaks_off_mid_record_never_shifts_the_axes(bus, take):
    chip = bus.chips[0x68]
    take(2)
    whole_transfer = bus.transfer

    def broken_transfer(messages):
        if messages[0][1] != "74":
            return whole_transfer(messages)
        del chip.fifo[0], bus.transfer
        return b"!\n"

    bus.transfer = broken_transfer

    assert_all_at_rest(take(5))


def test_an_overflowed_fifo_is_dropped(bus, take):
    chip = bus.chips[0x68]
    take(2)

    chip.fifo[:] = (mpu6050.RECORD.pack(*AT_REST) * 90)[-1024:]

    assert_all_at_rest(take(3))


def test_a_missing_chip_ends_the_reader_so_that_it_is_reopened(bus, take):
    take(2)
    bus.set_fault("unplugged")

    with pytest.raises(OSError, match="I/O"):
        take(20)


@pytest.mark.parametrize("chip_id", [0x98, 0x70])
def test_a_look_alike_chip_is_used_with_a_remark(bus, take, chip_id):
    bus.chips[0x68].chip_id = chip_id
    bus.chips[0x68].reset()
    samples = take(4)
    start_ns = samples[0].t_ns

    outputs = run([*samples, Tick(samples[-1].t_ns)], sensors=("imu",), start_ns=start_ns)

    health = only(Health, outputs)[-1]
    assert health.ok
    assert f"0x{chip_id:02X}" in health.detail
