"""`safegap status`."""

import sys
from contextlib import closing, suppress
from pathlib import Path

import click

from edge_app.cli.options import config_option


@click.command()
@config_option("The running unit's TOML config.", required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the status once, as JSON.")
def status(config_path: Path, as_json: bool) -> None:
    """Watch a running unit until Ctrl-C. Off a terminal, print it once."""
    import msgspec
    from rich.console import Console
    from rich.live import Live

    from edge_app.config import load_config
    from edge_app.unit.panel import page, panel
    from edge_app.unit.status_socket import follow_status

    log_dir = Path(load_config(config_path).log.dir).expanduser()
    console = Console(markup=False, highlight=False)
    with closing(follow_status(log_dir)) as statuses:
        first = next(statuses)
        if as_json:
            click.echo(msgspec.json.format(msgspec.json.encode(first)).decode())
        elif not sys.stdout.isatty() or console.is_dumb_terminal:
            click.echo(page(first))
        else:
            live = Live(panel(first), console=console, auto_refresh=False)
            with suppress(KeyboardInterrupt), live:
                for latest in statuses:
                    live.update(panel(latest), refresh=True)
