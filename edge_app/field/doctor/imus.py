"""The chassis and steering IMUs: who answers on the I2C bus, and whether they read a parked car."""

import errno
from contextlib import closing, suppress
from statistics import fmean, pstdev

from edge_app.config import Config, ImuConfig
from edge_app.core.checks.imu_check import ImuCheck
from edge_app.core.samples import DEFAULT_TTL_NS, IMU_COUNTS_PER_G, ImuBurst, Note, Source
from edge_app.core.vectors import Vector, angle_deg, length
from edge_app.field.doctor.finding import Finding, failed, passed, warned
from edge_app.field.doctor.watch import Heard
from edge_app.sensors.device import describe
from edge_app.sensors.mpu6050 import GRAVITY_SLACK_G
from edge_app.sensors.mpu6050_reader import RESET_ITSELF, Mpu6050, open_bus

ADDRESSES = (0x68, 0x69)
TRIES = 3
WIRES = "check its 3.3 V, ground, SDA (pin 3) and SCL (pin 5)"
SHAKING_G = 0.15
TURNED_DEG = 15.0  # More than a garage's floor slopes.


def fitted_imus(config: Config) -> dict[Source, ImuConfig]:
    both: dict[Source, ImuConfig | None] = {"imu": config.imu, "steering_imu": config.steering_imu}
    return {source: imu for source, imu in both.items() if imu}


def find_imus(config: Config) -> list[Finding]:
    """A finding for each that does not answer where the config has it. It only reads."""
    imus = fitted_imus(config)
    claimed = {(imu.bus, imu.address) for imu in imus.values()}
    findings = []
    for source, imu in imus.items():
        try:
            answering = _answering(imu.bus)
        except OSError as error:
            fix = "correct bus, or turn I2C on: run `safegap install` and reboot"
            if error.errno == errno.EACCES:
                fix = "put the service's user in the i2c group: run `safegap install` again"
            findings.append(failed(source, describe(error, imu.bus), fix))
            continue
        if imu.address in answering:
            continue
        detail = f"nothing answers at 0x{imu.address:02X}"
        fix = f"tie its AD0 to {'ground' if imu.address == ADDRESSES[0] else '3.3 V'}"
        if spare := [address for address in answering if (imu.bus, address) not in claimed]:
            detail += f", but a chip does at 0x{spare[0]:02X}"
            fix = f"under [{source}] set address = 0x{spare[0]:02X}, or {fix}"
        else:
            fix = f"{WIRES}, and {fix}"
        findings.append(failed(source, detail, fix))
    return findings


def _answering(bus_path: str) -> set[int]:
    found = set()
    with closing(open_bus(bus_path)) as bus:
        for address in ADDRESSES * TRIES:
            with suppress(OSError):
                Mpu6050(bus, address, "imu").read_id()
                found.add(address)
    return found


def check_imu(source: Source, heard: Heard, calibrated_up: Vector | None) -> Finding:
    bursts = heard.all(ImuBurst)
    if RESET_ITSELF in heard.notes:
        return failed(source, "the chip resets itself", "check its 3.3 V and ground wires")
    if not bursts:
        return heard.nothing(source, WIRES)
    check = ImuCheck()
    refused = sum(not check.accepts(burst) for burst in bursts)
    records = [record for burst in bursts for record in burst.counts]
    axes_g = [[record[axis] / IMU_COUNTS_PER_G for record in records] for axis in range(3)]
    mean_g = fmean(axes_g[0]), fmean(axes_g[1]), fmean(axes_g[2])
    gravity_g, shake_g = length(mean_g), max(map(pstdev, axes_g))
    detail = f"gravity {gravity_g:.2f} g"
    remarks = [note.text for note in heard.all(Note) if note.lasting]
    if check.problem and 2 * refused > len(bursts):
        finding = failed(source, f"{check.problem} ({detail})", f"replace the board, or {WIRES}")
    elif shake_g > SHAKING_G:
        fix = "fix it rigidly, and check again with nobody moving in the car"
        finding = warned(source, f"shakes by {shake_g:.2f} g in a parked car", fix)
    elif abs(gravity_g - 1) > GRAVITY_SLACK_G:
        finding = warned(source, f"{detail}, which should be 1", "replace the board")
    elif calibrated_up and (turn_deg := angle_deg(mean_g, calibrated_up)) > TURNED_DEG:
        detail = f"has turned by {turn_deg:.0f} degrees since its axes were learnt"
        finding = warned(source, detail, "fix it rigidly, then run `safegap calibrate`")
    elif remarks:
        finding = warned(
            source, f"{remarks[0]}; {detail}", "it works; fit a genuine one if you can"
        )
    else:
        finding = passed(source, detail)
    return heard.timed(finding, ImuBurst, DEFAULT_TTL_NS, WIRES, len(records) / len(bursts))
