"""Each driver's private link. Whoever holds it sees that driver's page, so it is a secret."""

import secrets
import sqlite3

from edge_app.upload.protocol import sha256_of
from fleet_app.receiver.registry import Registry, now_utc

SECRET_BYTES = 24
# The secret is kept so that the link can be shown again. It is looked up by its hash, so that
# the time of a refusal tells nothing about it. Erasure finds the row by `participant`.
TABLE = """
CREATE TABLE IF NOT EXISTS driver_links (
    participant TEXT PRIMARY KEY, secret TEXT NOT NULL, sha256 TEXT NOT NULL UNIQUE,
    made_utc TEXT NOT NULL)
"""


def link_path(registry: Registry, participant: str, renew: bool = False) -> str:
    """Made when first asked for, then the same until it is renewed, which ends the old one."""
    with registry.transaction() as db:
        db.execute(TABLE)
        if renew or not _secret(db, participant):
            secret = secrets.token_urlsafe(SECRET_BYTES)
            db.execute(
                f"INSERT OR {'REPLACE' if renew else 'IGNORE'} INTO driver_links VALUES (?,?,?,?)",
                (participant, secret, sha256_of(secret.encode()), now_utc()),
            )
        return f"/d/{_secret(db, participant)}"


def link_owner(registry: Registry, secret: str) -> str | None:
    with registry.transaction() as db:
        db.execute(TABLE)
        sql = "SELECT participant FROM driver_links WHERE sha256 = ?"
        row = db.execute(sql, (sha256_of(secret.encode()),)).fetchone()
    return row[0] if row else None


def _secret(db: sqlite3.Connection, participant: str) -> str | None:
    sql = "SELECT secret FROM driver_links WHERE participant = ?"
    row = db.execute(sql, (participant,)).fetchone()
    return row[0] if row else None
