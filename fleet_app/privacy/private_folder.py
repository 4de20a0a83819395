"""A new folder that only its owner can read, and that appears whole or not at all."""

import fcntl
import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

from edge_app.errors import SafeGapError
from edge_app.unit.durable import sync_path


@contextmanager
def private_folder(out: Path) -> Iterator[Path]:
    """Gives a draft to fill, which takes the name `out` at the end."""
    out = out.resolve()
    if out.exists() and (out.is_mount() or out == Path.cwd() or any(out.iterdir())):
        raise SafeGapError(f"{out} is in use; name a new folder with --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{out.name[:50]}.safegap-draft-"
    for old in out.parent.glob(f"{glob.escape(prefix)}*"):
        with suppress(OSError), _claimed(old):  # Free only if its export was killed.
            shutil.rmtree(old)
    draft = Path(mkdtemp(prefix=prefix, dir=out.parent))
    try:
        with _claimed(draft):
            yield draft
            for path in (*draft.rglob("*"), draft):
                sync_path(path)
            draft.rename(out)  # It fails if anything has been put there meanwhile.
            sync_path(out.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def new_file(path: Path) -> BinaryIO:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    return path.open("wb")


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(fd)
