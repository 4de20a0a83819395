"""`safegap status`."""

import sys
from pathlib import Path

import click

from edge_app.cli.options import unit_config_option


@click.command()
@unit_config_option
@click.option("--json", "as_json", is_flag=True, help="Print the status once, as JSON.")
def status(config_path: Path, as_json: bool) -> None:
    """Watch a running unit until Ctrl-C. Off a terminal, print it once."""
    from rich.console import Console

    from edge_app.config import load_config
    from edge_app.field.status_view import print_status, watch_status

    config, console = load_config(config_path), Console(markup=False, highlight=False)
    if as_json or not sys.stdout.isatty() or console.is_dumb_terminal:
        print_status(config, as_json)
    else:
        watch_status(config, console)
