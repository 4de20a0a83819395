"""Whether an IMU is at rest, and whether it still sits as the unit has learnt."""

from collections.abc import Sequence
from math import degrees, dist, hypot
from statistics import pstdev

from edge_app.core.calibration import Calibration
from edge_app.core.motion.imu_seconds import MPS2_PER_COUNT, burst_means
from edge_app.core.samples import ImuBurst
from edge_app.core.units import GRAVITY_MPS2
from edge_app.core.vectors import Vector, angle_deg, length, scaled
from edge_app.field.calibrate.findings import Finding
from edge_app.sensors.mpu6050 import GRAVITY_SLACK_G

# 25 times the chip's noise, to leave room for an idling engine.
SHAKING_MPS2 = 0.5
# Between parts of the window, each long enough for an engine's shaking to cancel.
PARTS = 5
MOVING_MPS2 = 0.15
MOVING_DPS = 1.0
LARGEST_GYRO_OFFSET_DPS = 40.0
# A floor that slopes by 12% (7 degrees), and the chip's drift with temperature.
MOVED_DEG = 10.0


def judge_rest(bursts: Sequence[ImuBurst]) -> Finding:
    records = tuple(record for burst in bursts for record in burst.counts)
    if len(set(records)) == 1:
        return Finding("fault", "frozen on one value; check its supply, or replace it")
    axes = list(zip(*records, strict=True))
    shaking_mps2 = hypot(*(pstdev(axis) for axis in axes[:3])) * MPS2_PER_COUNT
    if shaking_mps2 > SHAKING_MPS2:
        text = f"by {shaking_mps2:.1f} m/s2; fix it rigidly, keep still, or stop the engine"
        return Finding("shakes", text)

    def means(first: int, end: int) -> tuple[Vector, Vector]:
        accel_mps2, gyro_rps = burst_means(ImuBurst(0, "imu", records[first:end]))
        return accel_mps2, scaled(gyro_rps, degrees(1))

    accel_mps2, gyro_dps = means(0, len(records))
    size = len(records) // PARTS
    for part in range(PARTS):
        part_mps2, part_dps = means(part * size, (part + 1) * size)
        if dist(part_mps2, accel_mps2) > MOVING_MPS2 or dist(part_dps, gyro_dps) > MOVING_DPS:
            return Finding("moves", "shut the doors, let go of the wheel and keep still")
    if (fastest_dps := max(map(abs, gyro_dps))) > LARGEST_GYRO_OFFSET_DPS:
        return Finding("fault", f"its gyro reads {fastest_dps:.0f} deg/s at rest; replace it")
    gravity_g = length(accel_mps2) / GRAVITY_MPS2
    if abs(gravity_g - 1) > GRAVITY_SLACK_G:
        return Finding("not 1 g", f"it reads {gravity_g:.2f} g; check its supply, or replace it")
    return Finding(
        "at rest",
        f"{gravity_g:.2f} g",
        accel_mps2=_rounded(accel_mps2),
        gyro_dps=_rounded(gyro_dps),
    )


def chassis_tilt_deg(rest_mps2: Vector, calibration: Calibration) -> float | None:
    """From how it sits on a level road, the floor's slope included. None: nothing is learnt."""
    level = calibration.mounting.level_mps2 or calibration.mounting.up
    return angle_deg(rest_mps2, level) if level else None


def wheel_tilt_deg(rest_mps2: Vector, calibration: Calibration) -> float | None:
    """Gravity's angle to the column is the same however the wheel is turned."""
    axis, before_mps2 = calibration.mounting.steering_axis, calibration.wheel_rest_mps2
    if axis is None or before_mps2 is None:
        return None
    return abs(angle_deg(rest_mps2, axis) - angle_deg(before_mps2, axis))


def _rounded(vector: Vector) -> Vector:
    x, y, z = (round(each, 3) for each in vector)
    return x, y, z
