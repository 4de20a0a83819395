"""Fetches wheels with pip, so that the desk's mirror, proxy, certificates and cache all apply."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.progress import Progress

from edge_app.errors import SafeGapError
from fleet_app.bundle.lock import Wheel, requirements_text
from fleet_app.bundle.targets import Target

STARTING_A_PACKAGE = ("Collecting ", "Processing ")


def download_wheels(wheels: Sequence[Wheel], target: Target, folder: Path) -> None:
    """pip checks each hash and Requires-Python, as it will on the unit."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_interactive)
    task = bar.add_task("Asking the index", total=len(wheels))
    with TemporaryDirectory() as scratch, bar:
        wanted = Path(scratch, "wanted.txt")
        wanted.write_text(requirements_text({target.python: wheels}))
        command = [
            *(sys.executable, "-u", "-m", "pip", "download", "--disable-pip-version-check"),
            *("--no-input", "--progress-bar=off", "--retries=2", "--no-deps", "--require-hashes"),
            *("--only-binary=:all:", "--implementation=cp", f"--python-version={target.python}"),
            *(f"--platform={platform}" for platform in target.platforms()),
            *(f"--requirement={wanted}", f"--dest={folder}"),
        ]
        output, started = [], 0
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        ) as pip:
            for line in pip.stdout or ():
                output.append(line.strip())
                if line.startswith(STARTING_A_PACKAGE) and started < len(wheels):
                    bar.update(task, completed=started, description=f"{wheels[started].name:20}")
                    started += 1
    if pip.returncode:
        raise SafeGapError(f"cannot fetch the wheels for {target}: {_cause_and_fix(output)}")


def _cause_and_fix(output: list[str]) -> str:
    if any("DO NOT MATCH THE HASHES" in line for line in output):
        return "a download does not match its hash in uv.lock; check pip's mirror and cache"
    errors = [line.removeprefix("ERROR: ") for line in output if line.startswith("ERROR: ")]
    cause = (errors or output or ["pip stopped"])[-1][:200]
    if "requires a different Python" in cause:
        return f"{cause}; lock another version of it"
    return f"{cause}; check the internet connection and pip's index, then run this again"
