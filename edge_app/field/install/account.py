"""The service user, and the groups that open the sensors to it."""

import os
from pathlib import Path

from edge_app.field.install.layout import USER, under
from edge_app.field.install.tools import run

DEVICE_GROUPS = ("dialout", "gpio", "i2c", "spi")


def _table(root: Path, name: str) -> dict[str, list[str]]:
    path = under(root, f"/etc/{name}")
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    return {fields[0]: fields for line in lines if len(fields := line.split(":")) >= 4}


def user_ids(root: Path) -> tuple[int, int] | None:
    fields = _table(root, "passwd").get(USER)
    return (int(fields[2]), int(fields[3])) if fields else None


def absent_groups(root: Path) -> list[str]:
    return [name for name in (USER, *DEVICE_GROUPS) if name not in _table(root, "group")]


def account_changes(root: Path) -> list[str]:
    groups = _table(root, "group")
    lacking = [g for g in DEVICE_GROUPS if g not in groups or USER not in groups[g][3].split(",")]
    changes = [] if user_ids(root) else [f"create the user {USER}"]
    return changes + ([f"add {USER} to {', '.join(lacking)}"] if lacking else [])


def create_account(root: Path) -> None:
    lines = [f'u {USER} - "SafeGap" /nonexistent', *(f"m {USER} {g}" for g in DEVICE_GROUPS)]
    under(root, "/etc").mkdir(exist_ok=True)
    run("systemd-sysusers", f"--root={root}", "-", text="\n".join(lines))


def remove_account(root: Path, user: bool, groups: list[str]) -> None:
    if user and user_ids(root):
        # Forced, as the command that de-installs may have been running as this user.
        run("userdel", "--prefix", root, "--force", USER)
    for name in groups:
        if (fields := _table(root, "group").get(name)) and not fields[3]:
            run("groupdel", "--prefix", root, name)


def give_folder(folder: Path, ids: tuple[int, int]) -> None:
    """The folder and all in it, for that owner alone."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    for path in [folder, *folder.rglob("*")]:
        if os.path.lexists(path):  # The recorder may be deleting old trips.
            os.lchown(path, *ids)
