"""FPGA frames, through the real decoder and the engine."""

from random import Random

import pytest
from driving import display_at, only, run, sounded

from edge_app.core.calibration import Calibration
from edge_app.core.engine import run_drive
from edge_app.core.outputs import Calibrated, Health, Row, ZoneInterval
from edge_app.core.samples import Gap, Speed, Start, Tick
from edge_app.core.settings import Settings
from edge_app.sensors.range_link import RangeDecoder
from firmware_bridge.frame import NO_TARGET, Frame, encode

SENSORS = ("obd", "lidar", "ultrasonic_a", "ultrasonic_b")
ALL_NEW = 0x38


def around(cm):
    noise = Random(cm)
    return lambda time_s: cm + noise.randint(-3, 3)


def drive(seconds, lidar_cm, speed_kmh=50, status=lambda t: ALL_NEW, echo_cm=lambda t: NO_TARGET):
    """A lidar value of None sends no frame."""
    decoder = RangeDecoder(40.0, 2)
    for n in range(seconds * 100 + 1):
        time_s, t_ns = n / 100, n * 10_000_000
        if n % 10 == 0:
            yield Speed(t_ns, "obd", speed_kmh)
            yield Tick(t_ns)
        if (cm := lidar_cm(time_s)) is not None:
            bits = status(time_s) & (0xFF if n % 12 == 0 else 0x0F)
            frame = Frame(n % 256, n * 10_000, cm, echo_cm(time_s), NO_TARGET, bits, 100)
            yield from decoder.feed(encode(frame), t_ns)


def outcome(*args, **options):
    return run(drive(*args, **options), sensors=SENSORS)


def outages(outputs, source):
    """Each change of health after the start, as (seconds, ok, detail)."""
    changes = [h for h in only(Health, outputs) if h.source == source and h.t_ns > 200_000_000]
    return [(h.t_ns / 1e9, h.ok, h.detail) for h in changes]


def failing(between_s, bad_cm):
    good_cm = around(3000)
    return lambda t: bad_cm(t) if between_s[0] <= t < between_s[1] else good_cm(t)


@pytest.mark.parametrize("codes_cm", [[1], [NO_TARGET, 5000], [1, 300]], ids=str)
def test_no_return_codes_and_ghosts_among_good_readings_change_nothing(codes_cm):
    chance, good_cm = Random(1), around(3000)
    share_bad = 0.05 if 300 in codes_cm else 0.5

    outputs = outcome(
        30,
        lambda t: (
            chance.choice(codes_cm) if t > 0.1 and chance.random() < share_bad else good_cm(t)
        ),
    )

    assert all(row.gap_m == pytest.approx(30, abs=0.05) for row in only(Row, outputs))
    assert [zone.zone for zone in only(ZoneInterval, outputs)] == [0]
    assert (sounded(outputs), outages(outputs, "lidar")) == ([], [])


@pytest.mark.parametrize(
    ("bad_cm", "status", "within_s", "detail"),
    [
        pytest.param(lambda t: None, ALL_NEW, 1, "no readings", id="silent"),
        pytest.param(lambda t: 3000, 0x30, 1, "no readings", id="nothing new"),
        pytest.param(lambda t: 0, 0x31, 1, "reports a fault", id="fault"),
        pytest.param(lambda t: Random(t).randrange(4000), ALL_NEW, 1, "at random", id="babbling"),
        pytest.param(around(12), ALL_NEW, 1, "covers it", id="covered"),
        pytest.param(lambda t: 3000, ALL_NEW, 5, "frozen", id="frozen"),
    ],
)
def test_a_failed_lidar_turns_unknown_in_time_and_comes_back(bad_cm, status, within_s, detail):
    outputs = outcome(
        14, failing((2, 10), bad_cm), status=lambda t: status if 2 <= t < 10 else ALL_NEW
    )

    (failed_s, _, why), *_, (mended_s, ok, _) = outages(outputs, "lidar")
    assert (failed_s <= 2 + within_s, 10 <= mended_s < 11, ok) == (True, True, True)
    assert detail in why
    assert [display_at(outputs, t).light for t in (1.9, 2 + within_s, 9.9, 12)] == [
        "green",
        "blind",
        "blind",
        "green",
    ]
    assert {round(row.gap_m) for row in only(Row, outputs) if row.gap_valid} == {30}
    assert sounded(outputs) == []


def test_the_same_distance_at_a_standstill_is_not_frozen():
    assert outages(outcome(20, lambda t: 500, speed_kmh=0), "lidar") == []


@pytest.mark.parametrize(
    "fault", [{"status": lambda t: 0x2A}, {"echo_cm": lambda t: 399}], ids=["stuck", "frozen"]
)
def test_a_failed_ultrasonic_is_shown_while_the_collision_warning_carries_on(fault):
    outputs = outcome(8, lambda t: NO_TARGET if t < 6 else round(3900 - 1390 * (t - 6)), **fault)

    assert display_at(outputs, 5.5).sensor_fault
    assert display_at(outputs, 5.5).light == "green"
    assert [kind for kind, _ in sounded(outputs)] == ["collision"]


def empty_road(minutes, km_before, then_cm=()):
    def samples():
        for step in range(minutes * 600):
            yield Speed(step * 100_000_000, "obd", 60)
            yield Gap(step * 100_000_000, "lidar", None)
        for step, cm in enumerate(then_cm, minutes * 600):
            yield Speed(step * 100_000_000, "obd", 60)
            yield Gap(step * 100_000_000, "lidar", cm / 100)

    start = Start(0, ("obd", "lidar"), Calibration(lidar_empty_km=km_before))
    return list(run_drive(start, samples(), Settings(), None))


def test_ten_minutes_of_empty_road_are_healthy_and_green():
    outputs = empty_road(10, km_before=0)

    assert [(h.ok, h.detail) for h in only(Health, outputs) if h.source == "lidar"] == [(True, "")]
    assert display_at(outputs, 599).light == "green"
    assert only(Calibrated, outputs)[-1].calibration.lidar_empty_km == 10


def test_many_kilometres_with_no_target_end_the_green_until_it_sees_something():
    outputs = empty_road(10, km_before=25, then_cm=range(3500, 3530))

    assert [display_at(outputs, t).light for t in (290, 310, 602.5)] == [
        "green",
        "neutral",
        "green",
    ]
    details = [h.detail for h in only(Health, outputs) if h.source == "lidar"]
    assert details == ["", "no target for 30 km: clean it, and check its aim", ""]
