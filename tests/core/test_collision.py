from random import Random

import pytest
from driving import run, samples, sounded

from edge_app.core.settings import Settings, Warnings
from fleet_app.scorecard.scenarios.summary import run_trials
from fleet_app.scorecard.scenarios.trials import NHTSA, SILENT

EARLY = Settings(warnings=Warnings(sensitivity="early"))


def warnings_s(drive, settings=None):
    return [time_s for kind, time_s in sounded(run(drive, settings)) if kind == "collision"]


@pytest.mark.parametrize("sensor", ["lidar", "long-lidar", "radar"])
def test_the_nhtsa_tests_pass_in_every_trial_that_the_sensor_can_reach(sensor):
    families = [name for name in NHTSA if (name, sensor) != ("nhtsa-stopped", "lidar")]

    outcomes = run_trials(Settings(), families=families, sensors=[sensor])

    assert len(outcomes) == 7 * len(families)
    assert [outcome for outcome in outcomes if not outcome.passed] == []


def test_the_silent_cases_are_silent():
    outcomes = run_trials(Settings(), families=SILENT)

    assert len(outcomes) > 200
    assert [outcome for outcome in outcomes if not outcome.passed] == []


@pytest.mark.parametrize("settings", [None, EARLY], ids=["normal", "early"])
@pytest.mark.parametrize(
    ("speed_kmh", "gap_m"),
    [
        pytest.param(100, lambda t: max(20, 45.3 - 14 * max(0, t - 3)), id="two targets blended"),
        pytest.param(80, lambda t: round(16.9 - 0.4 * t), id="whole metres"),
        pytest.param(70, lambda t: 15.3 if t < 3 else 14.6, id="from bumper to boot lid"),
    ],
)
def test_a_sensors_quirk_is_not_a_braking_lead(speed_kmh, gap_m, settings):
    assert warnings_s(samples(8, speed_kmh, gap_m), settings) == []


def standing_from(first_gap_m, before_m=None):
    """At 54 km/h, something standing comes into view 3 s in."""
    return lambda t: before_m if t < 3 else max(0.5, first_gap_m - 15 * (t - 3))


def test_something_standing_warns_on_a_straight_road_but_not_beside_our_bend():
    assert len(warnings_s(samples(5, 54, standing_from(39.5), yaw_rate_dps=0.3))) == 1
    assert warnings_s(samples(4.3, 54, standing_from(39.5), yaw_rate_dps=6.0)) == []


def test_a_stopped_car_that_the_lead_swerves_around_warns_at_once():
    [time_s] = warnings_s(samples(4, 54, standing_from(22.3, before_m=12.3)))

    assert time_s <= 3.5


def test_a_lead_that_stops_dead_still_gets_a_warning():
    assert len(warnings_s(samples(5, 54, standing_from(30.2, before_m=30.2)))) == 1


def approach(own_brakes_at_s, seed):
    """The lead brakes from 2 s. Returns the speed and gap, every 0.1 s."""
    chance = Random(seed)
    own_mps = lead_mps = chance.uniform(12, 30)
    gap_m, lead_mps2, own_mps2 = (
        own_mps * chance.uniform(1, 2),
        *(chance.uniform(2, 6) for _ in "ab"),
    )
    steps = []
    while gap_m > 1 and len(steps) < 100:
        steps.append((round(own_mps * 3.6), gap_m))
        lead_mps = max(0, lead_mps - lead_mps2 / 10 * (len(steps) > 20))
        own_mps = max(0, own_mps - own_mps2 / 10 * (len(steps) > own_brakes_at_s * 10))
        gap_m += (lead_mps - own_mps) / 10
    return steps


def play(steps, **signals):
    def column(index):
        return lambda time_s: steps[round(time_s * 10)][index]

    return warnings_s(samples((len(steps) - 1) / 10, column(0), column(1), **signals))


@pytest.mark.parametrize("seed", range(40))
def test_our_own_braking_never_brings_a_warning_forward(seed):
    unaware_s = play(approach(99, seed))[0]

    assert min(play(approach(2.5, seed)), default=99) >= unaware_s


def test_the_brake_switch_and_the_accelerometer_change_nothing():
    steps = approach(3, seed=1)

    assert play(steps, brake=1.0, accel_long_mps2=-6.0) == play(steps) != []


@pytest.mark.parametrize("rate_hz", [10, 100])
@pytest.mark.parametrize(
    ("speed_kmh", "first_gap_m", "yaw_dps", "least_ttc_s"),
    [
        (30, 15.3, None, 0.9),
        (50, 22.3, None, 1.0),
        (50, 22.3, 0.3, 1.0),
        (60, 39.3, 2.5, 1.6),
        (60, 39.3, 5.0, 1.0),
        (130, 149.3, None, 2.2),
        (110, 39.3, None, 0.8),
    ],
)
def test_no_clear_approach_to_a_stopped_car_goes_unwarned(
    speed_kmh, first_gap_m, yaw_dps, least_ttc_s, rate_hz
):
    impact_s = 3 + first_gap_m / (speed_kmh / 3.6)
    yaw = {} if yaw_dps is None else {"yaw_rate_dps": yaw_dps}

    def gap_m(time_s):
        return None if time_s < 3 else (impact_s - time_s) * speed_kmh / 3.6

    [time_s] = warnings_s(samples(impact_s - 0.1, speed_kmh, gap_m, rate_hz, **yaw))

    assert impact_s - time_s >= least_ttc_s
