"""The trial's statistics, on sums made for the purpose."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from results.trials import record, sums, uneven_trial

from fleet_app.trial.result_charts import effects_chart
from fleet_app.trial.results import FINDINGS, trial_results


def effect_of(rows, measure="harsh_brakings"):
    return next(effect for effect in trial_results(rows).effects if effect.measure == measure)


def brakings(before, after, km=(100.0, 100.0)):
    return [
        sums(f"P{number}", phase, length, harsh_brakings=count)
        for phase, counts, length in (("baseline", before, km[0]), ("warnings", after, km[1]))
        for number, count in enumerate(counts)
        if count is not None
    ]


def test_the_interval_is_the_jackknifes_by_an_independent_calculation():
    before, after = [10] * 5, [5, 6, 7, 8, 9]
    rows = [
        sums(f"P{n}", phase, tailgating_km=km)
        for phase, each in (("baseline", before), ("warnings", after))
        for n, km in enumerate(each)
    ]
    effect = effect_of(rows, "tailgating_km")
    left_out = np.log([30 / 40, 29 / 40, 28 / 40, 27 / 40, 26 / 40])
    reach = 2.7764 * np.sqrt(0.8 * ((left_out - left_out.mean()) ** 2).sum())
    assert (effect.drivers, effect.baseline_km, effect.phase_km) == (5, 500, 500)
    assert effect.change_percent == pytest.approx(-30)
    ends = [70 * np.exp(side * reach) - 100 for side in (-1, 1)]
    assert msgspec.structs.astuple(effect.interval) == pytest.approx(ends, abs=0.01)
    assert effect.verdict == "lower"


def test_a_rise_is_found_too():
    assert effect_of(brakings([50] * 8, [100] * 8)).verdict == "higher"


def test_drop_outs_and_late_joiners_fake_nothing():
    steady = [20, 30, 25, 40, 35, 28]
    effect = effect_of(brakings([*steady, 300, 400, None], [*steady, None, None, 1]))
    assert (effect.verdict, effect.drivers, effect.drivers_left_out) == ("no clear change", 6, 3)
    assert effect.change_percent == pytest.approx(0)


@pytest.mark.parametrize(("km", "before", "after"), [(1e5, 30_000, 3_000), (100, 3_000, 300)])
def test_one_heavy_driver_who_changes_is_no_finding(km, before, after):
    rows = brakings([30] * 11, [30] * 11)
    rows += [sums("heavy", "baseline", km, harsh_brakings=before)]
    rows += [sums("heavy", "warnings", km, harsh_brakings=after)]
    assert effect_of(rows).verdict == "no clear change"


def test_a_shift_in_who_drives_most_is_no_change():
    rows = [
        sums(f"P{rate}", phase, km, harsh_brakings=rate * km / 100)
        for rate in range(10, 90, 10)
        for phase, km in (("baseline", 20.0 * rate), ("warnings", 2000.0 - 20 * rate))
    ]
    assert effect_of(rows).change_percent == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([90] * 4, [10] * 4, "too few drivers"),
        ([0] * 9, [0] * 9, "too few events"),
        ([50] + [0] * 8, [0] * 9, "too few events"),
        ([None] * 9, [5] * 9, "no baseline"),
        ([5, 5, None], [None, None, 5], "no baseline"),
    ],
)
def test_too_little_gives_no_interval(before, after, verdict):
    effect = effect_of(brakings(before, after))
    assert (effect.verdict, effect.interval, effect.joint_interval) == (verdict, None, None)


def test_zeros_in_one_phase_are_judged_by_how_long_it_was():
    gone = effect_of(brakings([9] * 20, [0] * 20))
    assert (gone.verdict, gone.change_percent, gone.interval.low_percent) == ("lower", -100, -100)
    assert -90 < gone.interval.high_percent < -50
    assert effect_of(brakings([9] * 20, [0] * 20, (1000.0, 2.0))).verdict == "no clear change"
    new = effect_of(brakings([0] * 20, [9] * 20))
    assert (new.verdict, new.change_percent, new.interval.high_percent) == ("higher", None, None)


def test_unknown_is_not_zero():
    rows = brakings([9] * 8, [None] * 8) + [sums(f"P{n}", "warnings") for n in range(8)]
    effect = effect_of(rows)
    assert (effect.verdict, effect.phase_per_100km) == ("not measured", None)


@pytest.mark.parametrize(
    ("phases", "words"),
    [
        ([], "No trip belongs"),
        ([None], "No trip belongs"),
        (["baseline"], "Only the baseline"),
        (["warnings", "feedback"], "nothing to compare"),
        (["baseline", "feedback"], "Too few drivers"),
    ],
)
def test_the_summary_says_what_is_missing(phases, words):
    assert words in trial_results([sums("P", p, harsh_brakings=3) for p in phases]).summary


@given(
    st.lists(
        st.tuples(*[st.sampled_from([0, 0, 1, 3, 50, 10**6]), st.floats(1, 1e6)] * 2), max_size=12
    )
)
def test_any_sums_give_nested_intervals_round_the_estimate(drivers):
    rows = [
        sums(f"P{n}", phase, km, harsh_brakings=amount, tailgating_km=amount / 1000)
        for n, figures in enumerate(drivers)
        for phase, (amount, km) in (("baseline", figures[:2]), ("feedback", figures[2:]))
    ]
    effects = trial_results(rows).effects
    effects_chart(effects)
    for effect in (effect for effect in effects if effect.interval):
        own, joint = effect.interval, effect.joint_interval
        ends = joint.low_percent, own.low_percent, effect.change_percent
        ends = [np.inf if e is None else e for e in (*ends, own.high_percent, joint.high_percent)]
        assert ends == sorted(ends)
        assert (effect.verdict in FINDINGS) != (ends[0] <= 1e-7 and ends[-1] >= -1e-7)


def test_a_large_uneven_trial_finds_its_drop():
    effect = trial_results(uneven_trial(300, 0.3, seed=0)).effects[0]
    assert effect.verdict == "lower"
    assert effect.change_percent == pytest.approx(-30, abs=6)


@pytest.mark.parametrize(
    ("drivers", "trials"),
    [(20, 300), *(pytest.param(n, 1000, marks=pytest.mark.soak) for n in (6, 12, 30, 80))],
)
def test_intervals_cover_and_false_findings_are_rare(drivers, trials):
    found = record(drivers, 0.0, range(10_000, 10_000 + trials))
    assert 0.935 <= found.covered <= 0.98
    assert found.any_finding <= 0.07
    assert found.any_plain_miss > 0.1  # So the joint intervals are needed.
