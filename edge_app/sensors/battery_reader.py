"""Reads the battery's voltage while parked. Not through python-obd, which always probes the car."""

import time
from collections.abc import Iterator

from edge_app.config import ObdConfig
from edge_app.core.samples import Battery, Sample
from edge_app.sensors.device import DeviceError, claim
from edge_app.sensors.elm327 import VOLTAGE_REQUEST, decode_volts
from edge_app.sensors.elm327_port import ask, open_adapter

PERIOD_S = 30
CLOSE_PROTOCOL = b"ATPC"  # Or, on a K-line car, the adapter keeps the ECU awake by itself.


def read(config: ObdConfig) -> Iterator[list[Sample]]:
    claim(config.port)
    with open_adapter(config) as port:
        ask(port, CLOSE_PROTOCOL)
        while volts := decode_volts(ask(port, VOLTAGE_REQUEST)):
            yield [Battery(time.monotonic_ns(), volts)]
            for _ in range(PERIOD_S):
                time.sleep(1)
                yield []
    raise DeviceError(f"{config.port}: the adapter gives no voltage")
