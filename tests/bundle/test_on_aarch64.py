"""The bundle, installed offline into Debian's own arm64 Pythons and run under qemu-user.

apt works in a scratch folder here: it installs nothing on this machine, and needs no root.
"""

import csv
import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edge_app.bench.replay_speed import write_busy_drive

ROOT = Path(__file__).parents[2]
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
LEAST_AGREEMENT = 0.995
PROBABILITY_TOLERANCE = 0.02  # On average, as between the two runtimes.
HEADWAY_TOLERANCE_S = 0.02  # Likewise.
CORES = {
    "cortex-a72": ("0xd08", "fp asimd crc32 cpuid", "1024K", True),
    "cortex-a76": ("0xd0b", "fp asimd crc32 atomics fphp asimdhp asimdrdm asimddp", "512K", False),
}

pytestmark = [
    pytest.mark.soak,
    pytest.mark.skipif(
        not (shutil.which("apt-get") and KEYRING.exists() and platform.machine() == "x86_64"),
        reason="needs an x86_64 machine with apt-get and debian-archive-keyring",
    ),
]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def unpack_from_debian(folder, suite, architecture, *packages):
    for name in ("lists/partial", "archives/partial", "none", "root/usr/lib"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    (folder / "sources.list").write_text(
        f"deb [signed-by={KEYRING}] http://deb.debian.org/debian {suite} main\n"
    )
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Dir::Cache": folder,
        "Dir::State::lists": folder / "lists",
        "Dir::State::status": folder / "status",
        "Dir::Etc::sourcelist": folder / "sources.list",
        "Dir::Etc::sourceparts": folder / "none",
        "Debug::NoLocking": "true",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", *packages)
    for deb in folder.glob("archives/*.deb"):
        run("dpkg-deb", "--extract", deb, folder / "root")
    if not (folder / "root/lib").exists():  # Trixie has only /usr/lib.
        (folder / "root/lib").symlink_to("usr/lib")
    return folder / "root"


def describe_four_cores(root, cpu):
    """qemu looks under `root` first. Shown an x86 /proc/cpuinfo, LiteRT's CPU detection crashes."""
    part, features, l2_size, is_l2_shared = CORES[cpu]
    system = "sys/devices/system/cpu"
    files = {f"{system}/possible": "0-3", f"{system}/present": "0-3", "proc/cpuinfo": ""}
    for core in range(4):
        files["proc/cpuinfo"] += (
            f"processor\t: {core}\nFeatures\t: {features}\nCPU implementer\t: 0x41\n"
            f"CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {part}\nCPU revision\t: 1\n\n"
        )
        for name, value in {
            "topology/physical_package_id": 0,
            "topology/cluster_cpus_list": "0-3",
            "cache/index2/level": 2,
            "cache/index2/size": l2_size,
            "cache/index2/shared_cpu_list": "0-3" if is_l2_shared else core,
        }.items():
            files[f"{system}/cpu{core}/{name}"] = value
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")


@pytest.fixture(scope="module")
def qemu(tmp_path_factory):
    root = unpack_from_debian(
        tmp_path_factory.mktemp("qemu"), "bookworm", "amd64", "qemu-user-static"
    )
    return root / "usr/bin/qemu-aarch64-static"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """`pip install ".[fleet]"`, so both sides of a comparison run the same installed code."""
    venv = tmp_path_factory.mktemp("desk") / "venv"
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "--no-compile", f"{ROOT}[fleet]")
    return venv / "bin/safegap"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, desk):
    kit = tmp_path_factory.mktemp("kit")
    print(run(desk, "fleet", "bundle", "--out", kit, "--json"))
    return kit / "bundle"


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    simulated = write_busy_drive(tmp_path_factory.mktemp("drives") / "busy.csv")
    return [simulated, *sorted(ROOT.parent.glob("shared/data/drives/i24/*.csv"))[:6]]


@pytest.fixture(scope="module")
def on_x86(tmp_path_factory, desk, drives):
    out = tmp_path_factory.mktemp("x86")
    run(desk, "replay", *drives, "--out", out)
    return out


def rows(folder, file_name):
    paths = sorted(folder.glob(f"*/{file_name}"))
    return [row for path in paths for row in csv.DictReader(path.read_text().splitlines())]


def numbers(folder, file_name, column):
    return [float(row[column]) for row in rows(folder, file_name) if row[column]]


def use_one_core():
    """So that replay starts no worker: without binfmt, an arm64 program cannot start another."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@pytest.mark.parametrize(
    ("suite", "cpu", "expected"),
    [
        ("bookworm", "cortex-a72", "aarch64 3.11 2.36"),  # A Pi 4's core.
        ("trixie", "cortex-a76", "aarch64 3.13 2.41"),  # A Pi 5's.
    ],
)
def test_replay_on_aarch64_agrees_with_x86(
    tmp_path, qemu, bundle, drives, on_x86, suite, cpu, expected
):
    root = unpack_from_debian(tmp_path / "debian", suite, "arm64", "python3", "libstdc++6")
    describe_four_cores(root, cpu)
    emulated, venv, out = [qemu, "-cpu", cpu, "-L", root], tmp_path / "venv", tmp_path / "out"
    run(*emulated, root / "usr/bin/python3", "-m", "venv", "--without-pip", venv)
    python = [*emulated, venv / "bin/python", "-I"]
    (pip,) = bundle.glob("wheels/pip-*.whl")
    run(
        *(*python, pip / "pip", "--isolated", "install", "--no-index", "--no-compile"),
        *("--only-binary=:all:", "--require-hashes", "--find-links", bundle / "wheels"),
        *("--requirement", bundle / "requirements.txt"),
    )
    describe = (
        "import can, cantools, lz4.frame, obd, psutil, pynmea2, serial, smbus2, zstandard;"
        "import platform as p; from edge_app.config import Config; from edge_app import model;"
        "print(p.machine(), p.python_version()[:4], p.libc_ver()[1]);"
        "print(model.load_model(Config()).sha256)"
    )
    shipped = json.loads((ROOT / "models/manifest.json").read_text())["sha256"]
    assert run(*python, "-c", describe).splitlines() == [expected, shipped]

    run(*python, venv / "bin/safegap", "replay", *drives, "--out", out, preexec_fn=use_one_core)

    arm, x86 = (numbers(each, "segments.csv", "cnn_probability") for each in (out, on_x86))
    differences = [abs(a - b) for a, b in zip(arm, x86, strict=True)]
    agreement = sum((a >= 0.5) == (b >= 0.5) for a, b in zip(arm, x86, strict=True)) / len(x86)
    files = [path.relative_to(on_x86) for path in on_x86.glob("*/*")]
    unequal = [str(f) for f in files if (out / f).read_bytes() != (on_x86 / f).read_bytes()]
    print(f"{suite}: {len(x86)} segments, {agreement=}, worst={max(differences)}")
    print(f"{sum(map(bool, differences))} differ, by {sum(differences) / len(x86)} on average")
    print(f"{len(unequal)} of {len(files)} files differ: {unequal}")
    forecasts = (numbers(each, "forecast.csv", "headway_in_2s") for each in (out, on_x86))
    errors_s = [abs(a - b) for a, b in zip(*forecasts, strict=True)]
    print(f"{sum(map(bool, errors_s))} of {len(errors_s)} forecasts differ, worst {max(errors_s)}")
    assert sum(errors_s) / len(errors_s) <= HEADWAY_TOLERANCE_S
    assert {Path(name).name for name in unequal} <= {"segments.csv", "forecast.csv"}
    assert len(x86) > 1000
    assert min(x86) < 0.5 < max(x86)
    assert agreement >= LEAST_AGREEMENT
    assert sum(differences) / len(x86) <= PROBABILITY_TOLERANCE
    assert rows(out, "alerts.csv") == rows(on_x86, "alerts.csv") != []
