"""Trips on a USB stick: out to the desk with signed claims, and receipts back.

A claim stands in for the token, which never leaves the unit this way.
"""

import os
import shutil
from pathlib import Path

import msgspec

from edge_app.unit.durable import replace_file
from edge_app.unit.trip_store import receipt_path, sealed_trips
from edge_app.upload.link import Refused
from edge_app.upload.outbox import Report, check_owner, file_problem, keep_receipt, unsent_trips
from edge_app.upload.protocol import MAX_MESSAGE_BYTES, manifest_of, says, sha256_of, sign
from edge_app.upload.sender import Progress, health_message

STICK_FOLDER = "safegap-v1"
HEALTH_NAME = "health.json"


def claim_path(file: Path) -> Path:
    return file.with_suffix(".claim")


def read_small(path: Path) -> bytes:
    """Empty for what is absent, or not a plain file."""
    if path.is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(MAX_MESSAGE_BYTES)


def exchange(log_dir: Path, unit: str, key: bytes, stick: Path, progress: Progress) -> Report:
    folder = stick / STICK_FOLDER / unit
    folder.mkdir(parents=True, exist_ok=True)
    report = Report()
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
    health = health_message(log_dir)
    claim = sign(key, "claim", HEALTH_NAME, sha256_of(health), len(health))
    replace_file(folder / HEALTH_NAME, health)
    replace_file(claim_path(folder / HEALTH_NAME), msgspec.json.encode(claim))
    report.waiting = len(unsent_trips(log_dir))
    return report


def _receipt(trip: Path) -> str:
    return receipt_path(trip).name


def _clear_if_received(trip: Path, folder: Path) -> None:
    if receipt_path(trip).exists():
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
