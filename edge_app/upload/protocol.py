"""What a unit and the receiver say to each other, and how each knows who said it."""

import hashlib
import hmac
import re
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta

# Small enough that a weak mobile link finishes one between dropouts.
PIECE_BYTES = 256 * 1024
MAX_MESSAGE_BYTES = 1024 * 1024
TOKEN = re.compile(r"sg1_[A-Za-z0-9_-]{43}")
SHA256_PATTERN = r"\A[0-9a-f]{64}\Z"

Sha256: TypeAlias = Annotated[str, Meta(pattern=SHA256_PATTERN)]
Kind: TypeAlias = Literal["receipt", "heard", "claim", "schedule", "revoked", "void"]


class Manifest(msgspec.Struct, frozen=True):
    sha256: Sha256
    size_bytes: Annotated[int, Meta(gt=0)]
    pieces: list[Sha256]


class Wanted(msgspec.Struct, frozen=True):
    missing: list[Sha256]


class Signed(msgspec.Struct, frozen=True):
    """A statement about some bytes. Its kind is signed too, so none can pass for another."""

    kind: Kind
    name: str
    sha256: Sha256
    size_bytes: int
    signature: Sha256


class SignedSchedule(msgspec.Struct, frozen=True):
    """A stick cannot tell which of its tokens a unit holds, so each has signed."""

    text: str
    statements: list[Signed]


class ScheduleNews(msgspec.Struct, frozen=True):
    """Part of the answer to a heartbeat, and a file on a stick."""

    schedule: SignedSchedule | None = None


def signing_key(token: str) -> bytes:
    """The receiver keeps this. It signs receipts, but cannot be turned back into the token."""
    return hmac.digest(token.encode(), b"safegap signing key 1", "sha256")


def sign(key: bytes, kind: Kind, name: str, sha256: str, size_bytes: int) -> Signed:
    statement = f"{kind}\n{name}\n{sha256}\n{size_bytes}".encode()
    return Signed(kind, name, sha256, size_bytes, hmac.digest(key, statement, "sha256").hex())


def sign_bytes(key: bytes, kind: Kind, name: str, data: bytes) -> Signed:
    return sign(key, kind, name, sha256_of(data), len(data))


def says(answer: bytes, expected: Signed) -> bool:
    """No request carries the expected signature, so an echo of one never passes."""
    try:
        found = msgspec.json.decode(answer, type=Signed)
    except (ValueError, RecursionError):
        return False
    return hmac.compare_digest(msgspec.json.encode(found), msgspec.json.encode(expected))


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def manifest_of(path: Path) -> Manifest:
    whole, pieces, size_bytes = hashlib.sha256(), [], 0
    with path.open("rb") as file:
        while piece := file.read(PIECE_BYTES):
            whole.update(piece)
            pieces.append(sha256_of(piece))
            size_bytes += len(piece)
    return Manifest(whole.hexdigest(), size_bytes, pieces)
