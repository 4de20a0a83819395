"""Where the unit keeps its trips, and what it remembers of them after they are gone."""

import fcntl
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from typing import Any, Literal

import msgspec

from edge_app.config import UNIT_ID_PATTERN
from edge_app.core.outputs import Summary
from edge_app.unit.durable import replace_file, sync_path
from edge_app.unit.trip_digest import TripDigest

LEDGER_NAME = "trips.json"
RECEIPT_SUFFIX = ".receipt"
RECENT_TRIPS_KEPT = 50
TRIP_NAME = re.compile(rf"({UNIT_ID_PATTERN})-([0-9]{{6,12}})-([0-9a-f]{{8}})\.mcap")
MCAP0_MAGIC = b"\x89MCAP0\r\n"  # Importing it from mcap would cost the uploader 2 MB.
# MCAP's footer record, which is 20 bytes after its opcode and length, and the closing magic.
FOOTER_START = b"\x02" + (20).to_bytes(8, "little")
SEAL_BYTES = len(FOOTER_START) + 20 + len(MCAP0_MAGIC)


class Ledger(msgspec.Struct):
    last_trip_number: int = 0
    dropped_unsent: list[int] = []
    private: list[int] = []
    records_not_written: int = 0
    last_ended_number: int = 0  # The trip that the next two are about.
    last_trip_ended: str | None = None
    last_trip_valid_share: dict[str, float] | None = None
    recent_trips: list[TripDigest] = []
    format_version: int = 1


def trips_dir(log_dir: Path) -> Path:
    return log_dir / "trips"


def trip_name(unit: str, number: int) -> str:
    """A counter and a random part, never a date: a Pi can boot twice at the same clock time."""
    return f"{unit}-{number:06d}-{secrets.token_hex(4)}.mcap"


def parse_trip_name(name: str) -> tuple[str, int, str] | None:
    """The unit, number and random part of a file name, which includes its `.mcap`."""
    found = TRIP_NAME.fullmatch(name)
    return (found[1], int(found[2]), found[3]) if found else None


def numbered_trips(log_dir: Path) -> list[tuple[int, Path]]:
    """Every trip, sealed or not, oldest first."""
    named = ((parse_trip_name(path.name), path) for path in trips_dir(log_dir).glob("*.mcap"))
    return sorted((parts[1], path) for parts, path in named if parts)


def names_without_receipt(log_dir: Path) -> set[str]:
    """From the folder's listing alone, as a card holds thousands and this is asked often."""
    names = set(glob("*", root_dir=trips_dir(log_dir)))  # noqa: PTH207  Paths are slow to make.
    trips = (name for name in names if name.endswith(".mcap"))
    return {name for name in trips if name.removesuffix(".mcap") + RECEIPT_SUFFIX not in names}


def is_sealed(trip: Path) -> bool:
    try:
        with trip.open("rb") as file:
            file.seek(-SEAL_BYTES, 2)
            tail = file.read()
    except OSError:  # Too short, or deleted a moment ago.
        return False
    return tail.startswith(FOOTER_START) and tail.endswith(MCAP0_MAGIC)


def sealed_trips(log_dir: Path) -> list[Path]:
    """Oldest first. A sealed file never changes again, though it may be deleted at any time."""
    return [path for _, path in numbered_trips(log_dir) if is_sealed(path)]


def receipt_path(trip: Path) -> Path:
    """The uploader writes this once the fleet has the trip. The trip may then be deleted."""
    return trip.with_suffix(RECEIPT_SUFFIX)


def has_receipt(trip: Path) -> bool:
    return receipt_path(trip).exists()


def load_ledger(log_dir: Path) -> Ledger:
    try:
        ledger = msgspec.json.decode((log_dir / LEDGER_NAME).read_bytes(), type=Ledger)
    except (OSError, ValueError):
        ledger = Ledger()
    on_disk = (number for number, _ in numbered_trips(log_dir))
    ledger.last_trip_number = max([ledger.last_trip_number, *on_disk])
    return ledger


@contextmanager
def locked_store(log_dir: Path) -> Iterator[None]:
    trips_dir(log_dir).mkdir(parents=True, exist_ok=True)
    fd = os.open(trips_dir(log_dir), os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)


@contextmanager
def changing_ledger(log_dir: Path) -> Iterator[Ledger]:
    with locked_store(log_dir):
        ledger = load_ledger(log_dir)
        yield ledger
        replace_file(log_dir / LEDGER_NAME, msgspec.json.encode(ledger))


def remove_trip(trip: Path, why: Literal["dropped", "private"]) -> None:
    """A full disk has no room for the ledger, so the name bears the news until it has."""
    trip.rename(trip.with_suffix(f".{why}"))


def record_removals(log_dir: Path) -> None:
    folder = trips_dir(log_dir)
    markers = [*folder.glob("*.dropped"), *folder.glob("*.private")]
    if not markers:
        return
    sync_path(folder)
    for marker in markers:
        os.truncate(marker, 0)
    with changing_ledger(log_dir) as ledger:
        for marker in markers:
            numbers = ledger.private if marker.suffix == ".private" else ledger.dropped_unsent
            if parts := parse_trip_name(marker.with_suffix(".mcap").name):
                numbers[:] = sorted({*numbers, parts[1]})
    for marker in markers:
        marker.unlink()


def note_ending(
    trip: Path, how: str, summary: Summary | None, not_written: int, digest: TripDigest
) -> None:
    parts = parse_trip_name(trip.name)
    with changing_ledger(trip.parent.parent) as ledger:
        ledger.records_not_written += not_written
        digest.number = parts[1] if parts else 0
        recent = sorted([*ledger.recent_trips, digest], key=lambda trip: trip.number)
        ledger.recent_trips = recent[-RECENT_TRIPS_KEPT:]
        if parts and parts[1] >= ledger.last_ended_number:
            ledger.last_ended_number, ledger.last_trip_ended = parts[1], how
            ledger.last_trip_valid_share = summary.valid_share if summary else None


def read_health(log_dir: Path) -> dict[str, Any]:
    """The ledger and the free space, for the uploader's heartbeat."""
    try:
        free_mb = shutil.disk_usage(log_dir).free // 1_000_000
    except OSError:
        free_mb = None
    health = msgspec.structs.asdict(load_ledger(log_dir))
    recent = health.pop("recent_trips")
    return health | {"free_mb": free_mb, "last_trip_phase": recent[-1].phase if recent else None}
