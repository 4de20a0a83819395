"""Starts the daemon's child processes."""

import os
import subprocess
import sys

import msgspec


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
