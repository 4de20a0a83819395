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

import msgspec

from edge_app.config import Config
from edge_app.core.samples import Note, Sample, Source
from edge_app.sensors.device import describe


def open_reader(source: Source, config: Config) -> tuple[Iterator[list[Sample]], str]:
    """The reader and its port. Each process imports only its own device's libraries."""
    if source == "obd" and config.obd:
        from edge_app.sensors import elm327_reader

        return elm327_reader.read(config.obd), config.obd.port
    if source == "imu" and config.imu:
        from edge_app.sensors import mpu6050_reader

        return mpu6050_reader.read(config.imu), config.imu.bus
    if source == "mobileye" and config.mobileye:
        from edge_app.sensors import mobileye_reader

        return mobileye_reader.read(config.mobileye), config.mobileye.channel
    raise ValueError(f"{source} has no reader in this config")


def _end_with_the_daemon() -> None:
    """Even a daemon killed outright closes our stdin. An orphan would go on polling the car."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main() -> None:
    source, config = msgspec.json.decode(sys.argv[1], type=tuple[Source, Config])
    threading.Thread(target=_end_with_the_daemon, daemon=True).start()
    logging.disable()  # Problems reach the user as notes, not as the libraries' own logging.
    encode_lines = msgspec.json.Encoder().encode_lines
    reader, port = open_reader(source, config)
    # Each write is shorter than PIPE_BUF, so a kill never leaves half a line in the pipe.
    try:
        for samples in reader:
            os.write(sys.stdout.fileno(), encode_lines(samples) or b"\n")
    except BrokenPipeError:
        pass
    except Exception as error:  # Libraries raise all sorts on garbled input; each means start over.
        note = Note(time.monotonic_ns(), source, describe(error, port)[:300])
        os.write(sys.stdout.fileno(), encode_lines([note]))


if __name__ == "__main__":
    main()
