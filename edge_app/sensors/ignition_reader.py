"""Follows the supply's ignition line: a GPIO pin or, on a bench, a file that holds 0 or 1."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from edge_app.config import PowerConfig
from edge_app.core.samples import Ignition, Sample

PERIOD_S = 0.5


def read(config: PowerConfig) -> Iterator[list[Sample]]:
    level = _file_level(Path(config.ignition_file)) if config.ignition_file else _pin_level(config)
    while True:
        on = level()
        yield [] if on is None else [Ignition(time.monotonic_ns(), "ignition", on)]
        time.sleep(PERIOD_S)


def _file_level(path: Path) -> Callable[[], bool | None]:
    return lambda: {"0": False, "1": True}.get(path.read_text().strip())


def _pin_level(config: PowerConfig) -> Callable[[], bool | None]:
    from RPi import GPIO

    GPIO.setmode(GPIO.BCM)
    GPIO.setup(config.ignition_pin, GPIO.IN, pull_up_down=GPIO.PUD_DOWN)
    # Polled, because RPi.GPIO's edge detection fails on kernels from 6.6.
    return lambda: bool(GPIO.input(config.ignition_pin))
