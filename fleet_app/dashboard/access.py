"""The password, sessions and one-time links. The registry holds only their hashes."""

import hashlib
import hmac
import secrets
import unicodedata
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from edge_app.errors import SafeGapError
from edge_app.upload.protocol import sha256_of
from fleet_app.receiver.registry import Registry, now_utc

LEAST_CHARACTERS, MOST_CHARACTERS = 10, 256
SCRYPT_COST = (2**15, 8, 3)  # N, r and p: 32 MB for each guess.
LIFETIMES = {"session": timedelta(hours=12), "link": timedelta(minutes=15)}
SCHEMA = """
CREATE TABLE IF NOT EXISTS dashboard_keys (
    sha256 TEXT PRIMARY KEY, kind TEXT NOT NULL, expires_utc TEXT NOT NULL)
"""
KEY_IN_FORCE = "dashboard_keys WHERE sha256 = ? AND kind = ? AND expires_utc > ?"


class Access:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        registry.query(SCHEMA)

    def has_password(self) -> bool:
        return self._registry.setting("password") is not None

    def set_password(self, password: str) -> None:
        """Ends every session and one-time link."""
        if not LEAST_CHARACTERS <= len(password) <= MOST_CHARACTERS:
            raise SafeGapError(
                f"that password has {len(password)} characters; "
                f"give {LEAST_CHARACTERS} to {MOST_CHARACTERS}"
            )
        stored = _hashed(password, secrets.token_hex(16), *SCRYPT_COST)
        with self._registry.transaction() as db:
            db.execute("INSERT OR REPLACE INTO settings VALUES ('password', ?)", (stored,))
            db.execute("DELETE FROM dashboard_keys")

    def log_in(self, password: str) -> str | None:
        """A new session, if it is the password."""
        if (stored := self._registry.setting("password")) is None:
            return None
        _, n, r, p, salt, _ = stored.split("$")
        if not hmac.compare_digest(stored, _hashed(password, salt, int(n), int(r), int(p))):
            return None
        session = self.new_key("session")
        # The password may have been changed during the slow hash.
        return session if stored == self._registry.setting("password") else None

    def redeem(self, link_key: str) -> str | None:
        """A new session, the first time that a link is used."""
        sql = f"DELETE FROM {KEY_IN_FORCE} RETURNING kind"
        used = self._registry.query(sql, _digest(link_key), "link", now_utc())
        return self.new_key("session") if used else None

    def is_session(self, key: str) -> bool:
        sql = f"SELECT 1 FROM {KEY_IN_FORCE}"
        return bool(self._registry.query(sql, _digest(key), "session", now_utc()))

    def log_out(self, key: str) -> None:
        self._registry.query("DELETE FROM dashboard_keys WHERE sha256 = ?", _digest(key))

    def new_key(self, kind: Literal["session", "link"]) -> str:
        key = secrets.token_urlsafe(32)
        expires = f"{datetime.now(UTC) + LIFETIMES[kind]:%Y-%m-%dT%H:%M:%SZ}"
        with self._registry.transaction() as db:
            db.execute("DELETE FROM dashboard_keys WHERE expires_utc <= ?", (now_utc(),))
            db.execute("INSERT INTO dashboard_keys VALUES (?, ?, ?)", (_digest(key), kind, expires))
        return key


def login_link_path(root: Path) -> str:
    """Put the server's address before it. It logs in once, and needs no password to be set."""
    return f"/login?once={Access(Registry(root)).new_key('link')}"


def _digest(key: str) -> str:
    return sha256_of(key.encode(errors="replace"))


def _hashed(password: str, salt: str, n: int, r: int, p: int) -> str:
    # A terminal and a browser may spell one accented letter in two ways.
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    digest = hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, maxmem=2**27)
    return f"scrypt${n}${r}${p}${salt}${digest.hex()}"
