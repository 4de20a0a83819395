"""`safegap fleet password`."""

import sys
from pathlib import Path

import click

from fleet_app.receiver.terminal import store_option


@click.command()
@store_option
def password(root: Path) -> None:
    """Set the dashboard's password, and log everyone out. It is asked for, or read from a pipe."""
    from fleet_app.dashboard.access import Access
    from fleet_app.receiver.registry import Registry

    if sys.stdin.isatty():
        typed = click.prompt("New password", hide_input=True, confirmation_prompt=True)
    else:
        typed = sys.stdin.readline().rstrip("\r\n")
    Access(Registry(root, create=True)).set_password(typed)
    click.echo(f"The dashboard of {root} has its new password. Every session has ended.")
