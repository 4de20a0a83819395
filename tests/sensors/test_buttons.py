import sys
from itertools import takewhile
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from edge_app.config import ButtonsConfig
from edge_app.core.samples import Buttons, Press
from edge_app.sensors import button_reader


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(ms=0, monotonic_ns=lambda: clock.ms * 1_000_000)
    clock.sleep = lambda seconds: setattr(clock, "ms", clock.ms + round(seconds * 1000))
    monkeypatch.setattr(button_reader, "time", clock)
    return clock


@pytest.fixture
def read_pins(clock, monkeypatch):
    def read(down_ms, driven=None):
        """Takes, for each pin, the spans in which it is pulled to ground."""
        gpio = Mock(spec=["BCM", "IN", "PUD_UP", "setmode", "setup", "input"])
        gpio.input = lambda pin: not any(a <= clock.ms < b for a, b in down_ms.get(pin, []))
        monkeypatch.setitem(sys.modules, "RPi", SimpleNamespace(GPIO=gpio))
        batches = takewhile(
            lambda _: clock.ms < 20_000, button_reader.read(ButtonsConfig(), driven)
        )
        samples = [sample for batch in batches for sample in batch]
        gpio.setup.assert_called_once_with([5, 6], gpio.IN, pull_up_down=gpio.PUD_UP)
        return samples

    return read


def presses(samples):
    return [sample.button for sample in samples if isinstance(sample, Press)]


@pytest.mark.parametrize(
    ("down_ms", "count"),
    [
        pytest.param([(100, 190)], 1, id="tap"),
        pytest.param([(100, 110), (130, 250), (270, 400), (415, 425)], 1, id="bouncing"),
        pytest.param([(100, 250), (400, 550)], 2, id="twice"),
        pytest.param([(100, 115)], 0, id="spike"),
        pytest.param([(100, 1800)], 0, id="neither short nor long"),
        pytest.param([(0, 500)], 0, id="down from the start"),
    ],
)
def test_only_a_whole_short_press_counts(read_pins, down_ms, count):
    assert presses(read_pins({5: down_ms})) == ["mute"] * count


def test_a_button_held_for_three_seconds_is_a_long_press(read_pins):
    samples = read_pins({5: [(100, 300)], 6: [(1000, 4000)]})

    assert [(s.button, s.long) for s in samples if isinstance(s, Press)] == [
        ("mute", False),
        ("wrong", True),
    ]


@pytest.mark.parametrize("from_ms", range(1000, 1500, 120))
def test_parked_it_looks_seldom_and_still_sees_a_long_press(read_pins, clock, from_ms):
    parked = Mock(is_set=lambda: False, wait=Mock(side_effect=clock.sleep))

    samples = read_pins({5: [(from_ms, from_ms + 3000)]}, parked)

    assert [s.long for s in samples if isinstance(s, Press)] == [True]
    assert parked.wait.call_count > 30


def test_a_stuck_button_does_nothing_is_reported_and_leaves_the_other_working(read_pins):
    samples = read_pins({5: [(100, 13_000)], 6: [(12_000, 12_200)]})

    assert presses(samples) == ["wrong"]
    assert [s.stuck for s in samples if isinstance(s, Buttons)][-4:] == [(), ("mute",), (), ()]


@pytest.mark.usefixtures("clock")
def test_on_a_bench_a_new_empty_file_is_a_press(tmp_path):
    (tmp_path / "mute").touch()
    (tmp_path / "wrong").write_text("someone's notes")
    reader = button_reader.read(ButtonsConfig(dir=str(tmp_path)))

    before = next(reader)
    (tmp_path / "mute").touch()

    assert (presses(before), presses(next(reader) + next(reader))) == ([], ["mute"])
    assert [path.name for path in tmp_path.iterdir()] == ["wrong"]
