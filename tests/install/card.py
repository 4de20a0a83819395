"""A folder that looks like a freshly flashed Pi OS card, and kits to install on it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from edge_app.field.install.plan import Request

CONFIG_TXT = "dtparam=audio=on\ndtoverlay=vc4-kms-v3d\n\n[cm4]\notg_mode=1\n"
CMDLINE = "console=serial0,115200 console=tty1 root=PARTUUID=0a1b2c3d-02 rootwait\n"
FULL = """
[obd]
port = "/dev/rfcomm0"
bluetooth = "00:1d:a5:68:98:8b"
[range]
[imu]
[mobileye]
[gps]
[buttons]
[power]
ignition_pin = 17
"""


def needs(*tools):
    absent = [tool for tool in tools if not shutil.which(tool)] + ["root"] * (os.geteuid() != 0)
    return pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")


def put(root, path, text, mode=0o644):
    place = root / path.lstrip("/")
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_text(text)
    place.chmod(mode)
    return place


def flash(root, system="bookworm"):
    put(root, "etc/os-release", f"ID=debian\nVERSION_CODENAME={system}\n")
    put(root, "etc/passwd", "root:x:0:0::/root:/bin/sh\npi:x:1000:1000::/home/pi:/bin/sh\n")
    put(root, "etc/group", "root:x:0:\ndialout:x:20:pi\npi:x:1000:\ngpio:x:993:pi\n")
    put(root, "boot/firmware/config.txt", CONFIG_TXT, 0o755)
    put(root, "boot/firmware/cmdline.txt", CMDLINE, 0o755)
    return root


def add_unit(kit, unit="car-07", sensors=FULL, participant="P01", url=None, token=None):
    text = f"""[unit]
id = "{unit}"
[log]
dir = "/var/lib/safegap"
[upload]
url = "{url or "http://127.0.0.1:9"}"
[trial]
participant = "{participant}"
[trial.schedule]
warnings = 2020-01-01
{sensors}"""
    put(kit, f"units/{unit}/token", token or token_of(unit))
    return put(kit, f"units/{unit}/config.toml", text)


def token_of(unit):
    return "sg1_" + unit.encode().hex().ljust(43, "a")


def add_release(root, kit, name, paths=()):
    """As the bootstrap script leaves it, but borrowing packages in place of holding them."""
    release = root / "opt/safegap/releases" / name
    put(release, "pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n")
    packages = f"lib/python3.{sys.version_info.minor}/site-packages"
    put(release, f"{packages}/borrowed.pth", "".join(f"{path}\n" for path in paths))
    put(release, "unpacked", name)
    (release / "bin").mkdir()
    (release / "bin/python").symlink_to("/usr/bin/python3")
    put(kit, "bundle/manifest.json", json.dumps({"format_version": 1, "name": name, "files": {}}))
    shutil.copy(Path(__file__).parents[2] / "edge_app/field/install/bootstrap.sh", kit / "install")
    return release / packages


def request(root, config, board=4, **options):
    return Request(root, config, config.parents[2], board, **options)


def snapshot(root, leave_out=()):
    def state(path):
        found = path.lstat()
        content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        return content, found.st_mode, found.st_uid, found.st_gid

    names = {str(path.relative_to(root)): path for path in root.rglob("*")}
    return {name: state(path) for name, path in names.items() if not name.startswith(leave_out)}
