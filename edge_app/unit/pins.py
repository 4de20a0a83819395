"""The buzzer and LED pins: real ones through the RPi.GPIO API, or a trace file for the bench."""

import os
import time
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

from edge_app.config import OutputsConfig
from edge_app.errors import SafeGapError
from edge_app.unit.background_writer import BackgroundWriter

PinName: TypeAlias = Literal["buzzer", "green", "amber", "red"]
PIN_NAMES: tuple[PinName, ...] = ("buzzer", "green", "amber", "red")
LED_NAMES = PIN_NAMES[1:]
# Too fast to flicker, and slow enough for a software timer. A silent passive buzzer idles at
# this too, so a tone starts within 5 ms.
SLOW_WAVE_HZ = 200
TONE_PERCENT = 50.0


class Pins(Protocol):
    """All pins start low."""

    def write(self, name: PinName, level: bool) -> None: ...

    def set_pitch(self, pitch_hz: int | None) -> None: ...

    def set_dim(self, dim: bool) -> None: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...


class GpioPins:
    """A pin's PWM wave, once started, runs to the end, and only its duty changes.

    rpi-lgpio raises on stopping a wave twice, and RPi.GPIO's stop races with the next start.
    """

    def __init__(self, config: OutputsConfig) -> None:
        self._numbers = {name: getattr(config, f"{name}_pin") for name in PIN_NAMES}
        self._night_percent = config.night_percent
        self._on_percent = dict.fromkeys(LED_NAMES, 100.0) | {"buzzer": TONE_PERCENT}
        self._levels = dict.fromkeys(PIN_NAMES, False)
        self._waves: dict[PinName, Any] = {}
        try:
            from RPi import GPIO

            self._gpio = GPIO
            GPIO.setwarnings(False)
            GPIO.setmode(GPIO.BCM)
            GPIO.setup(list(self._numbers.values()), GPIO.OUT, initial=GPIO.LOW)
            if config.buzzer == "passive":
                self._start_wave("buzzer")
        except Exception as error:  # ImportError, RuntimeError or lgpio's own, by board.
            raise SafeGapError(
                f"the GPIO pins cannot be driven ({error}); on a Pi install python3-rpi-lgpio, "
                'elsewhere set trace = "pins.csv" under [outputs]'
            ) from None

    def write(self, name: PinName, level: bool) -> None:
        if wave := self._waves.get(name):
            wave.ChangeDutyCycle(self._on_percent[name] * level)
        else:
            self._gpio.output(self._numbers[name], level)
        self._levels[name] = level

    def set_pitch(self, pitch_hz: int | None) -> None:
        if wave := self._waves.get("buzzer"):
            wave.ChangeFrequency(pitch_hz or SLOW_WAVE_HZ)

    def set_dim(self, dim: bool) -> None:
        if self._night_percent == 100:
            return
        for name in LED_NAMES:
            self._on_percent[name] = self._night_percent if dim else 100.0
            if name in self._waves:
                self.write(name, self._levels[name])
            elif dim:  # Not sooner, since a wave costs CPU and a drive by day needs none.
                self._start_wave(name)

    def flush(self) -> None:
        """Real pins have no backlog."""

    def close(self) -> None:
        """The pins stay driven low: released, a floating one could sound the buzzer."""
        waving = list(self._waves)
        for name in waving:
            self.write(name, False)
        if waving:
            time.sleep(2 / SLOW_WAVE_HZ)  # A new duty applies from the wave's next cycle.
        self._waves.clear()  # Both libraries stop a wave that is dropped.
        for name in waving:
            self.write(name, False)

    def _start_wave(self, name: PinName) -> None:
        self._waves[name] = self._gpio.PWM(self._numbers[name], SLOW_WAVE_HZ)
        self._waves[name].start(self._on_percent[name] * self._levels[name])


class TracePins:
    """A line "monotonic_ns,name,level" for each change, stamped when the pin would have moved."""

    def __init__(self, path: str) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self._fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        self._writer = BackgroundWriter(self._fd)

    def write(self, name: PinName, level: bool) -> None:
        self._writer.write_line(f"{time.monotonic_ns()},{name},{level:d}")

    def set_pitch(self, pitch_hz: int | None) -> None:
        """The trace holds whether the buzzer sounds, not the wave."""

    def set_dim(self, dim: bool) -> None:
        """A dim LED is a lit one."""

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
        os.close(self._fd)


def open_pins(config: OutputsConfig) -> Pins:
    return TracePins(config.trace) if config.trace else GpioPins(config)
