import pytest
from driving import BLIND, only, run, samples

from edge_app.core.observer import Prediction
from edge_app.core.outputs import Forecast, Row, Segment, Summary, ZoneInterval
from edge_app.core.rules import is_over, is_segment_aggressive, is_tailgating
from edge_app.core.samples import Gap, Speed
from edge_app.core.settings import Rules, Settings, Zones
from edge_app.core.zones import intervention_level

RULES = Rules()


@pytest.mark.parametrize(
    ("value", "threshold", "over"),
    [
        (3.5002, 3.5, False),
        (3.5035, 3.5, False),
        (3.504, 3.5, True),
        (-5.505, -5.5, False),
        (-5.51, -5.5, True),
        (6.0, -5.5, False),
        (90, None, None),
        (None, 80, None),
    ],
)
def test_a_hair_over_a_threshold_is_not_over(value, threshold, over):
    assert is_over(value, threshold, RULES) is over


@pytest.mark.parametrize(
    ("gap_m", "valid", "speed_kmh", "tailgating"),
    [
        (15.9, True, 60, True),
        (15.99, True, 60, False),
        (16.1, True, 60, False),
        (1.0, True, 14.9, False),
        (1.0, True, 15, True),
        (None, True, 60, False),
        (None, False, 60, None),
        (5.0, True, None, None),
    ],
)
def test_the_gap_rule_is_4_m_per_15_kmh_outside_a_crawl(gap_m, valid, speed_kmh, tailgating):
    assert is_tailgating(gap_m, valid, speed_kmh, RULES) is tailgating


@pytest.mark.parametrize(
    ("labels", "aggressive"),
    [
        ([True, False], True),
        ([True, False, False], False),
        ([True, None, None], True),
        ([None, None], None),
    ],
)
def test_a_segment_goes_by_its_known_rows_and_a_tie_is_aggressive(labels, aggressive):
    assert is_segment_aggressive(labels) is aggressive


@pytest.mark.parametrize("speed_kmh", [18, 36, 54, 63, 72, 90, 117])
@pytest.mark.parametrize(
    ("headway_s", "level"), [(1.39, 3), (1.4, 2), (1.99, 2), (2.0, 1), (2.49, 1), (2.5, 0)]
)
def test_levels_change_exactly_on_the_papers_boundaries(speed_kmh, headway_s, level):
    gap = Gap(0, "lidar", round(headway_s * speed_kmh / 3.6, 4))

    assert intervention_level(gap, speed_kmh, Settings()) == level


def test_a_row_takes_the_readings_at_its_own_second():
    rows = only(Row, run(samples(3, lambda t: 36 + 3.6 * t, lambda t: 50 - t)))

    assert [(r.time_s, r.gap_m) for r in rows] == [(1, 49), (2, 48), (3, 47)]
    assert [r.accel_mps2 for r in rows] == pytest.approx([1, 1, 1])


def test_a_hole_in_the_speed_is_unknown_and_no_harsh_brake():
    rows = only(Row, run(samples(6, lambda t: 90 if t < 2 else None if t < 4.5 else 30, 60)))

    assert [r.aggressive for r in rows] == [False, False, None, None, False, False]
    assert [r.harsh_brake for r in rows] == [False, False, None, None, None, False]


def test_a_log_too_slow_for_harsh_events_leaves_them_unknown():
    rows = only(Row, run(samples(20, lambda t: 100 - 4.5 * t, rate_hz=0.2)))

    assert {r.harsh_brake for r in rows} == {None}
    assert {r.aggressive for r in rows} == {False}


def test_a_change_of_speed_sensor_is_no_acceleration():
    drive = [Speed(0, "obd", 50), Speed(2_000_000_000, "mobileye", 70)]
    drive.insert(1, Speed(1_000_000_000, "obd", 50))

    assert [r.harsh_accel for r in only(Row, run(drive))] == [False, None]


def test_steering_is_unknown_until_warm_and_scored_against_the_past_only():
    def steering(time_s):
        return 40 if time_s == 35 else 10 if time_s == 33 else (-1) ** round(time_s) * 5

    rows = only(Row, run(samples(36, 50, rate_hz=1, steering_rate_dps=steering)))

    assert {r.harsh_steering for r in rows[:30]} == {None}
    assert rows[32].steering_z == pytest.approx(2.0)
    assert [r.time_s for r in rows if r.harsh_steering and r.time_s > 32] == [33, 35]


def test_gyro_noise_on_a_straight_road_is_not_harsh_steering():
    rows = only(Row, run(samples(90, 50, yaw_rate_dps=lambda t: 0.03 * (round(t) % 5 - 2))))

    assert {r.harsh_steering for r in rows[30:]} == {False}


def test_thresholds_follow_the_config():
    strict = Settings(rules=Rules(speed_limit_kmh=50, gap_m_per_15_kmh=8, accel_mps2=0.9))

    row = only(Row, run(samples(1, lambda t: 56.4 + 3.6 * t, 25), strict))[0]

    assert (row.speeding, row.tailgating, row.harsh_accel) == (True, True, True)


@pytest.mark.parametrize(
    ("blind_until_s", "answered"), [(6.2, [1, 1, 1, 1, 1]), (12.2, [1, 1, 1, 0, 1])]
)
def test_the_classifier_answers_through_a_short_drop_out_but_not_a_long_one(
    blind_until_s, answered
):
    drive = samples(15, lambda t: None if 3.2 < t < blind_until_s else 50)

    outputs = run(drive, Settings(rules=Rules(segment_s=3)), lambda window: Prediction(0.25))

    segments = only(Segment, outputs)
    assert segments[1].aggressive is None
    assert [s.cnn_probability for s in segments] == [0.25 if each else None for each in answered]


def test_an_interval_takes_its_worst_reading_even_between_rows():
    def gap_m(time_s):
        return {12.3: 35.0, 44.7: 20.0}.get(time_s, BLIND if 59 < time_s <= 90 else 60.0)

    zones = only(ZoneInterval, run(samples(95, 72, gap_m)))

    assert [(z.start_s, z.end_s, z.zone) for z in zones] == [
        (0, 30, 1),
        (30, 60, 2),
        (60, 90, None),
        (90, 95, 0),
    ]


def test_a_crawl_and_an_empty_road_are_normal():
    settings = Settings(zones=Zones(interval_s=5))

    zones = only(ZoneInterval, run(samples(10, 10, lambda t: 1.0 if t <= 5 else None), settings))

    assert [(z.zone, z.level) for z in zones] == [(0, 0), (0, -1)]


def test_the_forecast_carries_the_closing_speed_forward():
    forecast = only(Forecast, run(samples(5, 72, lambda t: 60 - 2 * t)))[-1]

    assert (forecast.headway_s, forecast.headway_in_2s) == pytest.approx((2.5, 2.3), abs=0.01)


def test_distance_counts_only_while_the_speed_is_known():
    outputs = run(samples(200, lambda t: None if 50 < t < 150 else 36))

    (summary,) = only(Summary, outputs)
    assert (summary.duration_s, summary.distance_km) == (200, 1.0)
    assert summary.valid_share["speed"] == pytest.approx(0.5, abs=0.01)


def test_a_drive_cut_short_gives_the_same_rows_up_to_the_cut():
    def rows(seconds):
        drive = samples(
            seconds, lambda t: 40 + t, lambda t: 30 - t / 3, yaw_rate_dps=lambda t: t % 7
        )
        return only(Row, run(drive))

    assert rows(40) == rows(60)[:40]
