"""Sets the roster against the registry and the kit, and works out what must change."""

import tomllib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from edge_app.errors import SafeGapError
from edge_app.upload.link import read_token
from fleet_app.receiver.placements import Placement, Terms, read_placements
from fleet_app.receiver.registry import Registry
from fleet_app.roster.configs import CA_NAME, Configs
from fleet_app.roster.rows import Entry
from fleet_app.roster.sheet import Sheet

CONFIG_NAME, TOKEN_NAME = "config.toml", "token"


@dataclass
class Step:
    entry: Entry
    state: Literal["new", "changed", "unchanged", "ended"]
    placed: Placement | None
    terms: Terms
    revision: int = 1
    config: str = ""
    carried: dict[str, bytes] = field(default_factory=dict)
    needs_token: bool = False
    changes: list[str] = field(default_factory=list)


def kit_folder(kit: Path, unit: str) -> Path:
    return kit / "units" / unit


class Planner:
    """Writes nothing. With no registry, the store has yet to be made."""

    def __init__(
        self, sheet: Sheet, registry: Registry | None, configs: Configs, kit: Path
    ) -> None:
        self._sheet, self._registry, self._configs, self._kit = sheet, registry, configs, kit
        self._history: dict[str, list[Placement]] = {}
        for placed in read_placements(registry) if registry else []:
            self._history.setdefault(placed.unit.lower(), []).append(placed)
        self.open = [p for unit in self._history.values() for p in unit if not p.ended_utc]

    def plan(self, entries: list[Entry], again: Collection[str]) -> list[Step]:
        steps = [self._step(entry, entry.unit in again) for entry in entries]
        live = [step for step in steps if step.state != "ended"]
        for step in self._without_clashes(live):
            try:
                self._fill(step)
            except SafeGapError as error:
                self._sheet.mistake(step.entry.row, None, str(error))
        return steps

    def _step(self, entry: Entry, again: bool) -> Step:
        history = self._history.get(entry.unit.lower(), [])
        own = [p for p in history if (p.unit, p.participant) == (entry.unit, entry.participant)]
        if own and not (placed := own[-1]).ended_utc:
            # Only what has changed in the file counts, or an old roster would undo a new date.
            edits = entry.terms.changes_from(placed.roster_terms)
            terms = msgspec.structs.replace(placed.terms, **edits)
            revision = placed.revision + (terms != placed.terms)
            return Step(entry, "unchanged", placed, terms, revision)
        if own and not again:
            return Step(entry, "ended", own[-1], own[-1].terms, own[-1].revision)
        return Step(entry, "new", None, entry.terms)

    def _without_clashes(self, steps: list[Step]) -> list[Step]:
        """Letter case does not tell two apart, as it would not on the stick."""
        listed = {step.placed.id for step in steps if step.placed}
        taken: dict[tuple[str, str], str] = {}
        for placed in self.open:
            if placed.id not in listed:
                why = (
                    f"{placed.participant} still has {placed.unit} in {placed.terms.vehicle}; "
                    f"de-install it, or run `safegap fleet release {placed.unit}`"
                )
                taken |= dict.fromkeys(_keys(placed.unit, placed.participant, placed.terms), why)
        clear = []
        for step in sorted(steps, key=lambda step: step.placed is None):
            keys = _keys(step.entry.unit, step.entry.participant, step.terms)
            if not (clashes := [key for key in keys if key in taken]):
                clear.append(step)
            for key in clashes:
                self._sheet.mistake(step.entry.row, key[0], taken[key])
            why = f"row {step.entry.row} has it too, and is not de-installed; correct one of them"
            taken |= {key: why for key in keys if key not in taken}
        return clear

    def _fill(self, step: Step) -> None:
        if fault := step.terms.fault():
            problem = f"with the dates that `fleet schedule` set, {fault[1]}"
            self._sheet.mistake(step.entry.row, fault[0], problem)
            return
        folder = kit_folder(self._kit, step.entry.unit)
        step.config = self._configs.text(step.entry, step.terms, step.revision)
        step.carried = self._configs.carried(step.entry)
        step.needs_token = not self._has_token(step, folder / TOKEN_NAME)
        if not step.placed:
            return
        step.changes = step.terms.describe_changes(step.placed.terms)
        step.changes += self._config_changes(step, folder)
        if step.needs_token:
            step.changes.append("a new token, as the kit had no live one; none is revoked")
        if step.changes:
            step.state = "changed"
        if overruled := step.terms.describe_changes(step.entry.terms):
            step.changes.append(f"keeps what `fleet schedule` set: {', '.join(overruled)}")

    def _has_token(self, step: Step, path: Path) -> bool:
        try:
            token = read_token(path)
        except (FileNotFoundError, SafeGapError):
            return False
        holder = self._registry.holder(token) if self._registry else None
        if not holder:
            raise SafeGapError(
                f"{path} is from another store; name that one with --store, or use another --out"
            )
        return bool(step.placed and holder.placement == step.placed.id and not holder.revoked)

    def _config_changes(self, step: Step, folder: Path) -> list[str]:
        """Sections are named but not shown, as one holds the private zones."""
        try:
            old = tomllib.loads((folder / CONFIG_NAME).read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, ValueError):
            return ["config written"]
        new = tomllib.loads(step.config)
        for tables in (old, new):  # An upload brings these.
            with suppress(KeyError, TypeError):
                del tables["trial"]["revision"], tables["trial"]["schedule"]
        parts = [f"[{name}]" for name in sorted({*old, *new}) if old.get(name) != new.get(name)]
        ca = folder / CA_NAME
        if (ca.read_bytes() if ca.exists() else None) != self._configs.ca:
            parts.append(CA_NAME)
        return [f"{', '.join(parts)} changed, which takes a new install"] if parts else []


def _keys(unit: str, participant: str, terms: Terms) -> list[tuple[str, str]]:
    names = {"unit": unit, "participant": participant, "vehicle": terms.vehicle}
    return [(column, name.lower()) for column, name in names.items()]
