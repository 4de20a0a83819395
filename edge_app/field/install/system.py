"""Which Pi and which Pi OS a root belongs to, and its GPIO package."""

import re
from pathlib import Path

from edge_app.errors import SafeGapError
from edge_app.field.install.layout import CMDLINE_TXT, CONFIG_TXT, is_live, under
from edge_app.field.install.tools import attempt, run

SYSTEMS = ("bookworm", "trixie")
GPIO_FIX = (
    "run `sudo apt install python3-rpi-lgpio`, or with no network add it to the kit with "
    "`safegap fleet bundle --deb`, and install again"
)


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def find_board(root: Path) -> int:
    model = _text(root / "proc/device-tree/model").strip("\0\n")
    if found := re.match(r"Raspberry Pi (?:Compute Module )?([45])(?:00)?\b", model):
        return int(found[1])
    if model or is_live(root):
        raise SafeGapError(
            f"this is {model or 'no Raspberry Pi'}, and a unit needs a Pi 4 or 5; "
            "run this on one, give --root a mounted card, or rehearse with --pi 4"
        )
    raise SafeGapError(f"{root} does not tell which Pi it is for; add --pi 4 or --pi 5")


def find_os(root: Path) -> str:
    found = re.search(r"(?m)^VERSION_CODENAME=\W?(\w+)", _text(under(root, "/etc/os-release")))
    if not found:
        raise SafeGapError(f"{root} does not name its system; add --os bookworm or --os trixie")
    if found[1] not in SYSTEMS:
        raise SafeGapError(f"this system is {found[1]}; flash 64-bit Pi OS Bookworm or Trixie")
    return found[1]


def check_boot_partition(root: Path) -> None:
    for path in (CONFIG_TXT, CMDLINE_TXT):
        if not (place := under(root, path)).is_file():
            raise SafeGapError(f"{place} is missing; mount the boot partition at {place.parent}")
    if "overlayroot=tmpfs" in _text(root / "proc/cmdline"):
        raise SafeGapError(
            "the root is an overlay in RAM, which would forget this install; "
            "switch it off with `sudo raspi-config` and reboot"
        )


def gpio_problem(root: Path, release: Path | None) -> str | None:
    """Judged by the first RPi.GPIO on the release's import path."""
    folders = [
        *(release.glob("lib/python3*/site-packages") if release else ()),
        *root.glob("usr/local/lib/python3*/dist-packages"),
        root / "usr/lib/python3/dist-packages",
    ]
    for folder in folders:
        if source := _text(folder / "RPi/GPIO/__init__.py"):
            if "lgpio" in source:
                return None
            return (
                f"RPi.GPIO in {folder} is in the way: it fails on a Pi 5 and misses buttons on a "
                f"Pi 4; remove it (apt calls it python3-rpi.gpio), then {GPIO_FIX}"
            )
    return f"the GPIO package is absent, so the unit cannot start; {GPIO_FIX}"


def new_debs(root: Path, kit: Path, os_name: str) -> list[Path]:
    folder = kit / "bundle/debs"
    debs = sorted([*folder.glob("[!.]*.deb"), *folder.glob(f"{os_name}/[!.]*.deb")])
    return [deb for deb in debs if not _is_installed(root, deb)]


def _is_installed(root: Path, deb: Path) -> bool:
    name, version = run("dpkg-deb", "--show", deb).split()
    query = ["dpkg-query", f"--admindir={root / 'var/lib/dpkg'}", "--show"]
    found = attempt(*query, "--showformat=${db:Status-Status} ${Version}", name).stdout
    status, _, held = found.partition(" ")
    is_newer = attempt("dpkg", "--compare-versions", version, "gt", held).returncode == 0
    return status == "installed" and not is_newer


def install_debs(root: Path, debs: list[Path]) -> None:
    run("dpkg", f"--root={root}", f"--log={root / 'var/log/dpkg.log'}", "--install", *debs)
