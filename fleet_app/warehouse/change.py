"""What a what-if changes: only the keys that were given, over each trip's own settings."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from edge_app.config import Config, ModelConfig, load_config
from edge_app.core.settings import Settings
from edge_app.errors import SafeGapError
from edge_app.model import load_model
from fleet_app.warehouse.task import SetupError

# The other sections are about hardware, whose readings a log already holds.
REPLAYED_SECTIONS = (*Settings.__struct_fields__, "model", "map", "mobileye")


class Change(NamedTuple):
    keys: dict[str, Any]  # Nested, as in the TOML file.
    notes: tuple[str, ...] = ()

    @property
    def model_dir(self) -> str | None:
        folder: str | None = self.keys.get("model", {}).get("dir")
        return folder

    def applied_to(self, config: Config) -> Config:
        try:
            return msgspec.convert(_merged(msgspec.to_builtins(config), self.keys), Config)
        except msgspec.ValidationError as error:
            raise SetupError(
                f"the change conflicts with this trip's own settings ({error}); give those keys too"
            ) from None


def read_change(config_path: Path | None, model_dir: Path | None) -> Change:
    keys: dict[str, Any] = {}
    notes = []
    if config_path:
        checked = msgspec.to_builtins(load_config(config_path))
        given = tomllib.loads(config_path.read_text(encoding="utf-8-sig"))
        keys = _only(checked, {name: given[name] for name in REPLAYED_SECTIONS if name in given})
        if unused := [f"[{name}]" for name in given if name not in (*keys, "version")]:
            notes.append(f"a replay makes no use of {', '.join(unused)}")
    if model_dir:
        keys["model"] = {"dir": str(model_dir.absolute())}
    change = Change(keys, tuple(notes))
    if change.model_dir:  # Or each trip would be replayed with no CNN.
        try:
            load_model(Config(model=ModelConfig(change.model_dir)))
        except SafeGapError as error:
            raise SafeGapError(f"the new model: {error}") from None
    return change


def _only(values: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _only(values[key], inner) if isinstance(inner, dict) else values[key]
        for key, inner in given.items()
    }


def _merged(own: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
    return own | {
        key: _merged(own.get(key) or {}, value) if isinstance(value, dict) else value
        for key, value in keys.items()
    }
