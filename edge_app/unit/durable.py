"""File writes that a power cut leaves either done or undone."""

import os
from pathlib import Path


def sync_path(path: Path) -> None:
    """A file or a folder. Unless its folder is synced, a cut can lose a new name and its file."""
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def replace_file(path: Path, data: bytes) -> None:
    draft = path.with_name(f"{path.name}.new")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    sync_path(path.parent)
