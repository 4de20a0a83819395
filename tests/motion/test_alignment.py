from dataclasses import replace
from functools import cache
from math import nan

import numpy as np
import pytest
from motion import roads
from motion.rig import Chip, apart_deg, axes, play, random_rotation, turned, worst_chip

from edge_app.core.calibration import Mounting

ordinary = cache(roads.ordinary)


def chip(seed):
    return worst_chip(np.random.default_rng(seed))


def moved(box, at_s, axis, degrees):
    return replace(box, moved_s=at_s, moved_to=box.rotation @ turned(axis, degrees))


def signal_error(run, track, name, after_s=0):
    time_s, values = run.signals[name].T
    truth = track.truth[name][(time_s * 100).round().astype(int) - 5]
    return roads.smoothed(values - truth, 0.1)[time_s >= after_s]  # Over ten bursts.


@pytest.mark.parametrize(
    ("seed", "kind", "source"),
    [(1, "town", "obd"), (2, "town", "gps"), (3, "country", "obd"), (4, "country", "gps")],
)
def test_axes_are_found_in_any_mounting_despite_offsets_and_hills(seed, kind, source):
    run = play(ordinary(seed, 1200, kind, source=source), chip(seed))

    assert run.aligned_s
    assert max(run.errors_deg(chip(seed))) < 3
    assert [advice for _, advice in run.advice] == [{}, {"imu": "not aligned yet"}, {}]
    assert run.signals["accel_long_mps2"][0, 0] == run.aligned_s
    assert run.signals["accel_lat_mps2"][0, 0] == run.aligned_s


def test_bursts_of_any_size_and_a_speed_that_comes_and_goes_still_align():
    obd, gps = (ordinary(1, 900, "town", source=source) for source in ("obd", "gps"))
    speeds = [each for each in obd.speeds if each[0] % 200 < 90]
    speeds += [each for each in gps.speeds if 90 < each[0] % 200 < 170]

    run = play(obd.with_speeds(sorted(speeds)), chip(5), sizes=(1, 40, 7, 23, 40, 40, 2))

    assert run.aligned_s
    assert max(run.errors_deg(chip(5))) < 3


def test_a_good_chip_aligns_on_a_straight_road():
    box = Chip(random_rotation(np.random.default_rng(0)))

    run = play(ordinary(6, 500, "straight", hills_deg=0.5), box)

    assert run.aligned_s
    assert max(run.errors_deg(box)) < 3


@pytest.mark.parametrize("case", ["steady speed", "no speed", "offset and no turns"])
def test_it_stays_not_aligned_where_the_drive_cannot_show_the_axes(case):
    track = {
        "steady speed": lambda: roads.track(np.full(20_000, 25.0)),
        "no speed": lambda: ordinary(1, 900, "town", source="obd").with_speeds([]),
        "offset and no turns": lambda: ordinary(6, 500, "straight", hills_deg=0.5),
    }[case]()

    run = play(track, Chip(accel_offset_mps2=(0.4, 0.7, 0.4)))

    assert run.aligned_s is None
    assert run.advice[-1][1] == {"imu": "not aligned yet"}
    assert set(run.signals) == {"yaw_rate_dps"}


def test_shunting_mostly_in_reverse_does_not_turn_the_car_round():
    cycle = [(0, 0), (3, -5.5), (6, -5.5), (9, 0), (10, 0), (20, 3), (26, 3), (36, 0), (39, 0)]
    track = roads.track(np.tile(roads.profile(*cycle), 8))

    assert play(track, Chip()).aligned_s is None
    assert play(track, Chip(), Chip().mounting()).moved_s is None


@pytest.mark.parametrize(("kind", "by_s"), [("town", 5), ("country", 60)])
def test_yaw_rate_comes_early_and_without_the_gyros_offset(kind, by_s):
    track = ordinary(3, 900, kind, source="obd")

    run = play(track.piece(0, 300), replace(chip(3), gyro_offset_dps=(20, -20, 20)))

    assert run.signals["yaw_rate_dps"][0, 0] < by_s
    assert abs(signal_error(run, track, "yaw_rate_dps")).max() < 1.5


def test_the_gyros_drift_is_followed_without_a_stop():
    track = ordinary(3, 900, "country", source="obd")
    drift_dps = np.linspace(0, 5, len(track.gyro_dps))[:, None]

    run = play(replace(track, gyro_dps=track.gyro_dps + drift_dps), Chip())

    assert abs(np.median(signal_error(run, track, "yaw_rate_dps", after_s=800))) < 0.5


@pytest.mark.parametrize("source", ["obd", "gps"])
def test_a_stored_mounting_gives_acceleration_at_once_and_without_the_hills(source):
    track = ordinary(7, 300, hills_deg=5, source=source)

    run = play(track, chip(7), chip(7).mounting())

    assert run.advice == [(0, {})]
    assert run.signals["accel_long_mps2"][0, 0] < 0.1
    # The hills alone are worth 0.7 m/s2 rms here.
    assert signal_error(run, track, "accel_long_mps2", after_s=20).std() < 0.25
    assert signal_error(run, track, "accel_lat_mps2").std() < 0.25
    assert run.events == []


def test_a_stored_mounting_is_refined():
    stored = Chip(turned(2, 3)).mounting()

    run = play(ordinary(1, 900, "town", source="obd"), Chip(), stored)

    assert run.moved_s is None
    assert apart_deg(axes(run.mountings[-1][1]), np.eye(3)) < 2


@pytest.mark.parametrize(
    "stored",
    [
        Mounting((0, 0, 1), (0, 0, 1)),
        Mounting((0, 0, 0), (1, 0, 0)),
        Mounting((nan, 0, 1), (1, 0, 0)),
        Mounting((0, 0, 1), (1, 0, 0), (nan, 0, 9.8)),
        Mounting((0, 0, 1), None),
    ],
)
def test_a_stored_mounting_that_makes_no_sense_is_dropped(stored):
    run = play(roads.track(np.zeros(300)), Chip(), stored)

    assert run.mountings[-1][1] == Mounting()
    assert "accel_long_mps2" not in run.signals


@pytest.mark.parametrize(
    ("axis", "degrees", "within_s"),
    [(0, 90, 5), (1, 40, 6), (0, 15, 90), (2, 180, 60), (2, 90, 45), (2, 20, 90)],
)
@pytest.mark.parametrize("at_s", [0, 100])
def test_a_move_is_noticed_at_boot_or_mid_drive(at_s, axis, degrees, within_s):
    box = moved(chip(1), at_s, axis, degrees)

    run = play(ordinary(1, 900, "town", source="obd").piece(0, 200), box, box.mounting())

    assert at_s < run.moved_s < at_s + within_s
    assert run.mountings[-1][1].forward is None
    assert not any(run.signals.get("accel_lat_mps2", np.zeros((0, 2)))[:, 0] >= run.moved_s)


@pytest.mark.parametrize(("axis", "degrees"), [(1, 70), (2, 60)])
@pytest.mark.parametrize("was_aligned", [True, False])
def test_the_axes_are_found_again_after_a_move(was_aligned, axis, degrees):
    box = moved(chip(1), 150, axis, degrees)

    run = play(ordinary(1, 900, "town", source="obd"), box, box.mounting() if was_aligned else None)

    assert max(run.errors_deg(box, after_s=150)) < 3
    assert run.advice[-1][1] == {}
    assert run.events == []


@pytest.mark.parametrize(("grade_deg", "bank_deg"), [(17, 0), (-17, 0), (5, 10)])
@pytest.mark.parametrize("speed_from_s", [0, 30])
def test_parking_on_a_hill_is_not_a_move_or_an_event(speed_from_s, grade_deg, bank_deg):
    speed_mps = roads.profile((0, 0), (120, 0), (130, 10), (180, 10))
    fading = roads.profile((0, 1), (125, 1), (135, 0), (180, 0))
    track = roads.track(speed_mps, grade_deg=grade_deg * fading, bank_deg=bank_deg * fading)
    track = track.with_speeds([each for each in track.speeds if each[0] >= speed_from_s])

    run = play(track, chip(2), chip(2).mounting())

    assert run.advice == [(0, {})]
    assert run.events == []


def test_hard_driving_with_a_stuck_speed_is_not_a_move():
    track = roads.track(roads.profile((0, 35), (40, 35), (45, 0), (50, 0), (58, 30), (70, 30)))
    stuck = [(time_s, source, 126.0) for time_s, source, _ in track.speeds]

    run = play(track.with_speeds(stuck), chip(2), chip(2).mounting())

    assert run.advice == [(0, {})]
    assert [event.kind for event in run.events] == ["braking", "acceleration"]
