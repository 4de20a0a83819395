"""Carries out the roster's plan, in the registry and in the kit."""

import os
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from edge_app.errors import SafeGapError
from fleet_app.receiver.placements import add_terms
from fleet_app.receiver.registry import (
    REGISTRY_NAME,
    Registry,
    add_placement,
    keep_token,
    new_token,
)
from fleet_app.roster.configs import CA_NAME, CARRIED_NAMES, Configs
from fleet_app.roster.dates import Order
from fleet_app.roster.plan import CONFIG_NAME, TOKEN_NAME, Planner, Step, kit_folder
from fleet_app.roster.rows import read_entries
from fleet_app.roster.sheet import read_sheet


def make_kit(
    roster: Path,
    store: Path,
    kit: Path,
    configs: Configs,
    order: Order | None = None,
    timezone: str = "UTC",
    again: Collection[str] = (),
) -> tuple[list[Step], list[str]]:
    """What was done for each row, and notes."""
    sheet = read_sheet(roster)
    registry = Registry(store) if (store / REGISTRY_NAME).exists() else None
    planner = Planner(sheet, registry, configs, kit)
    steps = planner.plan(read_entries(sheet, order, timezone), again)
    sheet.stop_if_mistaken()
    listed = {step.entry.unit for step in steps}
    for unit in sorted({*again} - listed):
        raise SafeGapError(f"--again names {unit}, which {roster} does not list; correct it")
    _write(steps, registry or Registry(store, create=True), kit, configs.ca)
    notes = [*sheet.notes]
    if others := [placed.unit for placed in planner.open if placed.unit not in listed]:
        notes.append(f"Not in this roster, and left as they are: {', '.join(others)}.")
    return steps, notes


def _write(steps: list[Step], registry: Registry, kit: Path, ca: bytes | None) -> None:
    """Files are drafted before the commit and moved after it, so a full stick changes nothing."""
    live = {step.entry.unit: step for step in steps if step.state != "ended"}
    (kit / "units").mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=kit / "units") as drafts:
        moves: dict[Path, Path] = {}
        tokens = {unit: new_token() for unit, step in live.items() if step.needs_token}
        for unit, step in live.items():
            token = f"{tokens[unit]}\n".encode() if unit in tokens else None
            files = {CONFIG_NAME: step.config.encode(), CA_NAME: ca, TOKEN_NAME: token}
            for name, data in (files | step.carried).items():
                path = kit_folder(kit, unit) / name
                if data and not (path.is_file() and path.read_bytes() == data):
                    moves[path] = draft = Path(drafts) / str(len(moves))
                    draft.touch(mode=0o600)
                    draft.write_bytes(data)
        with registry.transaction() as db:
            for unit, step in live.items():
                _register(db, step, tokens.get(unit))
        for path, draft in moves.items():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.replace(path)
    for unit in live if not ca else ():
        (kit_folder(kit, unit) / CA_NAME).unlink(missing_ok=True)
    in_use = {row["unit"] for row in registry.tokens() if not row["revoked_utc"]}
    for row in registry.query("SELECT DISTINCT unit FROM placements WHERE ended_utc IS NOT NULL"):
        if row["unit"] not in in_use:
            _clear(kit_folder(kit, row["unit"]), registry)
    os.sync()  # The stick may be pulled out next.


def _register(db: sqlite3.Connection, step: Step, token: str | None) -> None:
    entry, placed = step.entry, step.placed
    placement = placed.id if placed else add_placement(db, entry.unit, entry.participant)
    if not placed or step.revision > placed.revision:
        add_terms(db, placement, step.revision, step.terms, "roster")
    db.execute(
        "UPDATE placements SET roster_terms = ? WHERE id = ?",
        (msgspec.json.encode(entry.terms).decode(), placement),
    )
    if token:
        keep_token(db, entry.unit, placement, token)


def _clear(folder: Path, registry: Registry) -> None:
    """A participant who has left keeps no private zones in the kit."""
    token = folder / TOKEN_NAME
    if token.is_file() and not registry.holder(token.read_text(errors="replace").strip()):
        return  # Another store's unit of the same name.
    shutil.rmtree(folder / CARRIED_NAMES["model"], ignore_errors=True)
    for name in (CONFIG_NAME, CA_NAME, TOKEN_NAME, CARRIED_NAMES["map"]):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
