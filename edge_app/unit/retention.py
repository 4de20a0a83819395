"""Deletes trips: those with a receipt in good time, and an unsent one only to keep logging."""

import shutil
from hashlib import file_digest
from pathlib import Path

import msgspec

from edge_app.core.units import DAY_S
from edge_app.unit.durable import replace_file
from edge_app.unit.trip_store import (
    RECEIPT_SUFFIX,
    has_receipt,
    receipt_path,
    record_removals,
    remove_trip,
    sealed_trips,
    trips_dir,
)

AGES_NAME = "receipt-ages.json"
LAST_RESORT_BYTES = 5_000_000  # A quarter of an hour of log.


class ReceiptAge(msgspec.Struct):
    """Two lower bounds, since a Pi may never learn the date."""

    running_s: float = 0.0
    first_utc_s: float | None = None


def delete_expired(log_dir: Path, keep_days: float, elapsed_s: float, utc_s: float | None) -> None:
    """`elapsed_s` is the running time since the last call."""
    path = log_dir / AGES_NAME
    try:
        before = msgspec.json.decode(path.read_bytes(), type=dict[str, ReceiptAge])
    except (OSError, ValueError):
        before = {}
    ages = {}
    for trip in filter(has_receipt, sealed_trips(log_dir)):
        age = ReceiptAge(0.0, utc_s)
        if known := before.get(trip.name):
            age = ReceiptAge(known.running_s + elapsed_s, known.first_utc_s or utc_s)
        by_utc_s = utc_s - age.first_utc_s if utc_s and age.first_utc_s else 0.0
        if max(age.running_s, by_utc_s) >= keep_days * DAY_S:
            _delete_sent(trip)
        else:
            ages[trip.name] = age
    if ages != before:
        replace_file(path, msgspec.json.encode(ages))
    for receipt in trips_dir(log_dir).glob(f"*{RECEIPT_SUFFIX}"):
        if not receipt.with_suffix(".mcap").exists():
            receipt.unlink(missing_ok=True)


def make_room(log_dir: Path, min_free_bytes: int) -> None:
    if free_bytes(log_dir) < max(min_free_bytes, LAST_RESORT_BYTES):
        trips = sealed_trips(log_dir)
        unsent = [trip for trip in trips if not has_receipt(trip)]
        for trip in filter(has_receipt, trips):
            if free_bytes(log_dir) < max(min_free_bytes, LAST_RESORT_BYTES):
                _delete_sent(trip)
        _drop_unsent(log_dir, unsent)
    record_removals(log_dir)


def free_bytes(log_dir: Path) -> int:
    return shutil.disk_usage(log_dir).free


def _delete_sent(trip: Path) -> None:
    """A trip that is not the bytes that its receipt names only loses the receipt."""
    with trip.open("rb") as file:
        sha256 = file_digest(file, "sha256").hexdigest()
    if f'"{sha256}"'.encode() in receipt_path(trip).read_bytes():
        trip.unlink(missing_ok=True)  # First, or a cut would leave it looking unsent.
    receipt_path(trip).unlink(missing_ok=True)


def _drop_unsent(log_dir: Path, unsent: list[Path]) -> None:
    """Counts sizes and does not ask again, as space held by an open file comes back late."""
    short_bytes = LAST_RESORT_BYTES - free_bytes(log_dir)
    sizes = [trip.stat().st_size for trip in unsent]
    if sum(sizes) < short_bytes:
        return  # Something else fills the disk, and losing every trip would not mend that.
    for trip, size in zip(unsent, sizes, strict=True):
        if short_bytes <= 0:
            return
        remove_trip(trip, "dropped")
        short_bytes -= size
