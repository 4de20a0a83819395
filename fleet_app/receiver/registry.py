"""The SQLite file: who has each unit, its tokens, its trips, and what it has said of itself."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from edge_app.errors import SafeGapError
from edge_app.upload.protocol import sha256_of, signing_key
from fleet_app.receiver.gone import ALLOW_BACK, is_erased

FORMAT_VERSION = 2
REGISTRY_NAME = "registry.sqlite"
SIMULATED = "simulated"  # The setting that holds when a simulated fleet was made.
UTC_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
# A placement is one unit's stay in one car, from its first token to its de-install. Trip numbers
# start again with each, so everything that a unit says is filed under its token's placement.
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS placements (
    id INTEGER PRIMARY KEY AUTOINCREMENT, unit TEXT NOT NULL, participant TEXT,
    added_utc TEXT NOT NULL, ended_utc TEXT, ended_how TEXT, farewell_sha256 TEXT,
    roster_terms TEXT);
CREATE TABLE IF NOT EXISTS terms (
    placement INTEGER NOT NULL, revision INTEGER NOT NULL, set_utc TEXT NOT NULL,
    set_by TEXT NOT NULL, vehicle TEXT NOT NULL, consent_version TEXT NOT NULL,
    timezone TEXT NOT NULL, baseline TEXT, warnings TEXT, feedback TEXT, gamification TEXT,
    "end" TEXT, PRIMARY KEY (placement, revision));
CREATE TABLE IF NOT EXISTS tokens (
    id INTEGER PRIMARY KEY, unit TEXT NOT NULL, placement INTEGER NOT NULL,
    sha256 TEXT NOT NULL UNIQUE, signing_key BLOB NOT NULL, added_utc TEXT NOT NULL,
    revoked_utc TEXT);
CREATE TABLE IF NOT EXISTS trips (
    name TEXT PRIMARY KEY, unit TEXT NOT NULL, placement INTEGER NOT NULL,
    number INTEGER NOT NULL, sha256 TEXT NOT NULL, size_bytes INTEGER NOT NULL,
    location TEXT NOT NULL, received_utc TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS trips_by_placement ON trips (placement, number);
CREATE TABLE IF NOT EXISTS heartbeats (
    placement INTEGER PRIMARY KEY, unit TEXT NOT NULL, received_utc TEXT NOT NULL,
    via TEXT NOT NULL, health TEXT NOT NULL, highest_number INTEGER NOT NULL,
    schedule_revision INTEGER);
CREATE TABLE IF NOT EXISTS withheld (
    placement INTEGER NOT NULL, number INTEGER NOT NULL, why TEXT NOT NULL,
    PRIMARY KEY (placement, number));
CREATE TABLE IF NOT EXISTS records (
    id INTEGER PRIMARY KEY, placement INTEGER NOT NULL, kind TEXT NOT NULL, sha256 TEXT NOT NULL,
    received_utc TEXT NOT NULL, record TEXT NOT NULL, UNIQUE (placement, kind, sha256));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# For erasure and retention. `copies` has each place where a trip's bytes were ever put, noted
# beforehand, so that those which a crash or rot left outside `trips` still have an owner.
DELETION_SCHEMA = """
CREATE TABLE IF NOT EXISTS copies (
    location TEXT PRIMARY KEY, name TEXT NOT NULL, placement INTEGER NOT NULL,
    noted_utc TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS gone_trips (
    fingerprint TEXT PRIMARY KEY, why TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS gone_people (fingerprint TEXT PRIMARY KEY) WITHOUT ROWID;
"""


def now_utc() -> str:
    return datetime.now(UTC).strftime(UTC_FORMAT)


class Holder(NamedTuple):
    """What the registry knows of one token."""

    unit: str
    placement: int
    key: bytes
    revoked: bool


def new_token() -> str:
    """256 random bits cannot be guessed from their hash, so no slow hash is needed."""
    return f"sg1_{secrets.token_urlsafe(32)}"


def keep_token(db: sqlite3.Connection, unit: str, placement: int, token: str) -> None:
    db.execute(
        "INSERT INTO tokens VALUES (NULL, ?, ?, ?, ?, ?, NULL)",
        (unit, placement, sha256_of(token.encode()), signing_key(token), now_utc()),
    )


def add_placement(db: sqlite3.Connection, unit: str, participant: str | None) -> int:
    if participant and is_erased(db, participant):
        raise SafeGapError(
            f"{unit}'s participant was erased from this store; "
            f"delete that row from the roster, or {ALLOW_BACK}"
        )
    sql = "INSERT INTO placements (unit, participant, added_utc) VALUES (?, ?, ?) RETURNING id"
    return int(db.execute(sql, (unit, participant, now_utc())).fetchone()[0])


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
                    f"{root} has store format {version}, not {FORMAT_VERSION}; "
                    "use the version of SafeGap that made it"
                )
            self._db.execute("PRAGMA synchronous = FULL")  # A receipt follows each commit.
            if version == 0:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(SCHEMA)
            self._db.executescript(DELETION_SCHEMA)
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

    def setting(self, name: str) -> str | None:
        rows = self.query("SELECT value FROM settings WHERE name = ?", name)
        return rows[0]["value"] if rows else None

    def is_simulated(self) -> bool:
        return self.setting(SIMULATED) is not None

    def add_token(self, unit: str) -> str:
        """For the unit's present placement, which is begun here if the roster began none."""
        token = new_token()
        with self.transaction() as db:
            db.execute("BEGIN IMMEDIATE")
            sql = "SELECT max(id) FROM placements WHERE unit = ? AND ended_utc IS NULL"
            placement = db.execute(sql, (unit,)).fetchone()[0] or add_placement(db, unit, None)
            keep_token(db, unit, placement, token)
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

    def holder(self, token: str) -> Holder | None:
        found = self._holders("sha256 = ?", sha256_of(token.encode()))
        return found[0] if found else None

    def holders(self, unit: str) -> list[Holder]:
        return self._holders("unit = ?", unit)

    def _holders(self, condition: str, value: str) -> list[Holder]:
        return [
            Holder(row["unit"], row["placement"], row["signing_key"], bool(row["revoked_utc"]))
            for row in self.query(f"SELECT * FROM tokens WHERE {condition}", value)
        ]

    def _trouble(self, error: sqlite3.Error) -> SafeGapError:
        return SafeGapError(
            f"{self._path}: {error}; check its disk and permissions, or restore it from a backup"
        )
