import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_help_lists_the_commands_without_importing_their_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "edge_app", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)

    assert all(f"\n  {name} " in result.stdout for name in ("demo", "run", "replay", "train"))
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "rich", "mcap", "can", "keras"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "--config"),
        (["run", "--config", "missing.toml"], "does not exist"),
        (["sim", "nowhere"], "stopped-car"),
        (["fly"], "No such command"),
    ],
)
def test_a_mistake_is_one_line_on_standard_error(safegap, arguments, message):
    result = safegap(*arguments)

    [line] = result.stderr.splitlines()
    assert message in line
    assert result.returncode != 0


def test_the_built_wheel_runs_the_demo_with_the_cnn_outside_the_checkout(tmp_path):
    def uv(*arguments):
        subprocess.run([ROOT / ".tools/bin/uv", "--quiet", *arguments], cwd=tmp_path, check=True)

    uv("build", "--out-dir", "dist", ROOT)  # Through the sdist, as a release is.
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", *tmp_path.glob("dist/*.whl"))

    def safegap(*arguments):
        command = [tmp_path / "venv/bin/safegap", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    demo = safegap("demo", "--seconds", "6")
    assert (demo.returncode, demo.stderr) == (0, "")
    assert "collision ALERT" in demo.stdout
    assert "CNN safe (p = " in demo.stdout
    assert "Trip summary" in demo.stdout
    assert "\x1b" not in demo.stdout
    assert "[train]" in safegap("train", ".", "--out", "model").stderr
