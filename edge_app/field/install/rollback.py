"""Puts back the state before an update that failed or was cut short. It may itself be cut."""

from pathlib import Path

from edge_app.field.install import services
from edge_app.field.install.account import give_folder, user_ids
from edge_app.field.install.files import read_entry, write_entry
from edge_app.field.install.layout import CURRENT, DATA_DIR, PENDING, under
from edge_app.field.install.memory import Pending, recall
from edge_app.field.install.ownership import (
    OWNER_NAME,
    bring_back,
    drop_if_sent,
    free_folder,
    present_owner,
    set_aside,
)

OWNER = f"{DATA_DIR}/{OWNER_NAME}"


def roll_back(root: Path) -> bool:
    """Whether there was anything to roll back. The caller has stopped the services."""
    if not (pending := recall(root, Pending)):
        return False
    owner = present_owner(root)
    if pending.set_aside and owner and read_entry(root, OWNER) != pending.entries[OWNER]:
        # The newcomer may have recorded a trip during its start check.
        folder = free_folder(root, owner)
        set_aside(root, folder, pending.leaving)
        drop_if_sent(root, folder)
    for path in sorted(pending.entries, key=lambda path: path == CURRENT):
        write_entry(root, path, pending.entries[path])
    if pending.set_aside:
        bring_back(root, pending.set_aside)
        give_folder(under(root, DATA_DIR), user_ids(root) or (0, 0))
    write_entry(root, PENDING, None)
    services.reload(root)
    return True
