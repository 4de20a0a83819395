from math import sqrt

import numpy as np
import pytest

from edge_app.core.engine import Engine
from edge_app.core.samples import Gap, Signal, Speed
from edge_app.core.settings import Settings
from fleet_app.scorecard.scenarios import threats
from fleet_app.scorecard.scenarios.driver import impact_kmh, last_useful_warning_s
from fleet_app.scorecard.scenarios.outcomes import judge, tally
from fleet_app.scorecard.scenarios.scene import cast_m, clock, drive, following
from fleet_app.scorecard.scenarios.summary import summary
from fleet_app.scorecard.scenarios.trials import NHTSA, QUICK, SILENT, trials


def of(family, sensor="lidar", seed=0, profiles=()):
    return list(trials(seed, [family], [sensor], profiles))


def returns_m(trial):
    return [s.gap_m for s in trial.samples if type(s) is Gap and s.gap_m is not None]


def test_a_trial_depends_on_the_seed_and_not_on_what_else_is_run():
    among = [
        t for t in trials(3, ["rain", "cut-in"]) if (t.family, t.sensor) == ("cut-in", "radar")
    ]

    assert [t.samples for t in among] == [t.samples for t in of("cut-in", "radar", 3)]
    assert among[0].samples != of("cut-in", "radar", 4)[0].samples


def test_the_beam_meets_a_rail_on_a_bend_where_geometry_says():
    time_s = clock(2.0)
    path = drive(np.full_like(time_s, 20.0), time_s * 20 / 250)
    rail = 250j - 253j * np.exp(1j * np.linspace(0, 1, 500))

    assert cast_m(path, rail) == pytest.approx(sqrt(253**2 - 250**2), abs=0.05)


@pytest.mark.parametrize(("offset_m", "beam_m"), [(0.85, 30), (0.95, np.inf)])
def test_the_beam_misses_a_car_beyond_half_its_width(offset_m, beam_m):
    speed_mps = np.full(10, 20.0)

    assert following(speed_mps, speed_mps, 30, np.zeros(10), offset_m).beam_m == pytest.approx(
        beam_m
    )


@pytest.mark.parametrize(
    ("family", "ttc_s", "gap_m"), list(zip(NHTSA, (2.1, 2.4, 2.0), (42.2, 23.4, 22.3), strict=True))
)
def test_each_nhtsa_warning_is_due_at_the_required_time_to_collision(family, ttc_s, gap_m):
    seven = of(family)

    assert len({trial.truth.own_mps[0] for trial in seven}) == 7
    for trial in seven:
        due = trial.truth.index(trial.due_s)
        assert trial.truth.own_mps[0] * 3.6 == pytest.approx(72.4, abs=1.6)
        assert trial.truth.gap_m[due] == pytest.approx(gap_m, abs=2.5)
        assert trial.truth.beam_m[due] == pytest.approx(trial.truth.gap_m[due], abs=0.01)
        # Nobody reacts, so the time to collision can be read off the trial's own end.
        assert trial.samples[-1].t_ns / 1e9 - trial.due_s == pytest.approx(ttc_s, abs=0.03)


def test_an_nhtsa_trial_fails_if_the_warning_is_late_absent_or_absurdly_early():
    trial = of("nhtsa-stopped")[0]
    passed = [judge(trial, trial.due_s + late_s).passed for late_s in (-3, -2.8, 0, 0.01)]

    assert passed == [False, True, True, False]
    assert not judge(trial, None).passed


def test_a_silent_trial_fails_on_any_warning():
    trial = of("rain")[0]

    assert (judge(trial, None).passed, judge(trial, 11.0).passed) == (True, False)


@pytest.mark.parametrize(
    ("sensor", "hz", "reach_m", "std_m"),
    [("lidar", 100, 40, 0.064), ("long-lidar", 100, 150, 0.064), ("radar", 10, 150, 0.25)],
)
def test_range_has_its_rate_reach_noise_and_drop_outs(sensor, hz, reach_m, std_m):
    errors_m, missed = [], 0
    for trial in of("nhtsa-braking", sensor):
        gaps = [s for s in trial.samples if type(s) is Gap and s.t_ns < 3e9]
        assert len(gaps) == 3 * hz
        missed += sum(s.gap_m is None for s in gaps)
        errors_m += [s.gap_m - trial.truth.gap_m[s.t_ns // 10**7] for s in gaps if s.gap_m]

    assert np.std(errors_m) == pytest.approx(std_m, rel=0.2)
    assert 0.01 < missed / len(errors_m) < 0.15
    assert 0.6 * reach_m < max(max(returns_m(t)) for t in of("nhtsa-stopped", sensor)) <= reach_m


def test_speed_comes_late_and_in_whole_kmh():
    trial = next(t for t in of("queue") if "to a stop" in t.name)
    speeds = [s for s in trial.samples if type(s) is Speed]
    time_s, read_kmh = np.array([(s.t_ns / 1e9, s.speed_kmh) for s in speeds]).T

    def error_kmh(delay_s):
        return np.std(read_kmh - 3.6 * np.interp(time_s - delay_s, clock(18), trial.truth.own_mps))

    assert (read_kmh == read_kmh.round()).all()
    assert 10 <= len(speeds) / 18 <= 20
    assert 0.08 <= min(np.arange(0, 0.6, 0.02), key=error_kmh) <= 0.32


def test_the_bend_without_an_imu_differs_in_its_signals_alone():
    fitted, bare = of("guardrail")[0], of("guardrail-no-imu")[0]
    yaw_dps = [s.value for s in fitted.samples if type(s) is Signal and s.name == "yaw_rate_dps"]

    assert bare.samples == [s for s in fitted.samples if type(s) is not Signal]
    assert abs(np.mean(yaw_dps[60:90])) == pytest.approx(np.degrees(40 / 3.6 / 60), abs=0.5)


@pytest.mark.parametrize("family", SILENT)
def test_silent_cases_hold_no_danger_but_do_show_the_beam_something_near(family):
    cases = of(family)

    assert all(t.due_s is None and t.truth.gap_m.min() > 1.5 for t in cases)
    assert sum(min(returns_m(t), default=99) < 30 for t in cases) >= 3


@pytest.mark.parametrize("family", [family for family in QUICK if family != "rain"])
def test_the_engine_takes_the_simulated_sensors_for_healthy(family):
    trial = of(family)[0]
    engine = Engine(trial.start, Settings(), None)
    for sample in trial.samples:
        engine.step(sample)
        assert sample.t_ns < 10**9 or not engine.health.any_fault  # Unheard at first.


def test_the_warned_driver_stops_as_the_arithmetic_says():
    own_mps = np.full_like(clock(12), 20.0)
    truth = following(own_mps, 0 * own_mps, 100, 0 * own_mps)
    # 1.2 s and half the build-up at 20 m/s take 26 m; braking at 6 m/s2 takes 33.3 m.
    assert last_useful_warning_s(truth) == pytest.approx((100 - 59.3) / 20, abs=0.02)
    assert impact_kmh(truth, 2.0) == 0
    assert impact_kmh(truth, 3.0) == pytest.approx(3.6 * sqrt(400 - 12 * 14), abs=0.5)
    assert impact_kmh(truth, None) == impact_kmh(truth, 4.5) == pytest.approx(72)


def test_every_grid_cell_crashes_unwarned_and_half_overlap_is_not_run():
    cells = list(trials(0, ["ccrs", "ccrm", "ccrb"], ["radar"]))

    assert len(cells) == 2 * 15 + 2 * 16 + 10
    assert not any(judge(trial, None).passed or "50%" in trial.name for trial in cells)
    assert len(threats.OUT_OF_COVERAGE) == 31


def test_a_lead_profile_runs_in_time_order_and_carries_its_weight():
    braking = threats.LeadProfile(v_c=2, a_1=-6, a_2=-1, tau_s=1, tau_1=2, tau_2=2, weight=3)
    steady = threats.LeadProfile(v_c=20, a_1=0, a_2=0, tau_s=5, tau_1=0, tau_2=0, weight=1)
    both = of("quadris", profiles=[braking, steady])

    total = tally(judge(trial, None) for trial in both)["quadris"]["lidar"]

    assert both[0].truth.lead_mps[[0, 300, 500, 700, 900]] == pytest.approx([16, 16, 14, 2, 2])
    assert both[0].truth.gap_m[800] == pytest.approx(0, abs=0.01)
    assert both[1].truth.gap_m[300] == pytest.approx(30)
    assert (total.passed, total.trials, total.weighted_share) == (1, 2, 0.25)


def test_all_the_real_lead_profiles_start_at_an_ordinary_headway(shared_data):
    profiles = threats.read_profiles(shared_data / "quadris-rear-end" / "Combined_incidents.csv")
    real = of("quadris", "radar", profiles=profiles)

    assert len(real) == 214
    assert all(t.truth.gap_m[300] / t.truth.own_mps[0] > 1.499 for t in real)
    assert all(judge(trial, trial.due_s).passed for trial in real)


def test_the_summary_names_each_failure(monkeypatch):
    monkeypatch.setattr("fleet_app.scorecard.scenarios.summary.first_warning_s", lambda *_: None)

    lines = summary(Settings(), 0, ["nhtsa-slower", "rain"], ["radar"], failures=True).splitlines()

    assert [line.split() for line in lines[1:3]] == [["nhtsa-slower", "0/7"], ["rain", "12/12"]]
    assert len(lines) == 3 + 7
    assert lines[3].startswith("nhtsa-slower, radar, trial 1: no warning, due by")
