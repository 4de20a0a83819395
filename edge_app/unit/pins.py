"""The buzzer and LED pins: real ones through the RPi.GPIO API, or a trace file for the bench."""

import os
import time
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

from edge_app.config import OutputsConfig
from edge_app.errors import SafeGapError
from edge_app.unit.background_writer import BackgroundWriter

PinName: TypeAlias = Literal["buzzer", "green", "amber", "red"]
PIN_NAMES: tuple[PinName, ...] = ("buzzer", "green", "amber", "red")


class Pins(Protocol):
    """All pins start low."""

    def write(self, name: PinName, level: bool) -> None: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...


class GpioPins:
    def __init__(self, config: OutputsConfig) -> None:
        self._numbers = {name: getattr(config, f"{name}_pin") for name in PIN_NAMES}
        try:
            from RPi import GPIO

            GPIO.setwarnings(False)
            GPIO.setmode(GPIO.BCM)
            GPIO.setup(list(self._numbers.values()), GPIO.OUT, initial=GPIO.LOW)
        except Exception as error:  # ImportError, RuntimeError or lgpio's own, by board.
            raise SafeGapError(
                f"the GPIO pins cannot be driven ({error}); on a Pi install python3-rpi-lgpio, "
                'elsewhere set trace = "pins.csv" under [outputs]'
            ) from None
        self._gpio = GPIO

    def write(self, name: PinName, level: bool) -> None:
        self._gpio.output(self._numbers[name], level)

    def flush(self) -> None:
        """Real pins have no backlog."""

    def close(self) -> None:
        """The pins stay driven low: released, a floating one could sound the buzzer."""


class TracePins:
    """A line "monotonic_ns,name,level" for each change, stamped when the pin would have moved."""

    def __init__(self, path: str) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self._fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        self._writer = BackgroundWriter(self._fd)

    def write(self, name: PinName, level: bool) -> None:
        self._writer.write_line(f"{time.monotonic_ns()},{name},{level:d}")

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
        os.close(self._fd)


def open_pins(config: OutputsConfig) -> Pins:
    return TracePins(config.trace) if config.trace else GpioPins(config)
