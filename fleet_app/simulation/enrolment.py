"""Enrols simulated units by a real roster, and files what they say of themselves."""

import csv
from datetime import UTC, date, datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from edge_app.config import Config, load_config
from edge_app.core.calibration import Calibration
from edge_app.errors import SafeGapError
from edge_app.field.calibrate import findings as calibrate
from edge_app.field.doctor.finding import passed
from edge_app.field.doctor.report import Report
from edge_app.schedule import PHASES
from edge_app.upload.heartbeat import health_message
from fleet_app.receiver.heartbeats import record_heartbeat
from fleet_app.receiver.registry import SIMULATED, Holder, Registry
from fleet_app.roster.configs import Configs
from fleet_app.roster.kit import make_kit
from fleet_app.roster.plan import CONFIG_NAME, kit_folder
from fleet_app.simulation.town import TIMEZONE

PHASE_DAYS = 14
TRIAL_DAYS = PHASE_DAYS * len(PHASES)
CONSENT_VERSION = "v1"
TEMPLATE = "[obd]\n[range]\nultrasonics = 0\n[gps]\n[buttons]\n"
NEVER_CALLED_URL = "http://127.0.0.1:8470"


class Unit(NamedTuple):
    config: Config
    holder: Holder


def unit_name(number: int) -> str:
    return f"car-{number + 1:02d}"


def vehicle_name(number: int) -> str:
    return f"V{number + 1:02d}"


def participant_name(number: int) -> str:
    return f"P{number + 1:03d}"


def first_day(now: datetime) -> date:
    return now.date() - timedelta(TRIAL_DAYS)


def enrol(root: Path, drivers: int, now: datetime) -> list[Unit]:
    """Makes a new store, marked as simulated, whose last phase has run until `now`."""
    if root.exists() and any(root.iterdir()):
        raise SafeGapError(f"{root} is not empty; name a new folder for the simulated fleet")
    registry = Registry(root, create=True)
    registry.query("INSERT INTO settings VALUES (?, ?)", SIMULATED, stamp(now))
    days = [first_day(now) + timedelta(PHASE_DAYS * index) for index in range(len(PHASES))]
    with TemporaryDirectory() as folder:
        roster, template, kit = (Path(folder, n) for n in ("roster.csv", "template.toml", "kit"))
        template.write_text(TEMPLATE)
        with roster.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["unit", "vehicle", "participant", "consent_version", *PHASES])
            for n in range(drivers):
                names = unit_name(n), vehicle_name(n), participant_name(n)
                writer.writerow([*names, CONSENT_VERSION, *days])
        make_kit(roster, root, kit, Configs(NEVER_CALLED_URL, None, template), timezone=TIMEZONE)
        units = [
            Unit(load_config(kit_folder(kit, name) / CONFIG_NAME), registry.holders(name)[0])
            for name in map(unit_name, range(drivers))
        ]
    fitted = stamp(now - timedelta(TRIAL_DAYS))
    registry.query("UPDATE placements SET added_utc = ?", fitted)
    registry.query("UPDATE terms SET set_utc = ?", fitted)
    return units


def send_heartbeat(registry: Registry, unit: Unit, when: datetime, **health: Any) -> None:
    """The receiver stamps it with its own clock, which is then put back to `when`."""
    with TemporaryDirectory() as log_dir:
        records = _install_records(unit.config)
        body = health_message(Path(log_dir), unit.config.trial, records=records, **health)
    record_heartbeat(registry, unit.holder, body, "network")
    sql = "UPDATE heartbeats SET received_utc = ? WHERE placement = ?"
    registry.query(sql, stamp(when), unit.holder.placement)


def stamp(when: datetime) -> str:
    return when.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _install_records(config: Config) -> dict[str, object]:
    checks = [passed(sensor, "simulated") for sensor in config.sensors()]
    return {
        "calibrate": calibrate.Report([], Calibration(), finished=True),
        "doctor": Report("PASS", checks, 0.0, version("safegap"), None, config.unit.id),
        "handover": {"unit": config.unit.id, "consent_version": CONSENT_VERSION},
    }
