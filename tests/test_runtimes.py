"""32-bit Pi OS has only the older tflite-runtime, whose arithmetic differs in the last bits."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from edge_app.bench.replay_speed import write_busy_drive

ROOT = Path(__file__).parents[1]
LEAST_AGREEMENT = 0.995
PROBABILITY_TOLERANCE = 0.02  # On average.
HEADWAY_TOLERANCE_S = 0.02  # On average.


def column(folder, file_name, name):
    rows = [
        row for path in sorted(folder.glob(f"*/{file_name}")) for row in csv.DictReader(path.open())
    ]
    return [float(row[name]) for row in rows if row[name]]


def mean_difference(ours, theirs):
    return sum(abs(a - b) for a, b in zip(ours, theirs, strict=True)) / len(ours)


@pytest.mark.skipif(
    (sys.platform, sys.version_info[:2]) != ("linux", (3, 11)),
    reason="tflite-runtime 2.14 is built only for Linux and Python 3.11",
)
def test_the_shipped_model_says_the_same_under_tflite_runtime(tmp_path, safegap):
    old = tmp_path / "venv"
    packages = ["tflite-runtime==2.14.0", "numpy<2", "click", "mcap", "msgspec", "pynmea2", "rich"]
    for step in (
        ["venv", "--python", sys.executable, old],
        ["pip", "install", "--python", old, *packages],
    ):
        subprocess.run([ROOT / ".tools/bin/uv", "--quiet", *step], check=True)
    (tmp_path / "sitecustomize.py").write_text(
        "import platform; platform.machine = lambda: 'armv7l'"
    )
    drives = [write_busy_drive(tmp_path / "busy.csv")]
    drives += sorted(ROOT.parent.glob("shared/data/drives/i24/*.csv"))[:6]
    new_out, old_out = tmp_path / "litert", tmp_path / "tflite"

    assert safegap("replay", *drives, "--out", new_out).returncode == 0
    subprocess.run(
        [old / "bin/python", "-m", "edge_app", "replay", *drives, "--out", old_out],
        env=os.environ | {"PYTHONPATH": f"{tmp_path}:{ROOT}"},
        check=True,
    )

    new, older = (column(out, "segments.csv", "cnn_probability") for out in (new_out, old_out))
    agreement = sum((a >= 0.5) == (b >= 0.5) for a, b in zip(new, older, strict=True)) / len(new)
    headways_s = [column(out, "forecast.csv", "headway_in_2s") for out in (new_out, old_out)]
    print(len(new), agreement, mean_difference(new, older), mean_difference(*headways_s))
    assert len(new) > 1000
    assert agreement >= LEAST_AGREEMENT
    assert mean_difference(new, older) <= PROBABILITY_TOLERANCE
    assert mean_difference(*headways_s) <= HEADWAY_TOLERANCE_S
