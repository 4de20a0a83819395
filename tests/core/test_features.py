from array import array

import pytest

from edge_app.core import following
from edge_app.core.features import CHANNELS, FULL, HOLD_S, MASKS, SCALES, WINDOW_STEPS
from edge_app.core.observer import Prediction
from edge_app.core.outputs import Forecast
from edge_app.core.settings import Rules, Settings
from tests.driving import BLIND, display_at, only, run, samples

NAMES = (*MASKS, *(scale.name for scale in SCALES))


def windows(drive, settings=None):
    seen = []
    run(drive, settings, lambda window: seen.append(window) or Prediction(0.0))
    return seen


def newest(window):
    return dict(zip(NAMES, array("b", window.segment[-CHANNELS:]), strict=True))


def closing_fast(window):
    return Prediction(0.0, gap_correction_m=-8.0)


def test_a_window_holds_one_segment_with_the_newest_second_last():
    window = windows(samples(8, 50), Settings(Rules(segment_s=3)))[-1]

    assert list(window.segment[::CHANNELS]) == [0] * (WINDOW_STEPS - 3) + [FULL] * 3


def test_the_rules_thresholds_do_not_reach_the_window():
    strict = Settings(Rules(gap_m_per_15_kmh=20, accel_mps2=0.1))

    def drive():
        return samples(8, lambda t: 50 + t, 30.0)

    assert windows(drive(), strict) == windows(drive())


def test_an_empty_road_and_a_blind_sensor_differ():
    empty, blind = (newest(windows(samples(3, 50, gap))[-1]) for gap in (None, BLIND))

    assert (empty["gap_fresh"], blind["gap_fresh"]) == (FULL, 0)
    assert empty["target_seen"] == blind["target_seen"] == 0


def test_a_lost_gap_is_held_while_its_mask_fades():
    steps = [newest(w) for w in windows(samples(9, 50, lambda t: 9.0 if t <= 1 else BLIND))]

    held = steps[: HOLD_S + 1]
    assert len({step["gap_m"] for step in held}) == 1
    assert [s["gap_fresh"] for s in held] == sorted({s["gap_fresh"] for s in held}, reverse=True)
    assert (steps[HOLD_S + 1]["gap_fresh"], steps[HOLD_S + 1]["target_seen"]) == (0, 0)


@pytest.mark.parametrize("rate_hz", [1, 2, 100])
def test_the_history_is_the_same_at_any_input_rate(rate_hz):
    def taps(rate_hz):
        window = windows(samples(15, 72, lambda t: 60 - 2 * t, rate_hz))[-1]
        return list(array("b", window.following[: -len(following.SCALES)]))

    assert taps(rate_hz) == pytest.approx(taps(10), abs=1)
    assert taps(10)[:4] == [FULL, -50, -50, 0]


def test_the_forecast_is_the_corrected_gap_over_the_changed_speed():
    outputs = run(samples(5, 72, 50.0), classify=lambda window: Prediction(0.0, -5.0, 2.5))

    assert only(Forecast, outputs)[-1].headway_in_2s == pytest.approx(45 / 22.5)


@pytest.mark.parametrize(
    ("gap_m", "light"), [(48.0, "amber"), (20.0, "red"), (BLIND, "blind"), (None, "neutral")]
)
def test_a_forecast_turns_green_to_amber_and_hides_nothing_else(gap_m, light):
    drive = samples(7, 80, lambda t: 48.0 if t < 5.05 else gap_m)

    assert display_at(run(drive, classify=closing_fast), 6.5).light == light


def test_one_forecast_holds_amber_for_two_seconds():
    answers = iter([0.0, 0.0, -8.0, *[0.0] * 9])

    outputs = run(samples(8, 72, 44.0), classify=lambda window: Prediction(0.0, next(answers)))

    lights = [display_at(outputs, time_s).light for time_s in (2.9, 3.1, 4.9, 6.0)]
    assert lights == ["green", "amber", "amber", "green"]
