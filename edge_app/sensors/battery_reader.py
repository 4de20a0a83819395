"""Reads the battery's voltage while parked, with commands that never leave the ELM327.

python-obd cannot be used for this: it always probes the car.
"""

import time
from collections.abc import Iterator

import serial

from edge_app.config import ObdConfig
from edge_app.core.samples import Battery, Sample
from edge_app.sensors.device import DeviceError
from edge_app.sensors.elm327 import VOLTAGE_REQUEST, decode_volts

BAUDS = (38400, 9600, 115200, 230400, 57600, 19200)
PERIOD_S = 30
CLOSE_PROTOCOL = b"ATPC"  # Or, on a K-line car, the adapter keeps the ECU awake by itself.


def read(config: ObdConfig) -> Iterator[list[Sample]]:
    with serial.Serial(config.port, timeout=0.4, write_timeout=0.4, exclusive=True) as port:
        # Twice each: the first command may only cut short what the adapter was doing.
        for baud in [config.baud] * 2 if config.baud else sorted(BAUDS * 2, key=BAUDS.index):
            port.baudrate = baud
            if "OK" in _ask(port, CLOSE_PROTOCOL) or decode_volts(_ask(port, VOLTAGE_REQUEST)):
                break
            yield []
        while volts := decode_volts(_ask(port, VOLTAGE_REQUEST)):
            yield [Battery(time.monotonic_ns(), volts)]
            for _ in range(PERIOD_S):
                time.sleep(1)
                yield []
    raise DeviceError(f"{config.port}: the adapter gives no voltage")


def _ask(port: serial.Serial, command: bytes) -> str:
    """Never sends a bare carriage return, which would repeat the last request to the car."""
    port.reset_input_buffer()
    port.write(command + b"\r")
    return port.read_until(b">", 256).decode("ascii", "replace")
