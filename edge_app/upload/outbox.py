"""The trips that wait for a receipt, and the account of one try at sending them."""

from pathlib import Path

import msgspec

from edge_app.unit.durable import replace_file
from edge_app.unit.trip_store import (
    is_sealed,
    numbered_trips,
    parse_trip_name,
    receipt_path,
    sealed_trips,
)
from edge_app.upload.link import Refused
from edge_app.upload.protocol import Signed


class Report(msgspec.Struct):
    sent: list[str] = []
    copied: list[str] = []
    failed: dict[str, str] = {}
    waiting: int = 0
    unsealed: int = 0
    heartbeat: bool = False
    problem: str | None = None


def unsent_trips(log_dir: Path) -> list[Path]:
    return [trip for trip in sealed_trips(log_dir) if not receipt_path(trip).exists()]


def count_unsealed(log_dir: Path) -> int:
    return sum(not is_sealed(trip) for _, trip in numbered_trips(log_dir))


def check_owner(trip: Path, unit: str) -> None:
    parts = parse_trip_name(trip.name)
    if parts and parts[0] != unit:
        raise Refused(f"it was recorded as unit {parts[0]}; send it with that unit.id and token")


def keep_receipt(trip: Path, receipt: Signed) -> None:
    replace_file(receipt_path(trip), msgspec.json.encode(receipt))
    if not trip.exists():  # Dropped for space meanwhile, so nothing else would clear this away.
        receipt_path(trip).unlink(missing_ok=True)


def file_problem(error: OSError) -> str:
    return f"{error.strerror}; check the disk, its free space and its permissions"
