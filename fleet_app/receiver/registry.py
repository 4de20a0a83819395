"""The SQLite file: tokens, trips that arrived, and what each unit last said of itself."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

from edge_app.errors import SafeGapError
from edge_app.upload.protocol import sha256_of, signing_key

FORMAT_VERSION = 1
REGISTRY_NAME = "registry.sqlite"
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS tokens (
    id INTEGER PRIMARY KEY, unit TEXT NOT NULL, sha256 TEXT NOT NULL UNIQUE,
    signing_key BLOB NOT NULL, added_utc TEXT NOT NULL, revoked_utc TEXT);
CREATE TABLE IF NOT EXISTS trips (
    name TEXT PRIMARY KEY, unit TEXT NOT NULL, number INTEGER NOT NULL, sha256 TEXT NOT NULL,
    size_bytes INTEGER NOT NULL, location TEXT NOT NULL, received_utc TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS trips_by_unit ON trips (unit, number);
CREATE TABLE IF NOT EXISTS heartbeats (
    unit TEXT PRIMARY KEY, received_utc TEXT NOT NULL, via TEXT NOT NULL, health TEXT NOT NULL,
    highest_number INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS dropped (
    unit TEXT NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (unit, number));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def now_utc() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Registry:
    def __init__(self, root: Path, create: bool = False) -> None:
        self._path = path = root / REGISTRY_NAME
        if not path.exists():
            if not create:
                raise SafeGapError(f"{root} holds no fleet store; name the right one with --store")
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        self._lock = Lock()
        try:
            self._db = sqlite3.connect(path, timeout=20, check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version not in (0, FORMAT_VERSION):
                raise SafeGapError(
                    f"{root} has store format {version}, not {FORMAT_VERSION}; update SafeGap"
                )
            self._db.execute("PRAGMA synchronous = FULL")  # A receipt follows each commit.
            if version == 0:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(SCHEMA)
        except sqlite3.Error as error:
            raise self._trouble(error) from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.Error as error:
            raise self._trouble(error) from None

    def query(self, sql: str, *values: object) -> list[dict[str, Any]]:
        with self.transaction() as db:
            return [dict(row) for row in db.execute(sql, values)]

    def add_token(self, unit: str) -> str:
        """256 random bits cannot be guessed from their hash, so no slow hash is needed."""
        token = f"sg1_{secrets.token_urlsafe(32)}"
        self.query(
            "INSERT INTO tokens (unit, sha256, signing_key, added_utc) VALUES (?, ?, ?, ?)",
            *(unit, sha256_of(token.encode()), signing_key(token), now_utc()),
        )
        return token

    def tokens(self) -> list[dict[str, Any]]:
        return self.query("SELECT id, unit, added_utc, revoked_utc FROM tokens ORDER BY unit, id")

    def revoke(self, unit: str, token_id: int | None = None) -> int:
        with self.transaction() as db:
            return db.execute(
                "UPDATE tokens SET revoked_utc = ? "
                "WHERE unit = ? AND revoked_utc IS NULL AND id = coalesce(?, id)",
                (now_utc(), unit, token_id),
            ).rowcount

    def owner(self, token: str) -> str | None:
        rows = self.query(
            "SELECT unit FROM tokens WHERE sha256 = ? AND revoked_utc IS NULL",
            sha256_of(token.encode()),
        )
        return rows[0]["unit"] if rows else None

    def signing_keys(self, unit: str) -> list[bytes]:
        sql = "SELECT signing_key FROM tokens WHERE unit = ? AND revoked_utc IS NULL"
        return [row["signing_key"] for row in self.query(sql, unit)]

    def _trouble(self, error: sqlite3.Error) -> SafeGapError:
        return SafeGapError(
            f"{self._path}: {error}; check its disk and permissions, or restore it from a backup"
        )
