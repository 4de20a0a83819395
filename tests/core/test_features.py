from math import inf, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edge_app.core.features import CHANNELS, MASKS, SCALES, WINDOW_STEPS, window
from edge_app.core.outputs import Row

NAMES = [*MASKS, *(scale.name for scale in SCALES)]
SIGNALS = ("speed_kmh", "gap_m", "accel_mps2", "speed_limit_kmh", "steering_z", "headway_s")
FLAGS = ("speeding", "tailgating", "harsh_accel", "harsh_brake", "harsh_steering", "aggressive")
ROW = Row(0, 1, 72.0, 40.0, True, 0.5, 80.0, 1.0, -0.2, 2.0, 1, *[False] * 6)


def step(**changes):
    return dict(zip(NAMES, window([replace(ROW, **changes)])[-CHANNELS:], strict=True))


def test_a_row_gives_the_values_that_shipped_models_were_trained_on():
    signals = [12 / 72, 57 / 61, -8 / 11, -3 / 4.5, -6 / 7.5, 20 / 40, 1 / 1.3, -0.8 / 1.2]

    assert list(step().values()) == pytest.approx([1.0] * 8 + signals)


@pytest.mark.parametrize("length", [1, 2, 10])
def test_rows_end_at_the_last_step_after_empty_ones(length):
    rows = [replace(ROW, speed_kmh=10.0 * n) for n in range(length)]
    padding = (WINDOW_STEPS - length) * CHANNELS

    values = window(rows)

    assert values[:padding] == [0.0] * padding
    assert values[padding:] == [value for row in rows for value in window([row])[-CHANNELS:]]


def test_the_rules_verdicts_are_not_inputs():
    assert step(level=3, **dict.fromkeys(FLAGS, True)) == step()


def test_a_blind_sensor_differs_from_an_empty_road():
    empty = step(gap_m=None, headway_s=None)

    assert step(gap_m=None, headway_s=None, gap_valid=False) != empty
    assert step(gap_m=nan, headway_s=nan) != empty


@pytest.mark.parametrize("name", ["speed_kmh", "accel_mps2", "speed_limit_kmh", "steering_z"])
def test_not_a_number_is_unknown_and_unknown_is_not_zero(name):
    assert step(**{name: nan}) == step(**{name: inf}) == step(**{name: None}) != step(**{name: 0.0})


@pytest.mark.parametrize(
    ("name", "safe", "aggressive"),
    [
        ("speed_kmh", 80.0, 81.0),
        ("speed_kmh", 14.0, 15.0),
        ("accel_mps2", 3.45, 3.55),
        ("accel_mps2", -5.45, -5.55),
        ("headway_s", 0.97, 0.95),
        ("steering_z", -0.98, -1.02),
    ],
)
def test_values_either_side_of_a_threshold_are_several_int8_steps_apart(name, safe, aggressive):
    before, after = step(**{name: safe}), step(**{name: aggressive})

    assert max(abs(before[channel] - after[channel]) for channel in NAMES) > 4 * 2 / 255


@given(st.fixed_dictionaries(dict.fromkeys(SIGNALS, st.none() | st.floats(width=32))))
def test_any_reading_stays_within_range(changes):
    assert all(-1 <= value <= 1 for value in step(**changes).values())
