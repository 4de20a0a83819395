"""safegap report"""

from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FILE, FILE, config_option, json_option
from edge_app.drives.mapping_option import ColumnMapping, mapping_option
from edge_app.wording import counted
from fleet_app.extras import require_extras
from fleet_app.timezone_option import timezone_option


@click.command()
@click.argument("path", type=EXISTING_FILE)
@click.option(
    "--out",
    type=FILE,
    help="The HTML file. Default: the log's name with .html, in the current folder.",
)
@config_option("Replay with these thresholds, model and map. Default: what a unit recorded.")
@mapping_option
@timezone_option
@click.option("--show-ends", is_flag=True, help="Keep the 300 m round the ends and stays.")
@json_option
def report(
    path: Path,
    out: Path | None,
    config_path: Path | None,
    mapping: ColumnMapping | None,
    timezone: str | None,
    show_ends: bool,
    as_json: bool,
) -> None:
    """Turn one log into a single HTML file that opens offline.

    PATH is a unit's trip log, or any other file that `safegap replay` reads.
    """
    require_extras("a report", fleet=("pyarrow", "plotly", "jinja2"))
    import msgspec

    from edge_app.config import load_config
    from edge_app.drives.files import drive_stem, read_drive
    from fleet_app.pages.render import duration, number
    from fleet_app.report.out_file import check_replaceable, write_report
    from fleet_app.report.page import render_report
    from fleet_app.report.progress import with_progress
    from fleet_app.report.summary import rates
    from fleet_app.tables.derive import derive_tables

    out = out or Path(f"{drive_stem(path)}.html")
    check_replaceable(out, path)
    config = load_config(config_path) if config_path else None
    drive = with_progress(read_drive(path, config, mapping))
    tables = derive_tables(drive, path, config, timezone=timezone)
    write_report(out, render_report(tables, standalone=True, show_ends=show_ends))
    trip = tables.trips.to_pylist(maps_as_pydicts="strict")[0]
    if as_json:
        unknown = {rate.name: rate.unknown_because for rate in rates(trip) if rate.unknown_because}
        found = {"report": str(out), "trip": trip, "unknown_because": unknown}
        click.echo(msgspec.json.format(msgspec.json.encode(found)))
        return
    for note in trip["notes"]:
        click.echo(f"Note: {note}", err=True)
    km, score, due = trip["distance_km"], trip["total_score"], trip["alerts_due"]
    distance = "no speed" if km is None else f"{number(km, 1)} km"
    click.echo(
        f"Wrote {out}: {duration(trip['duration_s'])}, {distance}, "
        f"{counted(due, 'alert')}, score {'unknown' if score is None else number(score)}."
    )
