"""`safegap silence`, which the service runs when it stops: a pin keeps its level after a crash."""

from pathlib import Path

import click

from edge_app.cli.options import unit_config_option


@click.command(hidden=True)
@unit_config_option
def silence(config_path: Path) -> None:
    """Set the buzzer and the LEDs low."""
    from edge_app.config import load_config
    from edge_app.unit.pins import PIN_NAMES, open_pins

    pins = open_pins(load_config(config_path).outputs)
    for name in PIN_NAMES:
        pins.write(name, False)
    pins.close()
