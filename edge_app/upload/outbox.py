"""The trips that wait for a receipt, and the account of one try at sending them."""

from pathlib import Path

import msgspec

from edge_app.unit.durable import replace_file
from edge_app.unit.trip_store import (
    has_receipt,
    is_sealed,
    load_ledger,
    numbered_trips,
    parse_trip_name,
    receipt_path,
    sealed_trips,
)
from edge_app.upload.link import Refused
from edge_app.upload.protocol import MAX_MESSAGE_BYTES, Signed, manifest_of, says, sign


class Report(msgspec.Struct):
    sent: list[str] = []
    copied: list[str] = []
    failed: dict[str, str] = {}
    waiting: int = 0
    unsealed: int = 0
    heartbeat: bool = False
    schedule_taken: int | None = None  # The revision, if it was new.
    problem: str | None = None


def sendable_trips(log_dir: Path) -> list[Path]:
    """A trip that the driver made private is never sent, whatever a power cut left of it."""
    trips = sealed_trips(log_dir)
    private = set(load_ledger(log_dir).private)
    return [t for t in trips if (parts := parse_trip_name(t.name)) and parts[1] not in private]


def unsent_trips(log_dir: Path) -> list[Path]:
    return [trip for trip in sendable_trips(log_dir) if not has_receipt(trip)]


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


def has_true_receipt(trip: Path, key: bytes) -> bool:
    """Signed for this token, and naming the bytes that are on the card now."""
    manifest = manifest_of(trip)
    expected = sign(key, "receipt", trip.name, manifest.sha256, manifest.size_bytes)
    return says(read_small(receipt_path(trip)), expected)


def read_small(path: Path) -> bytes:
    """Empty for what is absent, or not a plain file."""
    if path.is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(MAX_MESSAGE_BYTES)


def file_problem(error: OSError) -> str:
    return f"{error.strerror}; check the disk, its free space and its permissions"
