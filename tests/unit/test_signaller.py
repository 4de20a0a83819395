import sys
from types import SimpleNamespace
from typing import get_args
from unittest.mock import Mock, call

import pytest

from edge_app.config import OutputsConfig
from edge_app.core.outputs import Acknowledgement, AlertKind, Display, RoadLight
from edge_app.unit.pins import open_pins
from edge_app.unit.signaller import Signaller

MS = 1_000_000
SOUNDS = (*get_args(AlertKind), "headway_first")


def played(light, sound=None, fault=False, for_ms=3200):
    changes, now_ms = [], 0
    signaller = Signaller(Mock(write=lambda *change: changes.append((now_ms, *change))))
    signaller.show(Display(0, light, sound, fault), 0)
    while now_ms < for_ms:
        signaller.advance(now_ms * MS)
        now_ms += 1
    return changes


def beeps_ms(sound, for_ms):
    return [ms for ms, *change in played("red", sound, for_ms=for_ms) if change == ["buzzer", True]]


def test_the_urgent_tone_starts_at_once_with_8_pulses_a_second():
    assert beeps_ms("collision", 1000) == list(range(0, 1000, 125))


@pytest.mark.parametrize("kind", ["collision", "pedestrian"])
def test_an_urgent_tone_has_6_to_12_pulses_a_second_and_a_duty_of_a_quarter_or_more(kind):
    on_ms, off_ms, next_ms = [ms for ms, name, _ in played("red", kind) if name == "buzzer"][:3]

    assert 6 <= 1000 / (next_ms - on_ms) <= 12
    assert 0.25 <= (off_ms - on_ms) / (next_ms - on_ms) <= 0.95


def test_each_alert_has_its_own_sound_and_a_chime_plays_once():
    chimes = [kind for kind in SOUNDS if kind not in ("collision", "pedestrian")]

    assert len({tuple(played("red", kind)) for kind in SOUNDS}) == len(chimes) + 2
    assert all(max(beeps_ms(kind, 5000)) < 1000 for kind in chimes)


def test_each_light_has_its_own_look_and_only_green_uses_the_green_led():
    lights = [(light, False) for light in get_args(RoadLight) + get_args(AlertKind)]
    lights += [(light, False) for light in get_args(Acknowledgement)]
    lights += [(light, True) for light in ("green", "amber", "red", "neutral")]
    looks = {(light, fault): tuple(played(light, fault=fault)) for light, fault in lights}

    assert len(set(looks.values())) == len(lights)
    assert {key[0] for key, look in looks.items() if any("green" in c for c in look)} == {"green"}


def test_real_pins_are_driven_through_the_rpi_gpio_api(monkeypatch):
    gpio = Mock()
    monkeypatch.setitem(sys.modules, "RPi", SimpleNamespace(GPIO=gpio))

    signaller = Signaller(open_pins(OutputsConfig(red_pin=26)))
    signaller.show(Display(0, "collision", "collision", False), 0)
    signaller.go_dark(1)

    assert gpio.mock_calls[1:] == [
        call.setmode(gpio.BCM),
        call.setup([18, 22, 23, 26], gpio.OUT, initial=gpio.LOW),
        call.output(18, True),
        call.output(26, True),
        call.output(18, False),
        call.output(26, False),
    ]


@pytest.fixture
def board(monkeypatch):
    """By pin, the frequency and duty that it is driven at. It refuses what the libraries do."""
    driven = {}

    class Wave:
        def __init__(self, pin, frequency_hz):
            assert pin not in driven or driven[pin][0] is None, "a pin has one wave at most"
            self.pin, driven[pin] = pin, (frequency_hz, 0)

        def ChangeFrequency(self, frequency_hz):
            assert frequency_hz > 0
            driven[self.pin] = (frequency_hz, driven[self.pin][1])

        def ChangeDutyCycle(self, percent):
            assert 0 <= percent <= 100
            driven[self.pin] = (driven[self.pin][0], percent)

        start = ChangeDutyCycle

    gpio = Mock(PWM=Wave, output=lambda pin, level: driven.update({pin: (None, 100 * level)}))
    monkeypatch.setitem(sys.modules, "RPi", SimpleNamespace(GPIO=gpio))
    return driven


def test_a_passive_buzzer_has_a_pitch_for_each_sound_even_when_one_cuts_in(board):
    pins = open_pins(OutputsConfig(buzzer="passive"))
    signaller, tones = Signaller(pins), {}
    for sound in reversed(SOUNDS):
        signaller.show(Display(0, "red", sound, False), 0)
        tones[sound] = board[18]
    signaller.advance(80 * MS)
    between_pulses = board[18]
    signaller.advance(140 * MS)
    pins.close()

    assert len(set(tones.values())) == len(SOUNDS)
    assert all(400 <= hz <= 2000 and percent == 50 for hz, percent in tones.values())
    assert tones["collision"] > tones["pedestrian"] >= (800, 50)
    assert (between_pulses[1], board[18]) == (0, (None, 0))


@pytest.mark.parametrize("night_percent", [15, 100])
def test_a_lit_led_dims_at_night_and_brightens_for_a_collision(board, night_percent):
    signaller = Signaller(open_pins(OutputsConfig(night_percent=night_percent)))
    red = []
    for light, dim in [("red", False), ("red", True), ("collision", False), ("green", True)]:
        signaller.show(Display(0, light, None, False, dim), 0)
        red.append(board[24][1])

    assert (red, board[22][1]) == ([100, night_percent, 100, 0], night_percent)
