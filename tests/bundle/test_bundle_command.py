"""The real command and the real pip, on a small project whose index is a folder."""

import errno
import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from click.testing import CliRunner

from edge_app.errors import SafeGapError
from fleet_app.bundle import kit as kit_module
from fleet_app.bundle import own_wheel
from fleet_app.bundle.build import BOOTSTRAP
from fleet_app.bundle.command import bundle
from fleet_app.bundle.debs import copy_debs
from fleet_app.bundle.lock import read_lock
from fleet_app.bundle.targets import targets_for

ROOT = own_wheel.PACKAGES_DIR
PYPROJECT = """
[project]
name = "safegap"
version = "0.1.0"
dependencies = ["native", "arm-only; platform_machine == 'aarch64'"]
[tool.hatch.build.targets.wheel]
packages = ["edge_app"]
force-include = { "pyproject.toml" = "kept/pyproject.toml", "uv.lock" = "kept/uv.lock" }
"""
LOCKED_PROJECT = """
version = 1
[[package]]
name = "safegap"
version = "0.1.0"
dependencies = [
    { name = "native", version = "1", marker = "python_full_version < '3.12'" },
    { name = "native", version = "2", marker = "python_full_version >= '3.12'" },
    { name = "arm-only", marker = "platform_machine == 'aarch64'" },
]
"""
TAGS = {
    ("pip", "1"): ["py3-none-any"],
    ("arm-only", "1"): ["py3-none-any"],
    ("native", "1"): [
        "cp311-cp311-manylinux2014_aarch64",
        "cp311-cp311-manylinux_2_39_aarch64",  # Too new for Bookworm.
        "cp311-cp311-manylinux2014_x86_64",
    ],
    ("native", "2"): ["cp313-cp313-manylinux_2_39_aarch64", "cp313-cp313-manylinux2014_x86_64"],
}


def write_index_and_lock(folder, requires_python=">=3"):
    lock = LOCKED_PROJECT
    for (name, version), tags in TAGS.items():
        lock += f'[[package]]\nname = "{name}"\nversion = "{version}"\n'
        for tag in tags:
            stem = f"{name.replace('-', '_')}-{version}"
            path = folder / "index" / f"{stem}-{tag}.whl"
            with zipfile.ZipFile(path, "w") as wheel:
                wheel.writestr(f"{stem}.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
                wheel.writestr(
                    f"{stem}.dist-info/METADATA",
                    f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
                    f"Requires-Python: {requires_python}\n",
                )
            lock += f'[[package.wheels]]\nurl = "x/{path.name}"\nhash = "sha256:{sha256(path)}"\n'
    (folder / "clone/uv.lock").write_text(lock)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    for path, text in {
        f"clone/{BOOTSTRAP}": "echo safegap\n",
        "clone/pyproject.toml": PYPROJECT,
        "kit/units/car-07/token": "secret",
        "index/README": "",
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    write_index_and_lock(tmp_path)
    monkeypatch.setattr(own_wheel, "PACKAGES_DIR", tmp_path / "clone")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    return tmp_path


def make(kit, *options):
    arguments = ["--out", kit, "--json", *options]
    result = CliRunner().invoke(bundle, list(map(str, arguments)), catch_exceptions=False)
    return json.loads(result.stdout)


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def contents(folder):
    return {str(p.relative_to(folder)): sha256(p) for p in folder.rglob("*") if p.is_file()}


def write_deb(path, package="python3-lgpio", architecture="arm64"):
    control = f"Package: {package}\nVersion: 1:0.2\nArchitecture: {architecture}\n".encode()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as archive:
        member = tarfile.TarInfo("./control")
        member.size = len(control)
        archive.addfile(member, io.BytesIO(control))
    members = {"debian-binary": b"2.0\n", "control.tar.xz": packed.getvalue(), "data.tar": b"odd"}
    path.write_bytes(
        b"!<arch>\n"
        + b"".join(
            f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
            for name, data in members.items()
        )
    )
    return path


def write_old_bundle(kit):
    (kit / "bundle/wheels").mkdir(parents=True)
    (kit / "bundle/wheels/old.whl").write_text("old")
    (kit / "bundle/manifest.json").write_text("{}")
    (kit / "install").write_text("echo old safegap")
    return contents(kit)


def test_a_bundle_holds_what_each_pi_needs_and_replaces_the_last_one(desk):
    kit = desk / "kit"
    write_old_bundle(kit)

    report = make(kit, "--deb", write_deb(desk / "lgpio_1:0.2.deb"))

    files = contents(kit / "bundle")
    del files["manifest.json"]
    assert set(files) == {
        "requirements.txt",
        "debs/python3-lgpio.deb",
        "wheels/arm_only-1-py3-none-any.whl",
        "wheels/native-1-cp311-cp311-manylinux2014_aarch64.whl",
        "wheels/native-2-cp313-cp313-manylinux_2_39_aarch64.whl",
        "wheels/pip-1-py3-none-any.whl",
        "wheels/safegap-0.1.0-py2.py3-none-any.whl",
    }
    manifest = json.loads((kit / "bundle/manifest.json").read_text())
    assert manifest == {"format_version": 1, "name": report["name"], "files": files}
    lines = (kit / "bundle/requirements.txt").read_text().splitlines()
    pins = dict(line.split(" --hash=sha256:") for line in lines)
    assert list(pins) == [
        "arm-only==1",
        'native==1 ; python_version == "3.11"',
        'native==2 ; python_version == "3.13"',
        "safegap==0.1.0",
    ]
    assert set(pins.values()) < set(files.values())
    assert sorted(path.name for path in kit.iterdir()) == ["bundle", "install", "units"]
    assert (kit / "install").read_text() == "echo safegap\n"
    assert (kit / "units/car-07/token").read_text() == "secret"


def test_the_name_follows_the_contents(desk):
    first, again = (make(desk / name, "--platform", "x86_64")["name"] for name in "ab")
    (desk / "clone/edge_app/new.py").write_text("")

    assert first == again != make(desk / "a", "--platform", "x86_64")["name"]
    assert "arm-only" not in (desk / "a/bundle/requirements.txt").read_text()


def lose_a_wheel(desk):
    (desk / "index/arm_only-1-py3-none-any.whl").unlink()


def alter_a_wheel(desk):
    with zipfile.ZipFile(desk / "index/arm_only-1-py3-none-any.whl", "a") as wheel:
        wheel.writestr("added.py", "")


def lock_a_wheel_that_pip_refuses(desk):
    write_index_and_lock(desk, requires_python="<3.11")


def add_a_dependency_without_locking(desk):
    added = '"native", "gpiod; platform_machine == \'aarch64\'",'
    (desk / "clone/pyproject.toml").write_text(PYPROJECT.replace('"native",', added))


def lock_a_package_with_no_wheel(desk):
    lock = desk / "clone/uv.lock"
    lock.write_text(lock.read_text().replace("cp313-manylinux_2_39_aarch64", "cp313-win_amd64"))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lose_a_wheel, "arm-only==1; check the internet connection"),
        (alter_a_wheel, "does not match its hash"),
        (lock_a_wheel_that_pip_refuses, "different Python.*lock another version"),
        (add_a_dependency_without_locking, "safegap needs gpiod on Bookworm.*uv lock"),
        (lock_a_package_with_no_wheel, "native 2 has no wheel for Trixie"),
    ],
)
def test_a_failed_run_names_the_cause_and_leaves_the_kit_alone(desk, mistake, message):
    before = write_old_bundle(desk / "kit")
    mistake(desk)

    with pytest.raises(SafeGapError, match=message):
        make(desk / "kit")
    assert contents(desk / "kit") == before


@pytest.mark.parametrize("failing", ["shutil.copyfile", "fleet_app.bundle.kit.replace_file"])
def test_a_full_stick_keeps_the_last_bundle(desk, monkeypatch, failing):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = write_old_bundle(desk / "kit")
    monkeypatch.setattr(failing, fail)

    with pytest.raises(SafeGapError, match="No space left on device; make room"):
        kit_module.replace_bundle(desk / "kit", desk / "index", b"safegap")
    assert contents(desk / "kit") == before


def test_the_next_run_recovers_from_a_kill_between_the_renames(desk):
    kit = desk / "kit"
    before = write_old_bundle(kit)
    shutil.copytree(desk / "index", kit / kit_module.DRAFT)
    (kit / "bundle").rename(kit / kit_module.RETIRED)

    kit_module.prepare_kit(kit)

    assert contents(kit) == before


@pytest.mark.parametrize("theirs", ["bundle/thesis.txt", "bundle", "install", "install/notes"])
def test_what_is_not_ours_is_not_replaced(desk, theirs):
    path = desk / "kit" / theirs
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")

    with pytest.raises(SafeGapError, match="move it"):
        make(desk / "kit")
    assert path.read_text() == "mine"


def test_debs_that_would_fail_in_the_car_are_refused(tmp_path):
    good, other = write_deb(tmp_path / "good.deb"), tmp_path / "other.deb"
    with pytest.raises(SafeGapError, match="built for armhf; get the arm64"):
        copy_debs([write_deb(other, architecture="armhf")], "aarch64", tmp_path / "a")
    with pytest.raises(SafeGapError, match="two files of python3-lgpio"):
        copy_debs([good, write_deb(other)], "aarch64", tmp_path / "b")
    whole = good.read_bytes()
    for length in range(len(whole) - 1):  # The last byte is padding.
        other.write_bytes(whole[:length])
        with pytest.raises(SafeGapError, match="not a whole Debian package"):
            copy_debs([other], "aarch64", tmp_path / "c")


@pytest.mark.parametrize("target", targets_for("aarch64"), ids=str)
def test_the_projects_lock_has_a_wheel_for_all_that_a_pi_needs(target):
    names = {wheel.name for wheel in read_lock(ROOT / "uv.lock").plain_install(target)}

    assert {"ai-edge-litert", "numpy", "pint"} <= names
    assert not names & {"tflite-runtime", "colorama", "fastapi", "pytest"}


def test_an_installed_safegap_builds_the_wheel_that_it_came_from(tmp_path):
    own_wheel.copy_source(tmp_path / "source")
    from_clone = own_wheel.build_wheel(tmp_path / "source", tmp_path / "first")
    shutil.unpack_archive(from_clone, tmp_path / "site", "zip")
    script = (
        "from pathlib import Path; from fleet_app.bundle import own_wheel as w;"
        "assert w.PACKAGES_DIR.name == 'site'; w.copy_source(Path('../again'));"
        "w.build_wheel(Path('../again').resolve(), Path('../second'))"
    )

    subprocess.run([sys.executable, "-c", script], cwd=tmp_path / "site", check=True)

    assert contents(tmp_path / "second") == contents(tmp_path / "first")
