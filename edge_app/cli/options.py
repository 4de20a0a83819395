"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

INSTALLED_CONFIG = Path("/etc/safegap/config.toml")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
unit_config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default=INSTALLED_CONFIG,
    envvar="SAFEGAP_CONFIG",
    help=f"The unit's TOML config. [default: $SAFEGAP_CONFIG, or {INSTALLED_CONFIG}]",
)


def config_option(help: str, required: bool = False) -> Callable[[Command], Command]:
    kind = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.option("--config", "config_path", type=kind, required=required, help=help)


def out_folder_option(help: str) -> Callable[[Command], Command]:
    kind = click.Path(file_okay=False, path_type=Path)
    return click.option("--out", required=True, type=kind, help=help)


def seed_option(help: str) -> Callable[[Command], Command]:
    kind = click.IntRange(0, 2**31 - 1)
    return click.option("--seed", type=kind, default=0, show_default=True, help=help)
