"""Options and kinds of path that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from edge_app.field.install.layout import CONFIG

Command = TypeVar("Command", bound=Callable[..., Any])

INSTALLED_CONFIG = Path(CONFIG)

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
unit_config_option = click.option(
    "--config",
    "config_path",
    type=FILE,
    default=INSTALLED_CONFIG,
    envvar="SAFEGAP_CONFIG",
    help=f"The unit's TOML config. [default: $SAFEGAP_CONFIG, or {INSTALLED_CONFIG}]",
)


def config_option(help: str, required: bool = False) -> Callable[[Command], Command]:
    return click.option("--config", "config_path", type=EXISTING_FILE, required=required, help=help)


def out_folder_option(help: str) -> Callable[[Command], Command]:
    return click.option("--out", required=True, type=FOLDER, help=help)


def seed_option(help: str) -> Callable[[Command], Command]:
    kind = click.IntRange(0, 2**31 - 1)
    return click.option("--seed", type=kind, default=0, show_default=True, help=help)
