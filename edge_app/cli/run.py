"""`safegap run`."""

import os
from pathlib import Path

import click

from edge_app.cli.options import unit_config_option


@click.command()
@unit_config_option
@click.option("--json", "as_json", is_flag=True, help="Print every output as a JSON line.")
def run(config_path: Path, as_json: bool) -> None:
    """Run the unit until SIGTERM or Ctrl-C."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Or numpy starts a thread for each core.
    from edge_app.unit.daemon import run_unit

    run_unit(config_path, as_json)
