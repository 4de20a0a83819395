"""Plays the engine's display on the pins: a rhythm for each sound, a look for each light."""

from typing import TypeAlias

from edge_app.core.outputs import Display, Light, Sound
from edge_app.core.units import MILLISECOND_NS
from edge_app.unit.pins import PIN_NAMES, PinName, Pins

# Steps that repeat: the pins that are high, and for how many milliseconds.
Pattern: TypeAlias = tuple[tuple[tuple[PinName, ...], int], ...]

BUZZER: tuple[PinName, ...] = ("buzzer",)
GREEN: tuple[PinName, ...] = ("green",)
AMBER: tuple[PinName, ...] = ("amber",)
RED: tuple[PinName, ...] = ("red",)
OFF: tuple[PinName, ...] = ()
FOREVER_MS = 3_600_000
DARK: Pattern = ((OFF, FOREVER_MS),)

# A chime ends in a silence that outlasts it, so it plays once. None is over 0.5 s long.
SOUNDS: dict[Sound | None, Pattern] = {
    "collision": ((BUZZER, 70), (OFF, 55)),  # Only the two urgent tones repeat.
    "pedestrian": ((BUZZER, 120), (OFF, 45)),
    "lane": ((BUZZER, 40), (OFF, 160)) * 3 + ((OFF, FOREVER_MS),),
    "headway": ((BUZZER, 150), (OFF, 150), (BUZZER, 150), (OFF, FOREVER_MS)),
    "headway_first": ((BUZZER, 150), (OFF, FOREVER_MS)),
    "speeding": ((BUZZER, 500), (OFF, FOREVER_MS)),
    "aggressive": ((BUZZER, 80), (OFF, 120), (BUZZER, 300), (OFF, FOREVER_MS)),
    None: ((OFF, FOREVER_MS),),
}
# For a passive buzzer: higher is more urgent, and all are within the 400 to 2,000 Hz that older
# ears hear well over road noise.
PITCHES_HZ: dict[Sound, int] = {
    "collision": 2000,
    "pedestrian": 1600,
    "lane": 1200,
    "headway": 1000,
    "headway_first": 750,
    "speeding": 620,
    "aggressive": 500,
}
LIGHTS: dict[Light, Pattern] = {
    "collision": ((RED, 70), (OFF, 55)),
    "pedestrian": ((RED, 120), (OFF, 45)),
    "lane": ((AMBER, 100), (OFF, 100)),
    "headway": ((RED, 350), (OFF, 150)),
    "speeding": ((AMBER, 500), (OFF, 500)),
    "aggressive": ((AMBER, 150), (OFF, 150), (AMBER, 150), (OFF, 550)),
    "red": ((RED, FOREVER_MS),),
    "amber": ((AMBER, FOREVER_MS),),
    "green": ((GREEN, FOREVER_MS),),
    "neutral": ((OFF, 2900), (AMBER, 100)),
    "blind": ((AMBER + RED, 300), (OFF, 1200)),
    # Each begins dark, to stand out from the light before it.
    "muted": ((OFF, 100), (AMBER + RED, 800), (OFF, FOREVER_MS)),
    "unmuted": ((OFF, 150), (AMBER + RED, 130)) * 3 + ((OFF, FOREVER_MS),),
    "marked": ((OFF, 100), *((AMBER, 130), (RED, 130)) * 3, (OFF, FOREVER_MS)),
    "private": ((OFF, 150), (AMBER + RED, 300)) * 2 + ((OFF, FOREVER_MS),),
    "dark": DARK,
}
# While some sensor is out and the others carry on, the road's light stutters.
FAULT_LIGHTS: dict[Light, Pattern] = LIGHTS | {
    "red": ((RED, 2500), (OFF, 150), (RED, 200), (OFF, 150)),
    "amber": ((AMBER, 2500), (OFF, 150), (AMBER, 200), (OFF, 150)),
    "green": ((GREEN, 2500), (OFF, 150), (GREEN, 200), (OFF, 150)),
    "neutral": ((OFF, 2600), (AMBER, 100), (OFF, 200), (AMBER, 100)),
}


class Player:
    def __init__(self, pins: Pins, levels: dict[PinName, bool]) -> None:
        self._pins = pins
        self._levels = levels
        self._pattern = DARK
        self._step = 0
        self._high = OFF
        self.due_ns = 0

    def play(self, pattern: Pattern, now_ns: int) -> None:
        if pattern is not self._pattern:
            self._pattern = pattern
            self._enter(0, now_ns)

    def advance(self, now_ns: int) -> None:
        if now_ns >= self.due_ns:
            self._enter((self._step + 1) % len(self._pattern), now_ns)

    def _enter(self, step: int, now_ns: int) -> None:
        high, duration_ms = self._pattern[step]
        for name in self._high:
            if name not in high:
                self._pins.write(name, False)
                self._levels[name] = False
        for name in high:
            if name not in self._high:
                self._pins.write(name, True)
                self._levels[name] = True
        self._step, self._high = step, high
        self.due_ns = now_ns + duration_ms * MILLISECOND_NS


class Signaller:
    def __init__(self, pins: Pins) -> None:
        self.levels: dict[PinName, bool] = dict.fromkeys(PIN_NAMES, False)
        self._pins = pins
        self._playing: Sound | None = None
        self._dim = False
        self._sound = Player(pins, self.levels)
        self._light = Player(pins, self.levels)

    def show(self, display: Display, now_ns: int) -> None:
        self._play_sound(display.sound, now_ns)
        if display.dim != self._dim:
            self._dim = display.dim
            self._pins.set_dim(display.dim)
        self._light.play((FAULT_LIGHTS if display.sensor_fault else LIGHTS)[display.light], now_ns)

    def advance(self, now_ns: int) -> int:
        """Returns when it next needs calling."""
        self._sound.advance(now_ns)
        self._light.advance(now_ns)
        return min(self._sound.due_ns, self._light.due_ns)

    def go_dark(self, now_ns: int) -> None:
        self._play_sound(None, now_ns)
        self._light.play(DARK, now_ns)

    def _play_sound(self, sound: Sound | None, now_ns: int) -> None:
        if sound != self._playing:
            self._playing = sound
            self._pins.set_pitch(PITCHES_HZ[sound] if sound else None)
            self._sound.play(SOUNDS[sound], now_ns)
