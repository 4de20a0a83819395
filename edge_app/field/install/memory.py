"""What an install remembers: the system before SafeGap, and the state before this update."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from edge_app.errors import SafeGapError
from edge_app.field.install.files import Entries, File, read_entry
from edge_app.field.install.layout import HOME, ORIGINALS, PENDING, is_live, under
from edge_app.field.install.ownership import Owner
from edge_app.field.install.tools import attempt, run
from edge_app.unit.locks import try_lock


class Originals(msgspec.Struct):
    entries: Entries = {}
    made_folders: list[str] = []
    made_user: bool = False
    made_groups: list[str] = []
    format_version: Literal[1] = 1


class Pending(msgspec.Struct):
    entries: Entries
    leaving: Owner | None
    set_aside: str | None  # Where that owner's data goes.
    format_version: Literal[1] = 1


Kept = TypeVar("Kept", Originals, Pending)


def as_file(kept: Originals | Pending) -> File:
    return File(msgspec.msgpack.encode(kept), 0o600)  # It may hold a token.


def recall(root: Path, kind: type[Kept]) -> Kept | None:
    path = ORIGINALS if kind is Originals else PENDING
    if not isinstance(entry := read_entry(root, path), File):
        return None
    try:
        return msgspec.msgpack.decode(entry.data, type=kind)
    except msgspec.DecodeError:
        raise SafeGapError(
            f"{under(root, path)} is damaged or from a later SafeGap; use that, or remove the file"
        ) from None


@contextmanager
def sole_installer(root: Path) -> Iterator[None]:
    """Holds the lock, with a read-only root writable meanwhile."""
    if os.geteuid() != 0:
        raise SafeGapError("this needs root; run it with sudo")
    with ExitStack() as stack:
        for folder in (root, root / "boot/firmware"):
            if folder.exists() and not os.access(folder, os.W_OK):
                if not is_live(root):
                    raise SafeGapError(f"{folder} is read-only; mount it for writing")
                run("mount", "-o", "remount,rw", folder)
                stack.callback(attempt, "mount", "-o", "remount,ro", folder)
        stack.callback(os.umask, os.umask(0o022))
        under(root, HOME).mkdir(parents=True, exist_ok=True)
        fd = os.open(under(root, HOME), os.O_RDONLY)
        stack.callback(os.close, fd)
        if not try_lock(fd):
            raise SafeGapError("another install is running; wait for it")
        yield
