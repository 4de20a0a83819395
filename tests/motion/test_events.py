from dataclasses import replace

import msgspec
import numpy as np
import pytest
from driving import only, run, samples
from motion import roads
from motion.rig import Chip, bursts, in_order, play, play_samples, speed_samples, turned, worst_chip

from edge_app.core.event_settings import Events
from edge_app.core.outputs import HarshEvent
from edge_app.core.samples import Speed
from edge_app.core.settings import Settings
from edge_app.core.units import to_ns

BOX = worst_chip(np.random.default_rng(0))


def through(*points):
    times_s, values = zip(*points, strict=True)
    return lambda time_s: float(np.interp(time_s, times_s, values))


def pulse(mps2, from_s, for_s, otherwise=0.0):
    return lambda time_s: otherwise + (mps2 if from_s <= time_s < from_s + for_s else 0)


def whole(speed_kmh, held_s=0.1):
    return lambda time_s: float(round(speed_kmh((time_s + 1e-6) // held_s * held_s)))


def changing(mps2, for_s=3.0, from_s=10.0):
    return through((from_s, 90), (from_s + for_s, 90 + mps2 * for_s * 3.6))


def events(drive, **settings):
    return only(HarshEvent, run(drive, Settings(events=Events(**settings))))


def named(found):
    return [(event.kind, event.level, event.measured_by) for event in found]


LEVELS = [
    (1.6, None),
    (2.4, ("acceleration", "low")),
    (3.7, ("acceleration", "medium")),
    (5.0, ("acceleration", "high")),
    (-2.1, None),
    (-2.9, ("braking", "low")),
    (-3.9, ("braking", "medium")),
    (-7.0, ("braking", "high")),
]


@pytest.mark.parametrize(("mps2", "expected"), LEVELS)
def test_the_imu_grades_a_change_of_speed_once(mps2, expected):
    track = roads.track(roads.profile((0, 25), (10, 25), (13, 25 + 3 * mps2), (20, 25 + 3 * mps2)))

    found = play(track, BOX, BOX.mounting()).events

    assert named(found) == ([(*expected, "imu")] if expected else [])
    for event in found:
        assert (event.start_ns / 1e9, event.end_ns / 1e9) == pytest.approx((10.3, 13.2), abs=0.5)
        assert event.peak_mps2 == pytest.approx(abs(mps2), abs=0.5)


@pytest.mark.parametrize(("mps2", "expected"), LEVELS)
@pytest.mark.parametrize(("rate_hz", "held_s"), [(20, 0.05), (10, 1.0), (1, 1.0)])
def test_speed_alone_grades_it_too(rate_hz, held_s, mps2, expected):
    found = events(samples(20, whole(changing(mps2), held_s), rate_hz=rate_hz))

    assert named(found) == ([(*expected, "speed")] if expected else [])


@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize(("yaw_dps", "level"), [(12, None), (-19, "low"), (35, "high")])
def test_cornering_comes_from_the_imu_or_from_speed_and_yaw_rate(yaw_dps, level, aligned):
    speed_mps = roads.profile((0, 0), (4, 0), (12, 10), (30, 10))
    yaw = roads.profile((0, 0), (20, 0), (21, yaw_dps), (23, yaw_dps), (24, 0), (30, 0))

    found = play(roads.track(speed_mps, yaw), BOX, BOX.mounting() if aligned else None).events

    assert named(found) == ([("cornering", level, "imu" if aligned else "speed")] if level else [])


def test_a_level_must_be_held():
    def jab(time_s):
        return pulse(-3, 5, 2)(time_s) + pulse(-3, 6, 0.25)(time_s)

    assert named(events(samples(12, 50, accel_long_mps2=jab), hold_s=1)) == [
        ("braking", "low", "imu")
    ]
    assert events(samples(12, 50, accel_long_mps2=jab), hold_s=2.5) == []


@pytest.mark.parametrize(("hysteresis_percent", "count"), [(30, 1), (5, 2)])
def test_easing_off_a_little_does_not_start_a_second_event(hysteresis_percent, count):
    wavering = through((5, 0), (5.1, -3), (6, -3), (6.1, -2), (8, -2), (8.1, -3), (9, -3), (9.1, 0))

    found = events(samples(15, 50, accel_long_mps2=wavering), hysteresis_percent=hysteresis_percent)

    assert len(found) == count


def test_spikes_in_a_files_columns_are_not_events():
    def spikes(time_s):
        return 30.0 if round(time_s * 10) % 7 == 0 else 0.0

    assert events(samples(20, 50, accel_long_mps2=spikes, accel_lat_mps2=spikes)) == []


@pytest.mark.parametrize(("mps2", "expected"), [(1.4, []), (-3.0, ["braking"])])
def test_an_offset_in_a_files_column_neither_makes_nor_hides_an_event(mps2, expected):
    drive = samples(20, whole(changing(mps2)), accel_long_mps2=pulse(mps2, 10, 3, otherwise=1.0))

    assert [event.kind for event in events(drive)] == expected


def test_a_column_too_slow_to_show_a_hold_gives_way_to_speed():
    drive = samples(20, changing(-4), rate_hz=1, accel_long_mps2=pulse(6, 3, 1))

    assert named(events(drive)) == [("braking", "medium", "speed")]


@pytest.mark.parametrize("source", ["obd", "gps"])
@pytest.mark.parametrize(
    "dead_s", [(0, 9), (0, 10.5), (0, 12), (10.2, 99), (11.5, 99), (13.5, 99), (11, 12), (5, 99)]
)
def test_a_brake_counts_once_wherever_the_imu_drops_out(dead_s, source):
    track = roads.track(roads.profile((0, 25), (10, 25), (14, 9), (30, 9)), source=source)
    imu = [b for b in bursts(BOX.counts(track)) if not dead_s[0] <= b.t_ns / 1e9 < dead_s[1]]

    found = play_samples(in_order(speed_samples(track.speeds), imu), BOX.mounting()).events

    assert [(event.kind, event.level) for event in found] == [("braking", "medium")]


def test_a_brake_felt_sideways_by_a_turned_box_is_still_a_brake():
    track = roads.track(roads.profile((0, 25), (20, 25), (22.5, 15), (35, 15)))
    box = replace(BOX, moved_s=0, moved_to=BOX.rotation @ turned(2, 90))

    assert named(play(track, box, BOX.mounting()).events) == [("braking", "medium", "speed")]


def test_a_drive_that_ends_in_a_brake_keeps_it():
    track = roads.track(roads.profile((0, 25), (10, 25), (12, 13)))

    assert named(play(track, Chip(), Chip().mounting()).events) == [("braking", "high", "imu")]


NOT_HARSH = {
    "dithering": (10, lambda t: 50.0 + round(t * 10) % 2),
    "held for 0.7 s": (10, whole(changing(1.7, for_s=8), 0.7)),
    "held for 1.3 s": (10, whole(changing(-2.2, for_s=8), 1.3)),
    "stuck for 4 s": (10, whole(changing(-1.5, for_s=12), 4.0)),
    "repeated rows": (1, whole(changing(1.5, for_s=12), 2.0)),
    "a hole": (10, lambda t: None if 10 < t < 13 else 90.0 if t <= 10 else 60.0),
    "one wrong reading": (10, lambda t: 78.0 if round(t * 10) == 100 else 90.0 + int(t) % 2),
    "one zero": (1, lambda t: 0.0 if t == 10 else 30.0 + t % 2),
    "a jump": (10, lambda t: 30.0 * (t > 10) + 50 + round(t * 10) % 2),
    "too slow to tell": (0.2, changing(-4, for_s=5)),
}


@pytest.mark.parametrize("case", NOT_HARSH)
def test_faults_of_the_speed_reading_are_not_events(case):
    rate_hz, speed_kmh = NOT_HARSH[case]

    assert events(samples(30, speed_kmh, rate_hz=rate_hz)) == []


def test_a_change_of_speed_source_is_not_an_event():
    obd = [Speed(to_ns(n / 10), "obd", 100.0 + n % 2) for n in range(100)]
    gps = [Speed(to_ns(n + 0.45), "gps", 88 + n % 2 / 10, to_ns(2.5)) for n in range(10, 20)]

    assert events([*obd, *gps]) == []


@pytest.mark.parametrize(
    "table",
    [
        {"braking_mps2": [3, 2, 5]},
        {"braking_mps2": [3, 4]},
        {"cornering_mps2": [0, 4, 5]},
        {"acceleration_mps2": [2, 3, float("inf")]},
        {"hold_s": float("nan")},
        {"hysteresis_percent": 100},
        {"hold": 1},
    ],
)
def test_settings_that_make_no_sense_are_refused(table):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(table, Events)
