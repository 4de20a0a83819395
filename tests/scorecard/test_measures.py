from collections import Counter
from pathlib import Path

import pytest

from edge_app.core.outputs import Alert
from edge_app.core.samples import Gap, Signal, Speed
from edge_app.core.settings import Settings
from fleet_app.scorecard import contest, ours
from fleet_app.scorecard.drives import VIEWS, Entry, distance_km
from fleet_app.scorecard.measures import Scored, Target, measure, measure_sounds


def ordinary(alerts, km, group="a", dataset="road", sounds=()):
    entry = Entry(Path(), dataset, group)
    return Scored(entry, km, 0.5, {"x": [1.0] * alerts}, {"x": Counter(sounds)})


def conflict(alerts_s, brake_s=32.3, group="a"):
    return Scored(Entry(Path(), "events", group, 30.0, brake_s), 0.5, 0.01, {"x": alerts_s}, {})


@pytest.mark.parametrize(
    ("alert_s", "percent"), [(27.2, 0), (27.3, 100), (31.8, 100), (31.9, 0), (33.0, 0)]
)
def test_a_catch_starts_between_five_and_half_a_second_before_the_hardest_brake(alert_s, percent):
    assert measure([conflict([alert_s])], "x").caught_percent.value == percent


def test_only_files_with_a_hardest_brake_can_be_caught_and_each_only_once():
    drives = [conflict([28, 31]), conflict([]), conflict([30], None), ordinary(1, 10)]

    caught = measure(drives, "x").caught_percent

    assert (caught.value, caught.count, caught.exposure) == (50, 1, 2)


def test_lead_up_counts_every_event_file_until_five_seconds_before_its_event():
    measures = measure([conflict([3, 24.9, 25, 31]), conflict([10], None), ordinary(9, 10)], "x")

    assert measures.lead_up_per_100_km.value == 300
    assert measures.ordinary_per_100_km.value == 90


def test_ordinary_pools_distance_and_is_also_given_by_data_set():
    measures = measure([ordinary(1, 90), ordinary(4, 10, dataset="queue")], "x")

    assert measures.ordinary_per_100_km.value == 5
    assert measures.ordinary_by_dataset["queue"].value == 40
    assert measures.caught_percent is None


def test_intervals_resample_groups_and_not_files():
    def interval(group_of):
        drives = [conflict([30] if i < 20 else [], group=group_of(i)) for i in range(40)]
        caught = measure(drives, "x").caught_percent
        return caught.low, caught.high

    assert interval(str) == pytest.approx((35, 65), abs=2.5)  # The binomial's own.
    assert interval(lambda i: str(i < 20)) == (0, 100)
    assert interval(lambda i: "one") == (None, None)


def test_sounds_of_all_kinds_are_counted_per_hour():
    drives = [ordinary(0, 1, sounds=["collision", "headway"]), ordinary(0, 1, sounds=["headway"])]

    sounds = measure_sounds(drives, "x")["road"]

    assert (sounds.per_hour.value, sounds.by_kind) == (3, {"headway": 2, "collision": 1})


def test_a_target_is_met_only_if_all_three_figures_are():
    measures = measure([conflict([3, 30]), conflict([]), ordinary(2, 100)], "x")

    assert Target(50, 2, 100).is_met(measures)
    for target in (Target(51, 2, 100), Target(50, 1.9, 100), Target(50, 2, 99)):
        assert target.is_met(measures) is False
    assert Target(50, 2, 100).is_met(measure([ordinary(0, 1)], "x")) is None


def test_an_unknown_speed_adds_no_distance():
    speeds = [Speed(tenth * 10**8, "file", 36) for tenth in (*range(11), *range(100, 111))]

    assert distance_km(0, speeds) == pytest.approx(0.025)
    assert distance_km(0, speeds, until_s=0.55) == pytest.approx(0.0055)


def test_the_views_remove_what_they_say_and_no_more():
    near, far = Gap(0, "file", 40.0, reach_m=1e4), Gap(1, "file", 40.1, reach_m=1e4)
    limit = Signal(0, "speed_limit_kmh", 50)
    signals = [Signal(0, name, 1) for name in ("brake", "yaw_rate_dps", "accel_long_mps2")]

    assert VIEWS["no_imu_or_brake"]([*signals, limit, far]) == [limit, far]
    assert VIEWS["clipped_to_40_m"]([*signals, near, far]) == [
        *signals,
        Gap(0, "file", 40.0, reach_m=40),
        Gap(1, "file", None, reach_m=40),
    ]


def test_only_sounded_alerts_count_and_each_sensitivity_is_run(tmp_path, monkeypatch):
    def engine(start, samples, settings, classify):
        early = settings.warnings.sensitivity == "early"
        yield Alert(10**9, "collision", early, "")
        yield Alert(2 * 10**9, "headway", True, "")

    monkeypatch.setattr(ours, "run_drive", engine)
    path = tmp_path / "drive.csv"
    path.write_text("time_s,speed_kmh\n" + "".join(f"{s},36\n" for s in range(37)))

    scored = contest.score_drive(Entry(path, "events", "a", 30.0), Settings())["recorded"]

    assert (scored.alerts_s[contest.NORMAL], scored.alerts_s[contest.EARLY]) == ([], [1.0])
    assert scored.sounds[contest.EARLY] == {"collision": 1, "headway": 1}
    assert (scored.calm_km, scored.hours) == pytest.approx((0.25, 0.01))
