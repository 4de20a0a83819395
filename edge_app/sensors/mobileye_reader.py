"""Listens to the Mobileye's CAN bus. Nothing here, or anywhere in the unit, sends on it."""

import time
from collections.abc import Iterator
from typing import Any

import can

from edge_app.config import MobileyeConfig
from edge_app.core.samples import Sample
from edge_app.sensors import mobileye

WAIT_S = 0.25
# Left alone, python-can's slcan back end wakes every millisecond, and sleeps 2 s on opening.
SLCAN_OPTIONS: dict[str, Any] = {"timeout": WAIT_S, "sleep_after_open": 0.1}


def read(config: MobileyeConfig) -> Iterator[list[Sample]]:
    options = SLCAN_OPTIONS if config.interface == "slcan" else {}
    with can.Bus(
        config.channel, config.interface, ignore_config=True, bitrate=config.bitrate, **options
    ) as bus:
        while True:
            message = bus.recv(WAIT_S)
            # python-can's own stamps are wall-clock time, which jumps on a Pi.
            yield [] if message is None else mobileye.decode(message, time.monotonic_ns())
