"""The command group, and the one place where errors become a line on standard error."""

import sys
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import click

from edge_app.errors import SafeGapError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

# Each is defined in the module of its name, beside this one.
UNIT_COMMANDS = (
    *("demo", "run", "sim", "replay", "bench"),
    *("install", "commission", "calibrate", "doctor", "handover"),
    *("status", "upload", "deinstall", "silence"),
)
DESK_COMMANDS_GROUP = "safegap.commands"


@cache
def _desk_commands() -> "EntryPoints":
    from importlib.metadata import entry_points  # Slow, and no use to the unit's own commands.

    return entry_points(group=DESK_COMMANDS_GROUP)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*UNIT_COMMANDS, *sorted(_desk_commands().names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in UNIT_COMMANDS:
            command = getattr(import_module(f"edge_app.cli.{cmd_name}"), cmd_name)
        else:
            for entry_point in _desk_commands().select(name=cmd_name):
                command = entry_point.load()
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="safegap")
def safegap() -> None:
    """An open driver-warning unit. Start with `safegap demo`."""


def main() -> None:
    try:
        sys.exit(safegap.main(prog_name="safegap", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "safegap"
        _fail(f"{error.format_message()} See `{command} --help`.", 2)
    except click.Abort:
        _fail("interrupted", 130)
    except SafeGapError as error:
        _fail(str(error), 1)
    except OSError as error:
        if error.filename is None:
            _fail(str(error), 1)
        _fail(f"{error.filename}: {error.strerror}; check the path and its permissions", 1)


def _fail(message: str, status: int) -> None:
    click.echo(f"safegap: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
