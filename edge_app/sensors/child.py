"""The program that a device's process runs: its reader's samples go to stdout as JSON lines.

An empty line says "alive, with nothing to report". The process ends when the device fails, and
the daemon starts another.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import TypeAlias

import msgspec

from edge_app.config import Config
from edge_app.core.samples import Note, Sample, Source
from edge_app.sensors.device import PARKED_PERIOD_S, describe
from edge_app.unit.heap import trim_heap

DRIVEN, PARKED = b"d", b"p"  # What the daemon writes to our stdin.
IMU_PARKED_PAUSE_S = 0.22  # With its own 0.1 s, less than its FIFO holds.

Reader: TypeAlias = Iterator[list[Sample]]


def open_reader(
    source: Source, may_poll: bool, config: Config, driven: threading.Event
) -> tuple[Reader, str]:
    """The reader, with what it does while parked, and its port.

    Each is imported here, so that python-obd and python-can never meet.
    """
    if source == "obd" and config.obd and not may_poll:
        from edge_app.sensors import battery_reader

        return battery_reader.read(config.obd), config.obd.port
    if source == "obd" and config.obd:
        from edge_app.sensors import elm327_reader

        return elm327_reader.read(config.obd), config.obd.port
    if imu := {"imu": config.imu, "steering_imu": config.steering_imu}.get(source):
        from edge_app.sensors import mpu6050_reader

        rest = _slowed_while_parked if source == "imu" else _asleep_while_parked
        return rest(mpu6050_reader.read(imu, source), driven), f"{imu.bus} at 0x{imu.address:02X}"
    if source == "mobileye" and config.mobileye:
        from edge_app.sensors import mobileye_reader

        return mobileye_reader.read(config.mobileye, driven), config.mobileye.channel
    if source == "gps" and config.gps:
        from edge_app.sensors import gps_reader

        return gps_reader.read(config.gps, config.map), config.gps.port
    if source == "ignition":
        from edge_app.sensors import ignition_reader

        power = config.power
        return ignition_reader.read(power), power.ignition_file or f"GPIO {power.ignition_pin}"
    if source == "buttons" and (buttons := config.buttons):
        from edge_app.sensors import button_reader

        pins = f"GPIO {buttons.mute_pin} and {buttons.wrong_pin}"
        return button_reader.read(buttons, driven), buttons.dir or pins
    raise ValueError(f"{source} has no reader in this config")


def _slowed_while_parked(reader: Reader, driven: threading.Event) -> Reader:
    for samples in reader:
        yield samples
        driven.wait(IMU_PARKED_PAUSE_S)


def _asleep_while_parked(reader: Reader, driven: threading.Event) -> Reader:
    """For a device that cannot tell that a drive begins."""
    for samples in reader:
        yield samples
        if not driven.is_set():
            while not driven.wait(PARKED_PERIOD_S):
                yield []
            next(reader)  # What it has gathered meanwhile is stale, and that is no fault.


def _follow_the_daemon(driven: threading.Event) -> None:
    """Even a daemon killed outright closes our stdin. An orphan would go on polling the car."""
    while news := os.read(0, 1):
        (driven.set if news == DRIVEN else driven.clear)()
    os._exit(0)


def main(argument: bytes) -> None:
    source, may_poll, config = msgspec.json.decode(argument, type=tuple[Source, bool, Config])
    driven = threading.Event()
    driven.set()
    threading.Thread(target=_follow_the_daemon, args=[driven], daemon=True).start()
    logging.disable()  # Problems reach the user as notes, not as the libraries' own logging.
    encode_lines = msgspec.json.Encoder().encode_lines
    reader, port = open_reader(source, may_poll, config, driven)
    trim_heap()
    # Each write is shorter than PIPE_BUF, so a kill never leaves half a line in the pipe.
    try:
        for samples in reader:
            os.write(sys.stdout.fileno(), encode_lines(samples) or b"\n")
    except BrokenPipeError:
        pass
    except Exception as error:  # Libraries raise all sorts on garbled input; each means start over.
        note = Note(time.monotonic_ns(), source, describe(error, port)[:300])
        os.write(sys.stdout.fileno(), encode_lines([note]))
