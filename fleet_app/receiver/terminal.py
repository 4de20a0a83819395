"""What the `safegap fleet` commands share: the store's option, and their tables."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from edge_app.cli.options import FOLDER

store_option = click.option(
    "--store",
    "root",
    type=FOLDER,
    default=lambda: Path.home() / ".local/share/safegap-fleet",
    envvar="SAFEGAP_STORE",
    help="The store's folder. [default: $SAFEGAP_STORE, or ~/.local/share/safegap-fleet]",
)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Some cells come from a unit, so neither markup nor a control code in one is obeyed."""
    from rich import print as show
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, 2, 0, 0), pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(re.sub(r"[\0-\t\v-\x1f\x7f-\x9f]", "?", str(c))) for c in row))
    show(table)
