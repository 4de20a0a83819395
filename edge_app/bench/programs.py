"""Starts the bench's other processes."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def running(
    module: str, *arguments: object, stdout: int = subprocess.DEVNULL
) -> Iterator[subprocess.Popen[bytes]]:
    """In its own process group: Ctrl-C is for us, and we then end it."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        stdout=stdout,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # As the unit sets for itself.
        process_group=0,
    ) as process:
        try:
            yield process
        finally:
            process.kill()
