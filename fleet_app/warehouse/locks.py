"""File locks, which hold between threads as between processes, and die with their holder."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_app.unit.locks import lock_within


@contextmanager
def locked(path: Path, shared: bool = False) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def falls_free(path: Path, within_s: float) -> bool:
    """Whether there came a moment at which nobody held the lock."""
    with path.open("a") as file:
        return lock_within(file.fileno(), within_s)
