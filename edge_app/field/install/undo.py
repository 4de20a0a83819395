"""Puts back what was there before SafeGap. Trips stay."""

import shutil
from contextlib import suppress
from pathlib import Path

from edge_app.field.install import services
from edge_app.field.install.account import give_folder, remove_account
from edge_app.field.install.files import Entries, describe, read_entry, write_entry
from edge_app.field.install.layout import (
    CMDLINE_TXT,
    CONFIG_TXT,
    DATA_DIR,
    HOME,
    ORIGINALS,
    RELEASES,
    USER,
    under,
)
from edge_app.field.install.memory import Originals, recall, sole_installer
from edge_app.field.install.ownership import OWNER_NAME
from edge_app.field.install.plan import unedited
from edge_app.field.install.rollback import roll_back


def undo_changes(root: Path) -> list[str]:
    if not (originals := recall(root, Originals)):
        return []
    entries = _restored(root, originals)
    return [
        *(describe(path, read_entry(root, path), entry) for path, entry in entries.items()),
        *([f"remove the user {USER}"] if originals.made_user else []),
        f"remove {RELEASES}",
    ]


def undo(root: Path) -> list[str]:
    """What it changed. It removes the running release too, so import what you need beforehand."""
    if not recall(root, Originals):
        return []
    with sole_installer(root):
        services.stop(root)
        roll_back(root)
        changes, originals = undo_changes(root), recall(root, Originals) or Originals()
        for path, entry in _restored(root, originals).items():
            write_entry(root, path, entry)
        services.reload(root)
        data_dir = under(root, DATA_DIR)
        if data_dir.exists() and {path.name for path in data_dir.iterdir()} <= {OWNER_NAME}:
            (data_dir / OWNER_NAME).unlink(missing_ok=True)
        if originals.made_user and data_dir.exists():
            give_folder(data_dir, (0, 0))  # Or the next user with that number could read the trips.
        remove_account(root, originals.made_user, originals.made_groups)
        for mark in under(root, RELEASES).glob("*/unpacked"):
            mark.unlink()
        if under(root, RELEASES).exists():
            shutil.rmtree(under(root, RELEASES))
        write_entry(root, ORIGINALS, None)
        for folder in sorted({*originals.made_folders, DATA_DIR, HOME}, reverse=True):
            with suppress(OSError):  # It holds trips, or someone else's files.
                under(root, folder).rmdir()
    return changes


def _restored(root: Path, originals: Originals) -> Entries:
    entries = dict(reversed(originals.entries.items()))
    for path in entries.keys() & {CONFIG_TXT, CMDLINE_TXT}:
        entries[path] = unedited(root, path, originals)
    return {path: entry for path, entry in entries.items() if entry != read_entry(root, path)}
