"""`safegap fleet demo`."""

from pathlib import Path

import click

from edge_app.cli.options import FOLDER
from fleet_app.extras import require_extras

DRIVERS = 30


@click.command()
@click.option(
    "--store",
    "root",
    type=FOLDER,
    help="A new folder, or an earlier demo's. [default: in ~/.cache/safegap-demo]",
)
@click.option(
    "--drivers", type=click.IntRange(1, 1000), help=f"How many to simulate. [default: {DRIVERS}]"
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-open", is_flag=True, help="Only print the links; open no browser.")
def demo(root: Path | None, drivers: int | None, port: int, no_open: bool) -> None:
    """Simulate a trial in a made-up town, and open its dashboard. Ctrl-C ends it."""
    require_extras("the demo", fleet=("fastapi", "uvicorn", "duckdb", "plotly", "scipy", "tomli_w"))
    from fleet_app.simulation.demo import check_earlier_demo, fill_demo, serve_demo

    root = root or Path.home() / f".cache/safegap-demo/{drivers or DRIVERS}-drivers"
    if root.exists() and any(root.iterdir()):
        check_earlier_demo(root, drivers)
    else:
        fill_demo(root, drivers or DRIVERS)
    serve_demo(root, port, opens_browser=not no_open)
