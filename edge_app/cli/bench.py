"""`safegap bench`."""

from pathlib import Path

import click


@click.command()
@click.argument("drives", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--frames",
    type=click.IntRange(100, 100_000),
    default=3000,
    show_default=True,
    help="Range frames to time, at 100 a second.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def bench(drives: tuple[Path, ...], frames: int, as_json: bool) -> None:
    """Measure latency, CPU, memory, log size and replay speed on this machine.

    It takes about 90 s, and needs a quiet machine. Any DRIVES are timed in replay as well.
    """
    import signal

    import msgspec

    from edge_app.bench.report import measure, print_figures

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the unit is stopped too.
    figures = measure(frames, drives)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(figures)))
    else:
        print_figures(figures)
