"""`safegap fleet bundle`. It imports its work only when run, as that needs an extra."""

from pathlib import Path

import click

from edge_app.cli.options import out_folder_option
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
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Debian package that the Pi's image lacks, such as python3-rpi-lgpio. Repeatable.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def bundle(out: Path, machine: str, debs: tuple[Path, ...], as_json: bool) -> None:
    """Gather SafeGap for installing with no signal.

    One bundle serves Raspberry Pi OS Bookworm and Trixie. Making it needs the internet.
    """
    require_extras("a bundle", fleet=("hatchling", "pip"))
    import msgspec

    from fleet_app.bundle.build import build_bundle

    report = build_bundle(out, machine, debs, lambda line: click.echo(line, err=True))
    click.echo(msgspec.json.encode(report) if as_json else report.as_text())
