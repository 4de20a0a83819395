"""`safegap handover`."""

from pathlib import Path

import click

from edge_app.cli.options import unit_config_option


@click.command()
@unit_config_option
@click.option("--consent", metavar="VERSION", help="The consent form that the driver has signed.")
def handover(config_path: Path, consent: str | None) -> None:
    """Play each alert and light for the driver, and record the hand-over."""
    from edge_app.config import load_config
    from edge_app.field.handover import hand_over
    from edge_app.field.visit import become_unit_user

    config = load_config(config_path)
    become_unit_user(config)
    hand_over(config, consent)
