"""File writes that a power cut leaves either done or undone."""

import os
from pathlib import Path


def sync_folder(folder: Path) -> None:
    """Without this a cut can lose a new name, and the file with it."""
    fd = os.open(folder, os.O_RDONLY)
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
    sync_folder(path.parent)
