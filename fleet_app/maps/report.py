"""What `safegap map` shows: progress on standard error, then what went into the map."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

import click
from rich.console import Console

from edge_app.speed_map.tiles import CREDIT, FORMAT_VERSION
from fleet_app.maps.build import Tally

PLAIN_LINE_EVERY_S = 5.0
VALUES_SHOWN = 5


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and a plain line now and then in a log."""
    console = Console(stderr=True)
    if console.is_interactive:
        with console.status("Starting") as status:
            yield status.update
        return
    shown_s = monotonic()

    def show(line: str) -> None:
        nonlocal shown_s
        if monotonic() - shown_s >= PLAIN_LINE_EVERY_S:
            shown_s = monotonic()
            click.echo(line, err=True)

    yield show


def as_json(tally: Tally, out: Path) -> str:
    report = {
        "file": str(out),
        "format_version": FORMAT_VERSION,
        **vars(tally),
        "unusable": tally.unusable.total(),
        "unusable_values": dict(tally.unusable.most_common()),
        "credit": CREDIT,
    }
    return json.dumps(report, indent=2)


def as_text(tally: Tally, out: Path) -> str:
    lines = [
        f"Roads: {tally.roads:,}, of which {tally.limited:,} have a limit, "
        f"{tally.unlimited:,} are unlimited and {tally.untagged:,} have no limit mapped"
    ]
    if tally.unusable:
        common = tally.unusable.most_common(VALUES_SHOWN)
        values = ", ".join(f"{value[:40]!r} ({count:,})" for value, count in common)
        more = ", ..." if len(tally.unusable) > VALUES_SHOWN else ""
        lines.append(
            f"Unusable limits, kept as unknown: {tally.unusable.total():,}: {values}{more}"
        )
    if tally.incomplete:
        lines.append(f"Cut by the extract's edge: {tally.incomplete:,}")
    lines += [f"Map: {click.format_filename(out)}, {tally.size_bytes / 1e6:,.2f} MB", CREDIT]
    return "\n".join(lines)
