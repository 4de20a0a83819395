import sys
from types import SimpleNamespace
from typing import get_args
from unittest.mock import Mock, call

from edge_app.config import OutputsConfig
from edge_app.core.outputs import AlertKind, Display, RoadLight
from edge_app.unit.pins import open_pins
from edge_app.unit.signaller import Signaller

MS = 1_000_000


def played(light, sound=None, fault=False, for_ms=3200):
    changes, now_ms = [], 0
    signaller = Signaller(SimpleNamespace(write=lambda *change: changes.append((now_ms, *change))))
    signaller.show(Display(0, light, sound, fault), 0)
    while now_ms < for_ms:
        signaller.advance(now_ms * MS)
        now_ms += 1
    return changes


def beeps_ms(sound, for_ms):
    return [ms for ms, *change in played("red", sound, for_ms=for_ms) if change == ["buzzer", True]]


def test_the_urgent_tone_starts_at_once_with_8_pulses_a_second():
    assert beeps_ms("collision", 1000) == list(range(0, 1000, 125))


def test_each_alert_has_its_own_sound_and_a_chime_plays_once():
    chimes = [kind for kind in get_args(AlertKind) if kind not in ("collision", "pedestrian")]

    assert len({tuple(played("red", kind)) for kind in get_args(AlertKind)}) == len(chimes) + 2
    assert all(max(beeps_ms(kind, 5000)) < 1000 for kind in chimes)


def test_each_light_has_its_own_look_and_only_green_uses_the_green_led():
    lights = [(light, False) for light in get_args(RoadLight) + get_args(AlertKind)]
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
