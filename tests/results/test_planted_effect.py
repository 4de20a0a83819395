"""Whole simulated trials: trip logs, the engine, the receiver's store, ingest, and the command."""

import json

import pytest

from fleet_app.simulation.fill import fill_fleet


def run_trial(root, safegap, drivers, trips_each, drop, seed):
    """The effects on tailgating, once the truth is seen to lie in their intervals."""
    fill_fleet(root, drivers, trips_each, drop, seed)
    run = safegap("fleet", "results", "--store", root, "--json")
    assert run.returncode == 0, run.stderr
    effects = json.loads(run.stdout)["effects"]
    tailgating = [effect for effect in effects if effect["measure"] == "tailgating_km"]
    print(*tailgating, sep="\n")
    assert {effect["drivers"] for effect in tailgating} == {drivers}
    # Of three 95% intervals, one misses in about every eighth trial. The joint ones hold together.
    kind = "joint_interval" if len(tailgating) > 1 else "interval"
    for interval in (effect[kind] for effect in tailgating):
        assert interval["low_percent"] <= -100 * drop <= interval["high_percent"]
    false_findings = {"higher"} if drop else {"higher", "lower"}
    assert not false_findings & {effect["verdict"] for effect in effects}
    return tailgating


def test_a_small_trial_with_and_without_a_drop(tmp_path, safegap):
    """So few km give a wide interval. The same trips with no drop show that it gets through."""
    [planted], [plain] = (run_trial(tmp_path / f"{d}", safegap, 8, 2, d, 1) for d in (0.3, 0.0))
    assert planted["baseline_per_100km"] == pytest.approx(plain["baseline_per_100km"], rel=0.02)
    assert 0.4 < planted["phase_per_100km"] / plain["phase_per_100km"] < 0.95
    assert plain["verdict"] == "no clear change"


@pytest.mark.soak
@pytest.mark.timeout(3000)
@pytest.mark.parametrize(("drop", "seed"), [(0.3, 3), (0.0, 4)])
def test_thirty_drivers(tmp_path, safegap, drop, seed):
    assert len(run_trial(tmp_path, safegap, 30, 24, drop, seed)) == 3


@pytest.mark.soak
@pytest.mark.timeout(6000)
def test_with_enough_driving_the_drop_is_a_finding(tmp_path, safegap):
    tailgating = run_trial(tmp_path, safegap, 30, 96, 0.3, 5)
    assert [effect["verdict"] for effect in tailgating] == ["lower"] * 3
