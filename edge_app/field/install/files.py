"""The state of a file or link: read, compared, shown, and put in place in one step."""

import os
import stat
from difflib import unified_diff
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct

from edge_app.field.install.layout import under
from edge_app.unit.durable import sync_path

MAX_DIFF_BYTES = 64 * 1024


class File(Struct, frozen=True, tag=True):
    data: bytes
    mode: int = 0o644
    uid: int = 0
    gid: int = 0


class Link(Struct, frozen=True, tag=True):
    target: str


Entry: TypeAlias = File | Link | None  # None is no file.
Entries: TypeAlias = dict[str, Entry]


def read_entry(root: Path, path: str) -> Entry:
    place = under(root, path)
    if place.is_symlink():
        return Link(str(place.readlink()))
    if not place.exists():
        return None
    found = place.stat()
    return File(place.read_bytes(), stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid)


def write_entry(root: Path, path: str, entry: Entry) -> None:
    place = under(root, path)
    draft = place.with_name(f".{place.name}.safegap-new")
    draft.unlink(missing_ok=True)
    if entry is None:
        if not os.path.lexists(place):
            return
        place.unlink()
    else:
        place.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(entry, Link):
            draft.symlink_to(entry.target)
        else:
            _write_draft(draft, entry)
        draft.replace(place)
    sync_path(place.parent)


def _write_draft(draft: Path, entry: File) -> None:
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(entry.data)
        file.flush()
        # On the FAT boot partition these already match, and any other value is refused.
        os.fchown(file.fileno(), entry.uid, entry.gid)
        os.fchmod(file.fileno(), entry.mode)
        os.fsync(file.fileno())


def describe(path: str, old: Entry, new: Entry) -> str:
    verb = "remove" if new is None else "create" if old is None else "change"
    if isinstance(new, Link):
        return f"{verb} {path} -> {new.target}"
    return f"{verb} {path}"


def diff(path: str, old: Entry, new: Entry) -> str:
    """Empty for what not everyone may read: the token, and the config with its private zones."""
    sides = [side if isinstance(side, File) else File(b"") for side in (old, new)]
    if any(not s.mode & stat.S_IROTH or len(s.data) > MAX_DIFF_BYTES for s in sides):
        return ""
    before, after = (side.data.decode(errors="replace").splitlines() for side in sides)
    return "".join(f"{line}\n" for line in unified_diff(before, after, path, path, lineterm=""))
