"""Remembers, without their names, the trips and the participants that must not come back."""

import hashlib
import secrets
import sqlite3
from functools import lru_cache

from edge_app.upload.protocol import sha256_of
from fleet_app.tables.participant import participant_name

ERASED, EXPIRED = "erased", "expired"
NOBODY = 0  # The placement of an erased participant's tokens, which is no placement's id.
NO_TIME = "1970-01-01T00:00:00Z"
ALLOW_BACK = "if they have consented again, run `safegap fleet erase ID --allow-back`"


def trip_fingerprint(sha256: str) -> str:
    """Only someone who has the file can tell that this is its mark."""
    return sha256_of(f"gone {sha256}".encode())


def why_gone(db: sqlite3.Connection, sha256: str) -> str | None:
    sql = "SELECT why FROM gone_trips WHERE fingerprint = ?"
    row = db.execute(sql, (trip_fingerprint(sha256),)).fetchone()
    return row[0] if row else None


def mark_erased(db: sqlite3.Connection, participant: str) -> None:
    db.execute("INSERT OR IGNORE INTO settings VALUES ('salt', ?)", (secrets.token_hex(16),))
    db.execute("INSERT OR IGNORE INTO gone_people VALUES (?)", (_fingerprint(db, participant),))


def is_erased(db: sqlite3.Connection, participant: str) -> bool:
    sql = "SELECT 1 FROM gone_people WHERE fingerprint = ?"
    return bool(db.execute(sql, (_fingerprint(db, participant),)).fetchone())


def allow_back(db: sqlite3.Connection, participant: str) -> bool:
    sql = "DELETE FROM gone_people WHERE fingerprint = ?"
    return db.execute(sql, (_fingerprint(db, participant),)).rowcount > 0


def is_placement_erased(db: sqlite3.Connection, placement: int) -> bool:
    """No id is used twice, so one that was given out and has no row was erased."""
    sql = (
        "SELECT 1 FROM sqlite_sequence WHERE name = 'placements' AND seq >= :id AND NOT EXISTS "
        "(SELECT 1 FROM placements WHERE id = :id AND ended_how IS NOT :erased)"
    )
    return bool(db.execute(sql, {"id": placement, "erased": ERASED}).fetchone())


def _fingerprint(db: sqlite3.Connection, participant: str) -> str | None:
    row = db.execute("SELECT value FROM settings WHERE name = 'salt'").fetchone()
    return _slow_hash(participant, row[0]) if row else None


@lru_cache(maxsize=4096)
def _slow_hash(participant: str, salt: str) -> str:
    """Codes are short, so each guess at one should cost something."""
    name = participant_name(participant).encode(errors="surrogateescape")
    return hashlib.scrypt(name, salt=salt.encode(), n=2**13, r=8, p=1, dklen=32).hex()
