"""Each IMU at rest. A floor may slope, so gravity here never becomes the car's "up"."""

from contextlib import closing
from typing import Literal, TypeAlias

from msgspec.structs import replace

from edge_app.config import Config
from edge_app.core.calibration import Calibration, Mounting
from edge_app.field.calibrate.dialogue import Dialogue
from edge_app.field.calibrate.findings import Step
from edge_app.field.calibrate.imu_check import (
    MOVED_DEG,
    chassis_tilt_deg,
    judge_rest,
    wheel_tilt_deg,
)
from edge_app.field.calibrate.watch import watch

Imu: TypeAlias = Literal["imu", "steering_imu"]
TITLES: dict[Imu, str] = {"imu": "Chassis IMU", "steering_imu": "Steering IMU"}


def has_learnt(imu: Imu, calibration: Calibration) -> bool:
    mounting = calibration.mounting
    return (mounting.up if imu == "imu" else mounting.steering_axis) is not None


def forget(imu: Imu, calibration: Calibration) -> Calibration:
    mounting = calibration.mounting
    if imu == "imu":
        return replace(calibration, mounting=Mounting(steering_axis=mounting.steering_axis))
    mounting = replace(mounting, steering_axis=None)
    return replace(calibration, mounting=mounting, wheel_rest_mps2=None)


def calibrate_imu(
    config: Config, imu: Imu, calibration: Calibration, dialogue: Dialogue
) -> tuple[list[Step], Calibration]:
    dialogue.say("Shut the doors, let go of the wheel and keep still. The engine may run.")
    choice = "redo"
    while choice == "redo":
        with closing(watch(config, imu, judge_rest)) as findings:
            choice, finding = dialogue.follow(findings)
    if choice == "skip":
        return [Step(imu, "SKIP", "not checked", finding)], calibration
    if finding.accel_mps2 is None:
        return [Step(imu, "FAIL", str(finding), finding)], calibration
    tilt_deg = (chassis_tilt_deg if imu == "imu" else wheel_tilt_deg)(
        finding.accel_mps2, calibration
    )
    text = f"at rest, {finding.text}; "
    if tilt_deg is not None and tilt_deg > MOVED_DEG:
        calibration = forget(imu, calibration)
        text += f"it has tipped by {tilt_deg:.0f} degrees, so it will align again as the car drives"
    elif has_learnt(imu, calibration):
        text += "its learnt axes are kept"
    else:
        text += "it will align itself as the car drives"
    if imu == "steering_imu":
        calibration = replace(calibration, wheel_rest_mps2=finding.accel_mps2)
    return [Step(imu, "PASS", text, finding)], calibration
