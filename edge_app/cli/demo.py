"""`safegap demo`."""

from pathlib import Path

import click

from edge_app.cli.options import FOLDER


@click.command()
@click.option(
    "--seconds",
    type=click.IntRange(1, 86_400),
    help="Drive for this long, repeating the drive if need be.  [default: once, 34 s]",
)
@click.option(
    "--keep",
    type=FOLDER,
    help="Keep the trip log and pin trace in this folder.",
)
def demo(seconds: int | None, keep: Path | None) -> None:
    """Watch the real daemon drive against emulated devices."""
    from edge_app.sim.demo import run_demo

    run_demo(seconds, keep)
