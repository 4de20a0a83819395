"""`safegap upload`."""

import math
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event

import click

from edge_app.cli.options import EXISTING_FOLDER, unit_config_option
from edge_app.errors import SafeGapError


@click.command()
@unit_config_option
@click.option(
    "--seconds",
    "limit_s",
    type=click.FloatRange(0, 86_400, min_open=True),
    help="Keep trying for this long at most; the next run resumes.",
)
@click.option("--watch", "watching", is_flag=True, help="Stay, and send each trip once sealed.")
@click.option(
    "--usb",
    "stick",
    type=EXISTING_FOLDER,
    help="Use no network: take receipts from the stick mounted here, and copy trips to it.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each pass as a JSON line.")
def upload(
    config_path: Path, limit_s: float | None, watching: bool, stick: Path | None, as_json: bool
) -> None:
    """Send sealed trips to the fleet, and keep their receipts."""
    if (limit_s is not None) + watching + (stick is not None) > 1:
        raise click.UsageError("Give only one of --seconds, --watch and --usb.")
    if limit_s and math.isnan(limit_s):
        raise click.UsageError("--seconds needs a number.")
    _give_way()
    from edge_app.config import load_config
    from edge_app.unit.heap import trim_heap
    from edge_app.upload.backoff import Backoff
    from edge_app.upload.display import show_progress, show_report
    from edge_app.upload.link import Link, read_token, token_path
    from edge_app.upload.outbox import Report, count_unsealed
    from edge_app.upload.protocol import signing_key
    from edge_app.upload.schedule import send_within, watch
    from edge_app.upload.sender import Sender, no_progress
    from edge_app.upload.stick import exchange

    config = load_config(config_path)
    if not (settings := config.upload):
        raise SafeGapError(f"{config_path} has no [upload]; add one, with url and token_file")
    unit, log_dir, stop = config.unit.id, Path(config.log.dir).expanduser(), Event()
    token_file = token_path(config)
    if not token_file.exists():
        raise SafeGapError(
            f"{token_file} is missing; put there what `safegap fleet token add {unit}` prints"
        )
    progress = no_progress if as_json else show_progress

    def new_sender() -> Sender:
        token = read_token(token_file)  # Each pass, so that a new token needs no restart.
        link = Link(settings.url, unit, token, settings.ca_file)
        return Sender(
            log_dir, unit, signing_key(token), link, stop, Backoff(), progress, config.trial
        )

    def show(report: Report) -> None:
        report.unsealed = count_unsealed(log_dir)
        show_report(report, as_json)

    def show_pass(report: Report) -> None:
        show(report)
        if report.problem:
            click.echo(f"safegap: {report.problem}", err=True)

    if watching:
        # There is nothing to finish first: an upload may be cut at any point.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
        trim_heap()
        watch(new_sender, log_dir, stop, show_pass)
        return
    if stick:
        key = signing_key(read_token(token_file))
        report = exchange(log_dir, unit, key, stick, progress, config.trial)
    elif limit_s:
        report = send_within(new_sender(), log_dir, stop, limit_s)
    else:
        report = new_sender().run()
    show(report)
    if report.problem:
        raise SafeGapError(report.problem)
    for name, problem in report.failed.items():
        raise SafeGapError(f"{name} was not sent: {problem}")


def _give_way() -> None:
    """The warnings share this CPU, and the recorder this SD card."""
    os.nice(19)
    if sys.platform == "linux":  # Its disk priority follows from this.
        with suppress(OSError):  # Some containers forbid it.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
