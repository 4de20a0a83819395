"""The trips that wait for a receipt, and the account of one try at sending them."""

from collections.abc import Iterable, Set
from pathlib import Path

import msgspec

from edge_app.unit.durable import replace_file
from edge_app.unit.trip_store import (
    is_sealed,
    load_ledger,
    names_without_receipt,
    numbered_trips,
    parse_trip_name,
    receipt_path,
    trips_dir,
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
    return _sendable(log_dir, (trip.name for _, trip in numbered_trips(log_dir)))


def unsent_trips(log_dir: Path, but: Set[str] = frozenset()) -> list[Path]:
    """Those named in `but` are not even opened."""
    return _sendable(log_dir, names_without_receipt(log_dir) - but)


def _sendable(log_dir: Path, names: Iterable[str]) -> list[Path]:
    """Oldest first. A trip that the driver made private is never sent, whatever a cut left."""
    folder = trips_dir(log_dir)
    numbered = sorted((parts[1], name) for name in names if (parts := parse_trip_name(name)))
    sealed = [(number, folder / name) for number, name in numbered if is_sealed(folder / name)]
    private = set(load_ledger(log_dir).private if sealed else ())
    return [trip for number, trip in sealed if number not in private]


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
