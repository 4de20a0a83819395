"""Starts the daemon's child processes."""

import os
import subprocess
import sys
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    import psutil


def start_child(
    module: str, argument: object, stdin: int, stdout: int | None
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, msgspec.json.encode(argument)],
        stdin=stdin,
        stdout=stdout,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is for the daemon, which ends its children in order.
    )


def find_child(daemon_pid: int, name: str) -> "psutil.Process":
    """For the bench and for tests."""
    import psutil

    children = psutil.Process(daemon_pid).children(recursive=True)
    return next(child for child in children if name in " ".join(child.cmdline()).split("{")[0])
