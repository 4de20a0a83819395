"""safegap report"""

from pathlib import Path

import click

from edge_app.cli.options import config_option, json_option
from fleet_app.extras import require_extras


@click.command()
def report() -> None:
    """Turn one log into a single HTML file that opens offline."""
