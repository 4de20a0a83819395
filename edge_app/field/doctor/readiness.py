"""What the unit needs besides its devices: a model, a calibration, the date and a phase."""

import time
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from edge_app.config import Config
from edge_app.core.samples import Clock
from edge_app.core.units import SECOND_NS
from edge_app.core.vectors import Vector
from edge_app.errors import SafeGapError
from edge_app.field.doctor.finding import Finding, failed, from_message, passed, warned
from edge_app.field.doctor.watch import Heard
from edge_app.model import RETRAIN, load_model
from edge_app.sensors.nmea import NO_FIX
from edge_app.trial import current_phase, current_schedule
from edge_app.unit.calibration_file import load_calibration
from edge_app.unit.utc import last_trusted_utc_ns, note_trusted_time

CALIBRATE = "run `sudo safegap calibrate`"


def check_model(config: Config) -> Finding:
    try:
        model = load_model(config)
    except SafeGapError as error:
        return from_message("model", "FAIL", error, RETRAIN)
    if model.notes:
        return from_message("model", "WARN", model.notes[0], RETRAIN)
    return passed("model", f"loads and runs ({model.sha256[:12]})")


def calibrated_up(log_dir: Path) -> Vector | None:
    try:
        return load_calibration(log_dir).mounting.up
    except SafeGapError:  # The calibration's own line says so.
        return None


def check_calibration(config: Config, log_dir: Path) -> Finding:
    try:
        calibration = load_calibration(log_dir)
    except SafeGapError as error:
        return failed("calibration", str(error).rpartition("; ")[0], CALIBRATE)
    offset_m, parts = calibration.lidar_offset_m, []
    if config.range:
        if offset_m is None:
            detail = "the lidar's aim and its offset from the bumper are not measured"
            return (failed if config.trial else warned)("calibration", detail, CALIBRATE)
        parts.append(f"lidar {offset_m:.2f} m behind the bumper")
    if config.imu:
        is_learnt = calibration.mounting.up is not None
        parts.append(f"the IMU's axes {'are known' if is_learnt else 'will be learnt on the road'}")
    return passed("calibration", ", ".join(parts) or "no fitted sensor needs one")


def check_clock(config: Config, log_dir: Path, gps: Heard, system_offset_ns: int | None) -> Finding:
    """Keeps a time that can be trusted, so that the first trip is in the right phase."""
    from_gps = [clock.utc_ns - clock.t_ns for clock in gps.all(Clock)]
    offset_ns = from_gps[-1] if from_gps else system_offset_ns
    if offset_ns is None:
        if NO_FIX in gps.notes:
            detail = "no trusted time until the GPS has a fix"
            return warned("clock", detail, "check again outside, or let the first drive set it")
        fix = "mend the gps line" if config.gps else "fit a GPS receiver, and add [gps]"
        if config.trial:
            return failed("clock", "no time source, so the trial's phase would never change", fix)
        return warned("clock", "no time source, so trips will have no date", fix)
    utc_ns = time.monotonic_ns() + offset_ns
    now = f"{datetime.fromtimestamp(utc_ns // SECOND_NS, UTC):%Y-%m-%d %H:%M} UTC"
    try:
        note_trusted_time(log_dir, utc_ns)
    except OSError as error:
        return warned("clock", f"{now} cannot be kept: {error.strerror}", "mend the disk line")
    if not from_gps and not config.gps and config.trial:
        fix = "fit a GPS receiver, unless the car will reach a network every day"
        return warned("clock", f"{now}, but from the network alone", fix)
    return passed("clock", f"{now}, from {'GPS' if from_gps else 'the network'}")


def check_trial(config: Config, log_dir: Path) -> Finding:
    if not (current := current_schedule(config)):
        return passed("trial", "none is configured, so the warnings are on")
    phase, starts = current_phase(config), current.schedule.starts()
    detail = f"{current.participant} is in the {phase} phase"
    is_undated = last_trusted_utc_ns(log_dir) is None and len(starts) > 1
    for this, following in pairwise(starts):
        if this == phase:
            detail += ", as it knows no date yet" if is_undated else f", until {starts[following]}"
    if phase == "baseline" and config.mobileye:
        fix = "mute the Mobileye's own display and sounds, or they will spoil the baseline"
        return warned("trial", f"{detail}: the unit is silent, but not the Mobileye", fix)
    return warned("trial", detail, "see the clock line") if is_undated else passed("trial", detail)
