"""`safegap map`. It imports its work only when run, as that needs an extra."""

from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FILE, FILE, json_option
from fleet_app.extras import require_extras


@click.command("map")
@click.argument("extract", type=EXISTING_FILE)
@click.option(
    "--out",
    required=True,
    type=FILE,
    help="The map, to copy to the unit and name as map.file in its config.",
)
@json_option
def map_command(extract: Path, out: Path, as_json: bool) -> None:
    """Build the offline speed-limit map.

    EXTRACT is OpenStreetMap data: .osm.pbf, .osm, .osm.gz or .osm.bz2.
    """
    require_extras("a map", fleet=("osmium",))
    from fleet_app.maps import report
    from fleet_app.maps.build import build_map

    with report.progress() as show:
        tally = build_map(extract, out, show)
    click.echo(report.as_json(tally, out) if as_json else report.as_text(tally, out))
