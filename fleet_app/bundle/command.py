"""`safegap fleet bundle`. It imports its work only when run, as that needs an extra."""

from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FILE, json_option, out_folder_option
from fleet_app.extras import require_extras


@click.command()
@out_folder_option("The kit, such as a USB stick. Gets `install` and `bundle`; `units` is kept.")
@click.option(
    "--platform",
    "machine",
    type=click.Choice(["aarch64", "x86_64"]),
    default="aarch64",
    show_default=True,
    help="aarch64 is a Pi with a 64-bit OS; x86_64 is for rehearsing on a PC.",
)
@click.option(
    "--deb",
    "debs",
    multiple=True,
    type=EXISTING_FILE,
    help="A Debian package that the Pi's image lacks, such as python3-rpi-lgpio. Repeatable.",
)
@json_option
def bundle(out: Path, machine: str, debs: tuple[Path, ...], as_json: bool) -> None:
    """Gather SafeGap for installing with no signal.

    One bundle serves Raspberry Pi OS Bookworm and Trixie. Making it needs the internet.
    """
    require_extras("a bundle", fleet=("hatchling", "pip"))
    import msgspec

    from fleet_app.bundle.build import build_bundle
    from fleet_app.progress import say

    report = build_bundle(out, machine, debs, say)
    click.echo(msgspec.json.encode(report) if as_json else report.as_text())
