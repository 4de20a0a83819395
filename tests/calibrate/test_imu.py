from math import cos, radians, sin

import numpy as np
import pytest

from edge_app.core.calibration import Calibration, Mounting
from edge_app.core.samples import IMU_COUNTS_PER_DPS, IMU_COUNTS_PER_G, ImuBurst
from edge_app.field.calibrate.imu_check import judge_rest, wheel_tilt_deg

TIME_S = np.arange(150) / 100


def bursts(x_g=0.0, z_g=1.0, yaw_dps=0.0, noise=16):
    counts = np.random.default_rng(1).normal(0, noise, (150, 6)) * [1, 1, 1, 0.2, 0.2, 0.2]
    counts[:, 0] += x_g * IMU_COUNTS_PER_G
    counts[:, 2] += z_g * IMU_COUNTS_PER_G
    counts[:, 5] += yaw_dps * IMU_COUNTS_PER_DPS
    return [ImuBurst(0, "imu", tuple(map(tuple, counts.round().astype(int).tolist())))]


def wave(hertz):
    return np.sin(2 * np.pi * hertz * TIME_S)


@pytest.mark.parametrize(
    ("motion", "state"),
    [
        ({}, "at rest"),
        ({"x_g": 0.8, "z_g": -0.6}, "at rest"),
        ({"z_g": 1.11, "yaw_dps": 20}, "at rest"),  # A poor chip, within its tolerances.
        ({"x_g": 0.03 * wave(27)}, "at rest"),  # An idling engine.
        ({"x_g": 0.2 * wave(27)}, "shakes"),
        ({"x_g": 0.04 * wave(1.2)}, "moves"),
        ({"yaw_dps": 5 * TIME_S}, "moves"),
        ({"z_g": 0.5}, "not 1 g"),
        ({"z_g": 2}, "not 1 g"),
        ({"yaw_dps": 90}, "fault"),
        ({"noise": 0}, "fault"),
    ],
)
def test_rest_is_told_from_the_rest(motion, state):
    finding = judge_rest(bursts(**motion))
    assert finding.state == state
    assert (finding.accel_mps2 is not None) == (state == "at rest")


def test_turning_the_wheel_is_no_move_but_tipping_the_chip_is():
    def gravity(rake_deg, turn_deg):
        rake, turn = radians(rake_deg), radians(turn_deg)
        return cos(rake) * cos(turn), cos(rake) * sin(turn), sin(rake)

    before = Calibration(Mounting(steering_axis=(0, 0, 1)), wheel_rest_mps2=gravity(25, 0))
    assert wheel_tilt_deg(gravity(25, 140), before) == pytest.approx(0, abs=1e-6)
    assert wheel_tilt_deg(gravity(55, 0), before) == pytest.approx(30)
