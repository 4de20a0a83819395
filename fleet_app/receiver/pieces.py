"""Pieces of trips on their way in, kept apart for each unit and named by their hashes."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from edge_app.upload.protocol import PIECE_BYTES, SHA256_PATTERN, Manifest, sha256_of
from fleet_app.receiver.registry import Holder
from fleet_app.receiver.store import REVOKED, Rejected, Store

KEEP_PIECES = timedelta(days=14)  # A car may stand for a holiday in the middle of an upload.


class Pieces:
    def __init__(self, store: Store, max_trip_bytes: int) -> None:
        self._store = store
        self._max_trip_bytes = max_trip_bytes
        self._max_pieces_a_unit = 2 * math.ceil(max_trip_bytes / PIECE_BYTES)

    def keep(self, unit: str, sha256: str, source: Path) -> None:
        """Not synced: a piece that a power cut spoils fails its hash, and is asked for again."""
        if not re.match(SHA256_PATTERN, sha256) or sha256_of(source.read_bytes()) != sha256:
            raise Rejected(422, "the piece does not match its hash; send it again")
        folder = self._store.incoming / unit
        with self._store.locked(unit):
            tokens = self._store.registry.holders(unit)
            if tokens and all(token.revoked for token in tokens):  # Since the piece set out.
                raise Rejected(401, REVOKED)
            folder.mkdir(exist_ok=True)
            source.replace(folder / sha256)
            # The oldest make way, so that leftovers can neither fill the disk nor block a unit.
            held = list(folder.iterdir())
            if len(held) > self._max_pieces_a_unit:
                min((p for p in held if p.name != sha256), key=_changed_ns).unlink(missing_ok=True)

    def offer(self, sender: Holder, name: str, manifest: Manifest) -> list[str]:
        """The pieces still wanted. If there are none, the trip is in the store."""
        if manifest.size_bytes > self._max_trip_bytes:
            raise Rejected(413, f"{name} is over the size limit; raise --max-trip-mb")
        if len(manifest.pieces) != math.ceil(manifest.size_bytes / PIECE_BYTES):
            raise Rejected(400, f"the pieces do not add up; cut them at {PIECE_BYTES} bytes")
        facts = sender, name, manifest.sha256, manifest.size_bytes
        paths = [self._store.incoming / sender.unit / piece for piece in manifest.pieces]
        with self._store.locked(sender.unit):
            if not self._store.holds(*facts):
                if missing := [path.name for path in paths if not path.exists()]:
                    return missing
                self._store.add(*facts, _checked(paths))
            for path in paths:
                path.unlink(missing_ok=True)
        return []

    def sweep(self) -> None:
        oldest_ns = (datetime.now(UTC) - KEEP_PIECES).timestamp() * 1e9
        for path in self._store.incoming.rglob("*"):
            if path.is_file() and _changed_ns(path) < oldest_ns:
                path.unlink(missing_ok=True)


def _changed_ns(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime_ns
    return 0


def _checked(paths: list[Path]) -> Iterator[bytes]:
    for path in paths:
        piece = path.read_bytes()
        if sha256_of(piece) != path.name:
            for suspect in set(paths):  # One power cut may have spoilt many.
                if sha256_of(suspect.read_bytes()) != suspect.name:
                    suspect.unlink()
            raise Rejected(503, "a stored piece was damaged; offer the trip again")
        yield piece
