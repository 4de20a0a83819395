"""Works out what an install would change, and changes nothing."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from edge_app.config import Config, load_config
from edge_app.errors import SafeGapError
from edge_app.field.deinstall.site import FAREWELL_NAME
from edge_app.field.install import boot_files, system
from edge_app.field.install.account import account_changes, user_ids
from edge_app.field.install.files import Entries, Entry, File, Link, describe, diff, read_entry
from edge_app.field.install.layout import (
    CMDLINE_TXT,
    CONFIG_TXT,
    CURRENT,
    DATA_DIR,
    EARLIER_DIR,
    RELEASES,
    is_live,
    under,
)
from edge_app.field.install.memory import Originals, recall
from edge_app.field.install.ownership import Owner, count_unsent, owner_in, present_owner
from edge_app.field.install.system_files import system_files
from edge_app.field.install.unit_files import unit_files

BOOT_ENCODING = "latin-1"  # Any bytes survive the round trip.


@dataclass(frozen=True)
class Request:
    root: Path
    config_path: Path
    kit: Path | None = None
    board: int | None = None
    os_name: str | None = None
    may_set_aside: bool = False


@dataclass
class Plan:
    config: Config
    board: int
    os_name: str
    release: Path | None
    account: list[str]
    debs: list[Path]
    leaving: Owner | None  # Whose data must make way.
    old: Entries
    new: Entries

    def changes(self) -> list[str]:
        return [
            *self.account,
            *(f"install {deb.name}" for deb in self.debs),
            *([f"set aside the data of {self.leaving}"] if self.leaving else []),
            *(describe(path, self.old[path], entry) for path, entry in self.new.items()),
        ]

    def diff(self) -> str:
        return "".join(diff(path, self.old[path], entry) for path, entry in self.new.items())


def make_plan(request: Request) -> Plan:
    root, config = request.root, load_config(request.config_path)
    board = request.board or system.find_board(root)
    os_name = request.os_name or system.find_os(root)
    system.check_boot_partition(root)
    if (under(root, DATA_DIR) / FAREWELL_NAME).exists():
        raise SafeGapError(
            "a de-install has yet to revoke the token; run `safegap deinstall` again"
        )
    owner, successor = present_owner(root), owner_in(config)
    leaving = owner if owner != successor else None
    if leaving and not request.may_set_aside and (unsent := count_unsent(under(root, DATA_DIR))):
        raise SafeGapError(
            f"{leaving} has unsent trips here ({unsent}), which must not pass for those of "
            f"{successor}; run `safegap deinstall` first, or add --set-aside to keep them in "
            f"{EARLIER_DIR}"
        )
    originals = recall(root, Originals) or Originals()
    same_unit = not owner or owner.unit == successor.unit
    wanted = system_files(config, board)
    wanted |= unit_files(root, request.config_path, config, user_ids(root) or (0, 0), same_unit)
    wanted |= _boot_entries(root, config, board, originals)
    current = _release_link(root, request.kit)
    # The link comes first, so that the command and the rollback unit always have a release.
    wanted = {CURRENT: current} | wanted
    wanted |= {path: entry for path, entry in originals.entries.items() if path not in wanted}
    old = {path: read_entry(root, path) for path in wanted}
    new = {path: entry for path, entry in wanted.items() if entry != old[path]}
    release = under(root, CURRENT).parent / current.target if isinstance(current, Link) else None
    debs = system.new_debs(root, request.kit, os_name) if request.kit else []
    old = {path: old[path] for path in new}
    return Plan(config, board, os_name, release, account_changes(root), debs, leaving, old, new)


def unedited(root: Path, path: str, originals: Originals) -> File:
    """A boot file without SafeGap's edits, but with everyone else's."""
    entry, original = read_entry(root, path), originals.entries.get(path)
    if not isinstance(entry, File):
        raise SafeGapError(f"{under(root, path)} is no plain file; mount the boot partition")
    text = entry.data.decode(BOOT_ENCODING)
    if path == CONFIG_TXT:
        text = boot_files.without_safegap(text)
    elif isinstance(original, File):
        text = boot_files.with_console(text, original.data.decode(BOOT_ENCODING))
    return replace(entry, data=text.encode(BOOT_ENCODING))


def _boot_entries(root: Path, config: Config, board: int, originals: Originals) -> Entries:
    settings, cmdline = (unedited(root, path, originals) for path in (CONFIG_TXT, CMDLINE_TXT))
    text = boot_files.with_safegap(settings.data.decode(BOOT_ENCODING), config, board)
    words = cmdline.data.decode(BOOT_ENCODING)
    if boot_files.uses_header_uart(config, board):
        words = boot_files.without_console(words)
    return {
        CONFIG_TXT: replace(settings, data=text.encode(BOOT_ENCODING)),
        CMDLINE_TXT: replace(cmdline, data=words.encode(BOOT_ENCODING)),
    }


def kit_release(kit: Path | None) -> str | None:
    if not kit or not (manifest := kit / "bundle/manifest.json").exists():
        return None
    try:
        return Path(json.loads(manifest.read_bytes())["name"]).name
    except (ValueError, LookupError, TypeError):
        raise SafeGapError(f"{manifest} is damaged; run `safegap fleet bundle` again") from None


def is_running_from(name: str) -> bool:
    return Path(sys.prefix).resolve().name == name


def _release_link(root: Path, kit: Path | None) -> Entry:
    name = kit_release(kit)
    if name and (is_running_from(name) or under(root, f"{RELEASES}/{name}/unpacked").exists()):
        return Link(f"releases/{name}")
    if (current := read_entry(root, CURRENT)) or not is_live(root):
        return current
    if not Path(sys.prefix).is_relative_to("/opt"):
        raise SafeGapError(
            f"the service cannot run SafeGap from {sys.prefix}; install from a kit that "
            "`safegap fleet bundle` made, or from a virtual environment under /opt"
        )
    return Link(sys.prefix)
