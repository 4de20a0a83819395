from dataclasses import replace

import numpy as np
import pytest
from motion import roads
from motion.rig import (
    RATE_HZ,
    Chip,
    Track,
    bursts,
    in_order,
    play_samples,
    speed_samples,
    turned,
    worst_chip,
)

from edge_app.core.calibration import Mounting

# The wheel's frame has z up the column, which points back at the driver and 25 degrees upward.
CAR_TO_COLUMN = turned(1, 65)
DEGREES_PER_CURVATURE = np.degrees(15 * 2.7)  # Steering ratio times wheelbase.


def steered(points, speed_mps=6.0):
    """The chassis' and the wheel's motion for a wheel angle given as (time_s, degrees) points."""
    angle_deg = roads.profile(*points, ease_s=0.8)
    speed = np.minimum(speed_mps, np.maximum(0, np.arange(len(angle_deg)) / RATE_HZ - 4))
    car = roads.track(speed, np.degrees(speed * angle_deg / DEGREES_PER_CURVATURE))
    frames = np.array([turned(2, -each) for each in angle_deg]) @ CAR_TO_COLUMN
    accel, gyro = (np.einsum("nij,nj->ni", frames, each) for each in (car.accel_mps2, car.gyro_dps))
    rate_dps = np.gradient(angle_deg) * RATE_HZ
    gyro[:, 2] += rate_dps
    return car, Track(accel, gyro, []), rate_dps


def play_both(car, wheel, box, mounting=None):
    imus = bursts(Chip().counts(car)), bursts(box.counts(wheel), "steering_imu")
    return play_samples(in_order(speed_samples(car.speeds), *imus), mounting)


def corners(count, degrees=200):
    points = [(0, 0)]
    for n in range(count):
        start_s, angle_deg = 12 + 12 * n, degrees * (-1) ** n
        points += [(start_s, 0), (start_s + 1.5, angle_deg), (start_s + 4, angle_deg)]
        points += [(start_s + 5.5, 0)]
    return [*points, (points[-1][0] + 3, 0)]


@pytest.mark.parametrize(("degrees", "speed_mps"), [(200, 6), (25, 20)])
@pytest.mark.parametrize("seed", range(3))
def test_the_wheels_rate_is_found_at_any_angle_with_left_positive(seed, degrees, speed_mps):
    car, wheel, rate_dps = steered(corners(5, degrees), speed_mps)
    box = replace(worst_chip(np.random.default_rng(seed)), gains=(1,) * 6)

    run = play_both(car, wheel, box)

    time_s, measured_dps = run.signals["steering_rate_dps"].T
    truth_dps = np.array(
        [rate_dps[row - 9 : row + 1].mean() for row in (time_s * 100).round().astype(int)]
    )
    assert 12 < time_s[0] < 45
    assert np.sqrt(np.mean((measured_dps - truth_dps) ** 2)) < 2.5
    assert "steering_imu" not in run.advice[-1][1]


def test_a_wheel_that_is_never_turned_gives_no_rate():
    car, wheel, _ = steered([(0, 0), (60, 0)], speed_mps=20)

    run = play_both(car, wheel, Chip())

    assert "steering_rate_dps" not in run.signals
    assert run.advice[-1][1]["steering_imu"] == "not aligned yet"


def test_a_stored_axis_serves_from_the_first_standstill():
    car, wheel, _ = steered([(0, 0), (10, 0)])

    run = play_both(car, wheel, Chip(), Mounting(steering_axis=(0, 0, 1)))

    assert run.signals["steering_rate_dps"][0, 0] < 4


def test_a_chip_refitted_to_the_wheel_is_noticed_and_found_again():
    car, wheel, _ = steered(corners(4))

    run = play_both(car, wheel, Chip(), Mounting(steering_axis=(1, 0, 0)))

    assert any("moved" in advice.get("steering_imu", "") for _, advice in run.advice)
    assert run.mountings[-1][1].steering_axis == pytest.approx((0, 0, 1), abs=0.08)
