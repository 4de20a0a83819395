"""`safegap run`."""

import os
from pathlib import Path

import click

from edge_app.cli.options import config_option


@click.command()
@config_option("The unit's TOML config.", required=True)
@click.option("--json", "as_json", is_flag=True, help="Print every output as a JSON line.")
def run(config_path: Path, as_json: bool) -> None:
    """Run the unit until SIGTERM or Ctrl-C."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Or numpy starts a thread for each core.
    from edge_app.config import load_config
    from edge_app.unit.daemon import run_unit

    run_unit(load_config(config_path), as_json)
