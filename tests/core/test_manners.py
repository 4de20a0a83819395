import json
from math import sin
from random import Random

import pytest
from driving import display_at, only, run, samples, sounded

from edge_app.core.outputs import Alert, Display, MarkedWrong, Summary
from edge_app.core.samples import Camera, Press, Speed
from edge_app.core.settings import Rules, Settings, Warnings
from edge_app.core.units import to_ns
from edge_app.sim.scenarios import SCENARIOS

LIMIT_80 = Settings(rules=Rules(speed_limit_kmh=80))
TWO_STAGES = Settings(warnings=Warnings(headway_chime="zones"))
STRICT = Settings(warnings=Warnings(aggressive_manoeuvres=1))


def at_90(seconds, headway_s, rate_hz=10):
    return samples(seconds, 90, lambda t: 25 * headway_s(t), rate_hz)


def by_camera(seconds, fields, speed_kmh=lambda t: 90):
    """The standard output alone: it has no track, so our own collision warning stays out of it."""
    for step in range(seconds * 10 + 1):
        yield Speed(to_ns(step / 10), "mobileye", speed_kmh(step / 10))
        yield Camera(to_ns(step / 10), **fields(step / 10))


def pressing(drive, *presses):
    return sorted([*drive, *(Press(to_ns(t), b) for t, b in presses)], key=lambda s: s.t_ns)


def changes(outputs, field):
    values = [getattr(display, field) for display in only(Display, outputs)]
    return [v for before, v in zip([None, *values], values, strict=False) if v != before]


@pytest.mark.parametrize(("boundary_s", "lights"), [(2.0, "green amber"), (1.4, "amber red")])
def test_hovering_at_a_boundary_changes_the_light_once(boundary_s, lights):
    outputs = run(at_90(60, lambda t: boundary_s + 0.06 * sin(t / 2)))

    assert changes(outputs, "light") == lights.split()


def test_green_is_lost_at_once_and_regained_past_the_margin_after_the_hold():
    def headway_s(time_s):
        return 2.0 if time_s < 2 else 1.9 if time_s < 4 else 2.0 if time_s < 8 else 2.1

    outputs = run(by_camera(10, lambda t: {"headway_s": headway_s(t)}))

    lights = [display_at(outputs, t).light for t in (1.9, 2.0, 7.9, 8.3, 8.5)]
    assert lights == ["green", "amber", "amber", "amber", "green"]


def test_with_no_margin_and_no_hold_every_crossing_moves_the_light():
    settings = Settings(warnings=Warnings(light_hold_s=0, light_margin_s=0))

    outputs = run(at_90(1, lambda t: 1.998 if round(t * 10) % 2 else 2.002), settings)

    assert changes(outputs, "light") == ["green", "amber"] * 5 + ["green"]


@pytest.mark.parametrize(
    ("middle_kmh", "gap_m", "lights"), [(72, None, ["neutral"]), (15, 3.0, ["red"])]
)
def test_hovering_at_the_lidars_reach_or_at_a_crawl_does_not_flicker(middle_kmh, gap_m, lights):
    outputs = run(samples(60, lambda t: middle_kmh + sin(t / 2), gap_m))

    assert changes(outputs, "light") == lights


@pytest.mark.parametrize(
    ("name", "chimes"),
    [("tailgating", ["headway"]), ("demo", ["headway", "speeding"]), ("empty-road", [])],
)
def test_sustained_tailgating_and_speeding_in_a_scenario_each_sound(name, chimes):
    scenario = SCENARIOS[name]
    world, rules = scenario.world(), Rules(speed_limit_kmh=scenario.speed_limit_kmh)

    drive = samples(int(world.duration_s), lambda t: round(world.speed_kmh(t)), world.gap_m)

    heard = sounded(run(drive, Settings(rules=rules)))
    assert [kind for kind, _ in heard if kind != "collision"] == chimes


def test_real_commutes_hear_ten_sounds_an_hour_or_fewer(tmp_path, safegap, shared_data):
    result = safegap("replay", shared_data / "drives/i24", "--out", tmp_path, "--json")

    total = json.loads(result.stdout)
    assert 0 < sum(total["alerts_sounded"].values()) <= 10 * total["duration_s"] / 3600


def test_hovering_at_a_chimes_threshold_is_one_episode():
    tailgating = run(at_90(300, lambda t: 0.6 + 0.08 * sin(t / 4)))
    speeding = run(samples(300, lambda t: 88 + 2 * sin(t / 4)), LIMIT_80)

    assert [kind for kind, _ in sounded(tailgating + speeding)] == ["headway", "speeding"]


@pytest.mark.parametrize("rate_hz", [10, 100])
@pytest.mark.parametrize(("opening_mps", "kinds"), [(0, ["headway"]), (1, []), (2, [])])
def test_a_car_that_cuts_in_chimes_only_if_it_stays(opening_mps, kinds, rate_hz):
    noise = Random(1)

    def gap_m(time_s):
        return None if time_s < 2 else noise.gauss(8 + opening_mps * (time_s - 2), 0.05)

    outputs = run(samples(20, 90, gap_m, rate_hz))

    assert [kind for kind, _ in sounded(outputs)] == kinds
    [alert] = only(Alert, outputs)
    assert alert.reason.endswith("held back: the gap is already opening") == bool(opening_mps)


def test_the_cameras_coarse_headway_shows_a_car_pulling_away_too():
    outputs = run(by_camera(12, lambda t: {"headway_s": round(0.3 + 0.06 * t, 1)}))

    assert [alert.sounded for alert in only(Alert, outputs)] == [False]


def test_a_gap_that_stops_opening_too_soon_chimes_with_its_present_figures():
    outputs = run(at_90(15, lambda t: 0.3 + 0.05 * min(t, 4)))

    assert only(Alert, outputs)[-1].sounded
    assert only(Alert, outputs)[-1].reason == "following 0.50 s behind at 90 km/h"


def test_a_chime_that_was_held_back_does_not_sound_once_its_cause_has_gone():
    def speed_kmh(time_s):
        return 95 if time_s < 10 or 30 <= time_s < 64.5 else 80

    assert sounded(run(samples(80, speed_kmh), LIMIT_80)) == [("speeding", 5.0)]


def test_two_stages_each_chime_once_and_the_second_does_not_wait_for_the_quiet_time():
    def headway_s(time_s):
        return 1.8 if time_s < 10 or 80 <= time_s < 100 else 1.2

    outputs = run(by_camera(130, lambda t: {"headway_s": headway_s(t)}), TWO_STAGES)

    assert sounded(outputs) == [("headway", 2.0), ("headway", 12.0)]
    assert changes(outputs, "sound") == ["headway_first", None, "headway", None]
    assert [display_at(outputs, t).light for t in (5, 20, 90)] == ["amber", "headway", "amber"]
    assert "stage 2's 1.4 s" in only(Alert, outputs)[-1].reason


def test_starting_in_the_second_stage_skips_the_first():
    assert changes(run(at_90(90, lambda t: 1.2), TWO_STAGES), "sound") == ["headway", None]


def hard_stop(headway_s):
    def speed_kmh(time_s):
        return 90 - 24 * min(max(time_s - 5, 0), 2)

    return run(by_camera(20, lambda t: {"headway_s": headway_s(t)}, speed_kmh), STRICT)


def test_an_emergency_stop_that_had_no_warning_is_not_scolded():
    outputs = hard_stop(lambda t: 1.5 - 0.5 * min(max(t - 4, 0), 2) + (t > 10))

    assert sounded(outputs) == []
    reasons = {alert.kind: alert.reason for alert in only(Alert, outputs)}
    assert reasons.keys() == {"aggressive", "headway"}
    assert all("an emergency stop" in reason for reason in reasons.values())
    assert "aggressive" not in changes(outputs, "light")


@pytest.mark.parametrize("headway_s", [None, 5.0])
def test_the_same_stop_with_nothing_near_is(headway_s):
    assert sounded(hard_stop(lambda t: headway_s)) == [("aggressive", 6.0)]


def test_mute_holds_the_chimes_back_and_leaves_the_lights():
    outputs = run(pressing(samples(20, 95, 12.0), (0.5, "mute")), LIMIT_80)

    alerts = only(Alert, outputs)
    assert [(a.kind, a.sounded) for a in alerts] == [("headway", False), ("speeding", False)]
    assert all("muted" in alert.reason for alert in alerts)
    assert changes(outputs, "light") == ["red", "muted", "red", "headway"]


@pytest.mark.parametrize(
    ("flag", "kind"), [("collision", "collision"), ("pedestrian_collision", "pedestrian")]
)
def test_no_button_silences_or_hides_an_urgent_warning(flag, kind):
    drive = by_camera(6, lambda t: {flag: t >= 1})

    outputs = run(pressing(drive, (0.5, "mute"), (2, "mute"), (3, "mute"), (4, "wrong")))

    assert only(Display, outputs)[-1] == Display(to_ns(1), kind, kind, False)


def test_mute_cuts_a_chime_short_and_a_second_press_undoes_it():
    outputs = run(pressing(samples(20, 95, 12.0), (2.2, "mute"), (10, "mute")), LIMIT_80)

    assert display_at(outputs, 2.2).sound is None
    assert sounded(outputs) == [("headway", 2.0), ("speeding", 10.0)]
    assert display_at(outputs, 10.5).light == "unmuted"


def test_wrong_marks_the_last_alert_that_was_heard_once():
    drive = by_camera(9, lambda t: {"collision": 1 <= t < 2, "headway_s": 0.5})

    outputs = run(pressing(drive, (0.5, "wrong"), (6, "wrong"), (7, "wrong")))

    assert [alert.kind for alert in only(Alert, outputs)] == ["collision", "headway"]
    assert only(MarkedWrong, outputs) == [MarkedWrong(to_ns(6), "collision", to_ns(1))]
    assert only(Summary, outputs)[0].alerts_marked_wrong == {"collision": 1}
    assert [display_at(outputs, t).light for t in (0.6, 6.1)] == ["red", "marked"]
