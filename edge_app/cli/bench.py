"""`safegap bench`."""

import math
from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FILE, json_option

MEASURES = ("latency", "age", "cpu", "memory", "parked", "growth", "start", "help", "replay")


@click.command()
@click.argument("drives", nargs=-1, type=EXISTING_FILE)
@click.option(
    "--only",
    type=click.Choice(MEASURES),
    multiple=True,
    help="Run just this measure. May be given more than once.",
)
@click.option(
    "--frames",
    type=click.IntRange(100, 20_000),
    default=3000,
    show_default=True,
    help="Range frames to time, at 100 a second. Fewer shorten the other measures too.",
)
@click.option(
    "--hours",
    type=click.FloatRange(0.05, 48),
    default=0.5,
    show_default=True,
    help="Simulated hours over which to watch memory grow. The target's 12 take minutes.",
)
@json_option
def bench(
    drives: tuple[Path, ...], only: tuple[str, ...], frames: int, hours: float, as_json: bool
) -> None:
    """Measure latency, CPU, memory, start and replay against their targets.

    Beside SafeGap stand the floor, a bare process that sets a pin, and the baseline, the same job
    in one process with threads. It takes 3 to 4 minutes, and needs a quiet machine. Any DRIVES
    are timed in replay as well.
    """
    if math.isnan(hours):
        raise click.UsageError("--hours needs a number.")
    if drives and only and "replay" not in only:
        raise click.UsageError("DRIVES are timed in replay; add --only replay.")
    import signal

    import msgspec

    from edge_app.bench.report import measure, print_figures

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the unit is stopped too.
    figures = measure(only or MEASURES, frames, hours, drives)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(figures)))
    else:
        print_figures(figures)
