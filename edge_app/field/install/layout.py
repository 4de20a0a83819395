"""Where a unit keeps things, as paths on the unit."""

from pathlib import Path

from edge_app.errors import SafeGapError

USER = "safegap"
COMMAND = "/usr/local/bin/safegap"
CONFIG_DIR = "/etc/safegap"
CONFIG = f"{CONFIG_DIR}/config.toml"
DATA_DIR = "/var/lib/safegap"
EARLIER_DIR = "/var/lib/safegap-earlier"
UNITS_DIR = "/etc/systemd/system"
HOME = "/opt/safegap"
RELEASES = f"{HOME}/releases"
CURRENT = f"{HOME}/current"
ORIGINALS = f"{HOME}/originals.msgpack"
PENDING = f"{HOME}/pending.msgpack"
CONFIG_TXT = "/boot/firmware/config.txt"
CMDLINE_TXT = "/boot/firmware/cmdline.txt"


def under(root: Path, path: str) -> Path:
    """An absolute link on a mounted card must not lead to the files of the machine it is in."""
    found = root / path.lstrip("/")
    if not found.parent.resolve().is_relative_to(root.resolve()):
        raise SafeGapError(f"{found.parent} leads out of {root}; make that link a relative one")
    return found


def is_live(root: Path) -> bool:
    return root.resolve() == Path("/")
