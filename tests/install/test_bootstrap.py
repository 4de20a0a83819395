"""The kit's own script, with real pip and a bundle of one tiny wheel."""

import ensurepip
import hashlib
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from install.card import needs, put, snapshot

from edge_app.field import install

pytestmark = needs("/usr/bin/python3", "flock")
WHEEL = {
    "edge_app/__main__.py": "import json, sys\nprint(json.dumps(sys.argv[1:]))\n",
    "safegap-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: safegap\nVersion: 1\n",
    "safegap-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "safegap-1.dist-info/RECORD": "",
}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def kit(tmp_path):
    kit = tmp_path / "MY STICK"
    put(kit, "units/car-07/config.toml", "")
    wheel = put(kit, "bundle/wheels/safegap-1-py3-none-any.whl", "")
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in WHEEL.items():
            archive.writestr(name, text)
    shutil.copy(next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl")), wheel.parent)
    put(kit, "bundle/requirements.txt", f"safegap==1 --hash=sha256:{sha256(wheel)}\n")
    files = {f"wheels/{path.name}": sha256(path) for path in wheel.parent.iterdir()}
    manifest = {"format_version": 1, "name": "1-abc", "files": files}
    put(kit, "bundle/manifest.json", json.dumps(manifest))
    shutil.copy(Path(install.__file__).with_name("bootstrap.sh"), kit / "install")
    return kit


def bootstrap(kit, *words):
    command = ["sh", kit / "install", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_unpacks_once_even_after_a_cut_and_passes_its_arguments_on(root, kit):
    stale = put(root, "opt/safegap/releases/1-abc/bin/half-written", "")
    first = bootstrap(kit, "car-07", "--root", root, "--pi", "5")
    passed = ["install", "--kit", str(kit), "--unit", "car-07", "--root", str(root), "--pi", "5"]
    assert json.loads(first.stdout) == passed
    assert not stale.exists()
    assert "system-site-packages = true" in (stale.parents[1] / "pyvenv.cfg").read_text()
    before = snapshot(root)
    again = bootstrap(kit, f"--root={root}")
    assert (again.returncode, again.stderr) == (0, "")
    assert snapshot(root) == before


def test_a_dry_run_leaves_the_card_alone(root, kit):
    before = snapshot(root)
    assert "--dry-run" in json.loads(bootstrap(kit, "car-07", "--root", root, "--dry-run").stdout)
    assert snapshot(root) == before


@pytest.mark.parametrize(("unit", "cause"), [("car-07", "damaged"), ("car-7", "no unit car-7")])
def test_a_damaged_stick_or_a_wrong_unit_is_refused_in_one_line(root, kit, unit, cause):
    put(kit, "bundle/wheels/safegap-1-py3-none-any.whl", "cut short")
    before = snapshot(root)
    done = bootstrap(kit, unit, "--root", root)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert cause in done.stderr
    assert snapshot(root) == before
