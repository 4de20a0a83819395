"""The time and memory of one whole command, for the full-size runs."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile

import psutil


@dataclass(frozen=True)
class Measured:
    stdout: str
    stderr: str
    wall_s: float
    cpu_s: float
    peak_bytes: int

    def __str__(self):
        return f"{self.wall_s:.0f} s wall, {self.cpu_s:.1f} s CPU, {self.peak_bytes / 1e6:.0f} MB"


def measure(*words):
    """Runs `safegap`. Memory is the sum of its processes' PSS, which counts shared pages once."""
    command = [sys.executable, "-m", "edge_app", *words]
    before, peak_bytes = os.times(), 0
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        try:
            while process.poll() is None:
                with suppress(psutil.Error):
                    family = process, *process.children(recursive=True)
                    peak_bytes = max(peak_bytes, sum(p.memory_full_info().pss for p in family))
                time.sleep(0.25)
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()  # If the test has timed out.
        *_, user_s, system_s, wall_s = (b - a for a, b in zip(before, os.times(), strict=True))
        stdout.seek(0)
        stderr.seek(0)
        run = Measured(stdout.read(), stderr.read(), wall_s, user_s + system_s, peak_bytes)
    assert process.returncode == 0, run.stderr
    return run
