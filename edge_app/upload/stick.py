"""Trips on a USB stick: out to the desk with signed claims, and receipts back.

A claim stands in for the token, which never leaves the unit this way.
"""

import os
import shutil
from pathlib import Path

import msgspec

from edge_app.config import TrialConfig
from edge_app.errors import SafeGapError
from edge_app.field.install.layout import RELEASES
from edge_app.unit.durable import replace_file
from edge_app.unit.trip_store import has_receipt, receipt_path, sealed_trips
from edge_app.upload.heartbeat import health_message, take_schedule
from edge_app.upload.link import Refused
from edge_app.upload.outbox import (
    Report,
    check_owner,
    file_problem,
    keep_receipt,
    read_small,
    unsent_trips,
)
from edge_app.upload.protocol import manifest_of, says, sign, sign_bytes
from edge_app.upload.sender import Progress

STICK_FOLDER = "safegap-v1"
HEALTH_NAME = "health.json"
SCHEDULE_NAME = "schedule.json"
FAREWELL_NAME = "farewell.json"


def claim_path(file: Path) -> Path:
    return file.with_suffix(".claim")


def unit_folder(stick: Path, unit: str) -> Path:
    # On a unit, an empty mount point would take the trips, and keep them past the wipe.
    if Path(RELEASES).is_dir() and stick.stat().st_dev == Path("/").stat().st_dev:
        raise SafeGapError(f"{stick} is on the unit's own card; mount the stick there first")
    folder = stick / STICK_FOLDER / unit
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def leave_message(file: Path, key: bytes, message: bytes) -> None:
    replace_file(
        claim_path(file), msgspec.json.encode(sign_bytes(key, "claim", file.name, message))
    )
    replace_file(file, message)


def exchange(
    log_dir: Path,
    unit: str,
    key: bytes,
    stick: Path,
    progress: Progress,
    trial: TrialConfig | None = None,
) -> Report:
    folder = unit_folder(stick, unit)
    report = Report()
    take_schedule(log_dir, unit, key, trial, read_small(folder / SCHEDULE_NAME), report)
    for trip in sealed_trips(log_dir):  # Some may have gone by the network since the last visit.
        _clear_if_received(trip, folder)
    # Receipts come first, as each frees room on the stick.
    for trip in sorted(unsent_trips(log_dir), key=lambda t: not (folder / _receipt(t)).exists()):
        try:
            check_owner(trip, unit)
            manifest, copy = manifest_of(trip), folder / trip.name
            facts = trip.name, manifest.sha256, manifest.size_bytes
            receipt = sign(key, "receipt", *facts)
            if says(read_small(receipt_path(copy)), receipt):
                keep_receipt(trip, receipt)
                report.sent.append(trip.name)
            else:
                if not copy.is_file() or manifest_of(copy) != manifest:
                    _copy(trip, copy)
                replace_file(claim_path(copy), msgspec.json.encode(sign(key, "claim", *facts)))
                report.copied.append(trip.name)
            progress(trip.name, manifest.size_bytes, manifest.size_bytes)
            _clear_if_received(trip, folder)
        except Refused as error:
            report.failed[trip.name] = str(error)
        except OSError as error:
            if trip.exists():
                report.failed[trip.name] = file_problem(error)
    leave_message(folder / HEALTH_NAME, key, health_message(log_dir, trial))
    report.waiting = len(unsent_trips(log_dir))
    return report


def _receipt(trip: Path) -> str:
    return receipt_path(trip).name


def _clear_if_received(trip: Path, folder: Path) -> None:
    if has_receipt(trip):
        copy = folder / trip.name
        for file in (copy, claim_path(copy), receipt_path(copy)):
            file.unlink(missing_ok=True)


def _copy(trip: Path, copy: Path) -> None:
    partial = copy.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    try:
        with trip.open("rb") as source, partial.open("xb") as target:
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
        partial.replace(copy)
    finally:
        partial.unlink(missing_ok=True)
