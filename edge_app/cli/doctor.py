"""`safegap doctor`."""

import os
from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FOLDER, json_option, unit_config_option
from edge_app.errors import SafeGapError


@click.command()
@unit_config_option
@click.option(
    "--root",
    type=EXISTING_FOLDER,
    default="/",
    help="Look for the services, USB ports, /proc and /sys under this folder.",
)
@json_option
def doctor(config_path: Path, root: Path, as_json: bool) -> None:
    """Check the installation, parked with the engine running."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Or numpy starts a thread for each core.
    import msgspec

    from edge_app.field.doctor.exam import examine
    from edge_app.field.doctor.report import show

    def say(step: str) -> None:
        click.echo(f"{step}...", err=True)

    report = examine(config_path.absolute(), root.absolute(), say)
    if as_json:
        click.echo(msgspec.json.encode(report))
    else:
        show(report)
    if failures := [finding.check for finding in report.checks if finding.verdict == "FAIL"]:
        raise SafeGapError(
            f"{', '.join(failures)} failed; apply each fix, and run the doctor again"
        )
