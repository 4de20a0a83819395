"""Progress on standard error: a bar on a terminal, plain lines in a log."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import click
import rich.progress
from rich.console import Console

Item = TypeVar("Item")


def say(line: str) -> None:
    click.echo(line, err=True)


def track(items: Sequence[Item], doing: str) -> Iterable[Item]:
    if items:
        say(f"{doing}: {len(items)}")
    return bar(items, doing)


def bar(items: Sequence[Item], doing: str) -> Iterable[Item]:
    """Leaves nothing behind, and nothing in a log."""
    console = Console(stderr=True)
    if not console.is_interactive:
        return items
    return rich.progress.track(items, doing, console=console, transient=True)
