"""`safegap commission`."""

from pathlib import Path

import click

from edge_app.cli.calibrate import calibrate
from edge_app.cli.doctor import doctor
from edge_app.cli.handover import handover
from edge_app.cli.options import unit_config_option
from edge_app.errors import SafeGapError

STEPS = {"calibrate": calibrate, "doctor": doctor, "handover": handover}


@click.command()
@unit_config_option
@click.option("--from", "first", type=click.Choice(list(STEPS)), default="calibrate")
def commission(config_path: Path, first: str) -> None:
    """Run calibrate, doctor and handover in turn."""
    from edge_app.config import load_config

    names, options = list(STEPS), ["--config", str(config_path.absolute())]
    for name in names[names.index(first) :]:
        click.secho(f"\nStep {names.index(name) + 1} of {len(names)}: {name}", bold=True)
        if name == "doctor" and first == "calibrate" and load_config(config_path).range:
            click.pause("Put the board back in the beam, and press a key.")
        try:
            STEPS[name].main(options, standalone_mode=False)
        except (SafeGapError, click.Abort) as error:
            cause = str(error) or "interrupted"
            raise SafeGapError(f"{cause}. Go on with `safegap commission --from {name}`") from None
