"""A group of commands, each imported only when it is asked for."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import click


class LazyGroup(click.Group):
    def __init__(self, *args: Any, places: Mapping[str, str], **options: Any) -> None:
        """`places` gives each command's `module:name` within fleet_app."""
        super().__init__(*args, **options)
        self._places = places

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._places)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._places:
            return None
        command: click.Command = resolve_name(f"fleet_app.{self._places[cmd_name]}")
        return command
