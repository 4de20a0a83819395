"""Progress and results, for a terminal or a service's log."""

import sys

import click
import msgspec

from edge_app.upload.outbox import Report


def show_progress(name: str, done_bytes: int, size_bytes: int) -> None:
    """A terminal gets a running figure; a log gets one line a trip."""
    line = f"{name}  {done_bytes / 1e6:.2f} of {size_bytes / 1e6:.2f} MB"
    finished = done_bytes == size_bytes
    if sys.stdout.isatty():
        click.echo(f"\r\x1b[K{line}", nl=finished)
    elif finished:
        click.echo(line)


def show_report(report: Report, as_json: bool) -> None:
    if as_json:
        click.echo(msgspec.json.encode(report).decode())
        return
    if sys.stdout.isatty():
        click.echo("\r\x1b[K", nl=False)
    for name, problem in report.failed.items():
        click.echo(f"{name} was not sent: {problem}")
    if report.schedule_taken:
        click.echo(
            f"Took revision {report.schedule_taken} of the schedule; it applies from the next trip."
        )
    copied = f", {len(report.copied)} on the stick" if report.copied else ""
    click.echo(f"Trips: {len(report.sent)} sent{copied}, {report.waiting} without a receipt.")
    if report.unsealed:
        click.echo(
            f"{report.unsealed} more not sealed: under way, or left for `safegap run` to seal."
        )
