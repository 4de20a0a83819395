"""The one way in for a trip, from the network or a stick: checked, stored, then registered."""

import fcntl
import hashlib
import logging
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_app.drives.trip_log import read_trip_log
from edge_app.errors import SafeGapError
from edge_app.unit.trip_store import parse_trip_name
from fleet_app.receiver import gone
from fleet_app.receiver.files import Files, LocalFiles, S3Files
from fleet_app.receiver.registry import Holder, Registry, now_utc

REVOKED = "the token is revoked; add one for this unit"

log = logging.getLogger(__name__)


class Rejected(SafeGapError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Store:
    def __init__(self, root: Path, registry: Registry, files_url: str | None = None) -> None:
        """`files_url` is remembered, so that every later command finds the same files."""
        self.registry = registry
        self.incoming = root / "incoming"
        self._locks = root / "locks"
        self.incoming.mkdir(exist_ok=True)
        self._locks.mkdir(exist_ok=True)
        url = files_url or registry.setting("files") or "local"
        self.files: Files = LocalFiles(root) if url == "local" else S3Files(url)
        if files_url:
            registry.query("INSERT OR REPLACE INTO settings VALUES ('files', ?)", files_url)

    @contextmanager
    def locked(self, unit: str) -> Iterator[None]:
        """A file lock, as `fleet import` may run beside the server."""
        with (self._locks / unit).open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def scratch(self, unit: str = "") -> Iterator[Path]:
        """Erasure clears a unit's own under its lock, and the others at any moment."""
        (self.incoming / unit).mkdir(exist_ok=True)
        path = self.incoming / unit / f"{secrets.token_hex(16)}.partial"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def holds(self, sender: Holder, name: str, sha256: str, size_bytes: int) -> bool:
        """True once these very bytes are durable and registered. Call it under the lock.

        Also true of a trip that was deleted on purpose, so that its unit stops offering it.
        """
        key = trip_key(sender.unit, name)
        if self._was_deleted(sender, sha256):
            return True
        rows = self.registry.query("SELECT sha256 FROM trips WHERE name = ?", name)
        if rows and rows[0]["sha256"] != sha256:
            raise Rejected(409, f"{name} is already stored with other bytes; compare the two")
        stored = self.files.sha256(key)
        if stored and stored != sha256:
            # No receipt names these bytes: they rotted, or an S3 server kept a cut upload. They
            # are moved, not deleted, as the registry may have come from an older backup.
            aside = f"set-aside/{sender.unit}/{name}.{stored[:16]}"
            self._note_copy(sender, name, aside)
            self.files.move(key, aside)
            log.warning("moved other bytes than the unit's to %s", aside)
            return False
        if stored and rows:
            self.files.settle(key)
        elif stored:  # The receiver died between storing and registering.
            self._register(sender, name, sha256, size_bytes)
        return stored is not None

    def add(
        self, sender: Holder, name: str, sha256: str, size_bytes: int, blocks: Iterable[bytes]
    ) -> None:
        """Call it under the lock, after `holds` has said no."""
        with self.scratch(sender.unit) as path:
            whole = hashlib.sha256()
            with path.open("xb") as file:
                for block in blocks:
                    whole.update(block)
                    file.write(block)
            if (whole.hexdigest(), path.stat().st_size) != (sha256, size_bytes):
                raise Rejected(400, f"{name} does not match its hash; send it again")
            self._refuse_if_driver_erased(name, path)
            self._note_copy(sender, name, key := trip_key(sender.unit, name))
            self.files.add(key, path, sha256)
        self._register(sender, name, sha256, size_bytes)

    def _was_deleted(self, sender: Holder, sha256: str) -> bool:
        with self.registry.transaction() as db:
            refuse_if_erased(db, sender)
            if why := gone.why_gone(db, sha256):
                log.info("%s offered a trip that was %s; it is not stored again", sender.unit, why)
            return bool(why)

    def _refuse_if_driver_erased(self, name: str, path: Path) -> None:
        """Their card may still hold unsent trips when the unit is given a new token."""
        if not self.registry.query("SELECT 1 FROM gone_people LIMIT 1"):
            return
        try:
            config = read_trip_log(path).config
        except SafeGapError:
            return  # It names nobody.
        with self.registry.transaction() as db:
            if config and config.trial and gone.is_erased(db, config.trial.participant):
                raise Rejected(409, f"{name} is an erased participant's; delete it from the unit")

    def _note_copy(self, sender: Holder, name: str, key: str) -> None:
        values = self.files.location(key), name, sender.placement, now_utc()
        self.registry.query("INSERT OR IGNORE INTO copies VALUES (?, ?, ?, ?)", *values)

    def _register(self, sender: Holder, name: str, sha256: str, size_bytes: int) -> None:
        key = trip_key(sender.unit, name)
        self.files.settle(key)
        self.registry.query(
            "INSERT INTO trips VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET location = excluded.location",
            *(
                name,
                sender.unit,
                sender.placement,
                trip_number(sender.unit, name),
                sha256,
                size_bytes,
            ),
            *(self.files.location(key), now_utc()),
        )
        log.info("received %s, %d bytes", name, size_bytes)


def refuse_if_erased(db: sqlite3.Connection, sender: Holder) -> None:
    """For a request that was admitted just before its participant was erased."""
    if gone.is_placement_erased(db, sender.placement):
        raise Rejected(401, REVOKED)


def trip_number(unit: str, name: str) -> int:
    """A trip's name has no slash and no other dot, so one that passes cannot leave the store."""
    parts = parse_trip_name(name)
    if not parts:
        raise Rejected(400, "that is not a trip's name; keep the name that the unit gave it")
    if parts[0] != unit:
        raise Rejected(403, "that is another unit's trip; send it with that unit's token")
    return parts[1]


def trip_key(unit: str, name: str) -> str:
    trip_number(unit, name)
    return f"trips/{unit}/{name}"
