import pytest
from driving import BLIND, display_at, only, run, samples, sounded

from edge_app.core.observer import Prediction
from edge_app.core.outputs import Alert, AlertEnd, Display
from edge_app.core.settings import Rules, Settings, Warnings

LIMIT_80 = Settings(rules=Rules(speed_limit_kmh=80))


def stopped_car(time_s):
    """At 54 km/h we would hit it at 4 s."""
    return 60 - 15 * time_s


@pytest.mark.parametrize("rate_hz", [10, 100])
@pytest.mark.parametrize("speed_kmh", [54, None])
def test_a_stopped_car_sounds_about_two_seconds_ahead_even_with_no_speed(rate_hz, speed_kmh):
    outputs = run(samples(3, speed_kmh, stopped_car, rate_hz))

    [(kind, time_s)] = sounded(outputs)
    assert kind == "collision"
    assert 1.7 <= time_s <= 2.0
    assert display_at(outputs, 2.5).sound == display_at(outputs, 2.5).light == "collision"


def test_early_sensitivity_sounds_earlier():
    early = Settings(warnings=Warnings(sensitivity="early"))

    [(_, normal_s)] = sounded(run(samples(3, 54, stopped_car)))
    [(_, early_s)] = sounded(run(samples(3, 54, stopped_car), early))

    assert early_s < normal_s - 0.3


@pytest.mark.parametrize(
    ("speed_kmh", "gap_m"),
    [
        pytest.param(54, lambda t: 3.0 if 2 <= t < 2.1 else 35.0, id="ghost"),
        pytest.param(54, lambda t: 35 if t < 2 else 10 + 2 * (t - 2), id="cut-in pulling away"),
        pytest.param(54, lambda t: 70 - 30 * t if t < 2 else None, id="oncoming car"),
        pytest.param(8, lambda t: 9 - 2 * t, id="crawl"),
        pytest.param(lambda t: 80 - 10 * t, None, id="braking on an empty road"),
    ],
)
@pytest.mark.parametrize("rate_hz", [10, 100])
def test_harmless_traffic_is_silent(speed_kmh, gap_m, rate_hz):
    assert sounded(run(samples(4, speed_kmh, gap_m, rate_hz))) == []


def test_tailgating_chimes_once_an_episode_and_keeps_its_light():
    outputs = run(samples(120, 90, 12.0))

    assert sounded(outputs) == [("headway", 2.0)]
    assert (display_at(outputs, 30).light, display_at(outputs, 30).sound) == ("headway", None)


def test_a_label_is_not_an_alert():
    assert sounded(run(samples(120, 85, 20.0), LIMIT_80)) == []


def test_speeding_chimes_after_five_seconds_well_over_the_limit():
    assert sounded(run(samples(30, 90), LIMIT_80)) == [("speeding", 5.0)]


def test_a_second_episode_soon_after_is_logged_with_its_reason_but_not_sounded():
    outputs = run(samples(30, 90, lambda t: 40.0 if 5 < t < 15 else 12.0))

    first, second = only(Alert, outputs)
    assert (first.sounded, second.sounded) == (True, False)
    assert "just sounded" in second.reason
    assert len(only(AlertEnd, outputs)) == 2


def test_one_sound_at_a_time_and_the_lesser_waits_its_turn():
    outputs = run(samples(10, 90, lambda t: 12.0 if t >= 3 else None), LIMIT_80)

    assert sounded(outputs) == [("headway", 5.0), ("speeding", 6.0)]


def test_a_collision_warning_cuts_a_chime_short():
    outputs = run(samples(6, 90, lambda t: 14 - 3 * max(0, t - 1.7) ** 2 if t < 3.5 else None))

    (_, chime_s), (kind, collision_s) = sounded(outputs)
    assert kind == "collision"
    assert collision_s - chime_s < 1
    assert display_at(outputs, collision_s).sound == "collision"


def test_a_new_imminent_threat_is_not_silenced_by_the_last_warning():
    def gap_m(time_s):
        return 45 - 15 * time_s if time_s < 1.5 else None if time_s < 3 else 75 - 15 * time_s

    assert [kind for kind, _ in sounded(run(samples(4.5, 54, gap_m)))] == ["collision"] * 2


def test_only_repeated_harsh_manoeuvres_sound():
    def speed_kmh(time_s):
        return 40 if time_s < 5 else 60 if time_s < 20 else 30

    outputs = run(samples(30, speed_kmh))

    assert [(a.kind, a.sounded) for a in only(Alert, outputs)] == [
        ("aggressive", False),
        ("aggressive", True),
    ]


def test_an_emergency_stop_is_not_scolded():
    settings = Settings(warnings=Warnings(aggressive_manoeuvres=1))

    outputs = run(
        samples(8, lambda t: 54 if t < 3 else 0, lambda t: stopped_car(min(t, 3))), settings
    )

    assert [kind for kind, _ in sounded(outputs)] == ["collision"]
    assert "goes with a collision warning" in only(Alert, outputs)[-1].reason
    assert "aggressive" not in [display.light for display in only(Display, outputs)]


def test_the_cnn_alone_lights_up_but_never_sounds():
    outputs = run(samples(70, 50), classify=lambda window: Prediction(0.99))

    [alert] = only(Alert, outputs)
    assert (alert.kind, alert.sounded) == ("aggressive", False)
    assert display_at(outputs, 61).light == "aggressive"


@pytest.mark.parametrize(
    ("speed_kmh", "gap_m", "light"),
    [
        (54, 31.0, "green"),
        (54, 25.0, "amber"),
        (54, 18.0, "red"),
        (72, None, "green"),
        (73, None, "neutral"),
        (10, 1.0, "neutral"),
        (54, BLIND, "blind"),
        (None, 35.0, "blind"),
    ],
)
def test_green_must_be_earned(speed_kmh, gap_m, light):
    assert display_at(run(samples(2, speed_kmh, gap_m)), 2).light == light
