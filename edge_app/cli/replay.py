"""`safegap replay`."""

from pathlib import Path

import click

from edge_app.cli.options import FILE, FOLDER
from edge_app.drives.mapping_option import ColumnMapping, mapping_option
from edge_app.errors import SafeGapError

# Unchecked, so that one missing or unreadable path does not stop the other drives.
ANY_PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=ANY_PATH)
@click.option(
    "--out",
    metavar="DIR",
    required=True,
    type=FOLDER,
    help="Gets a folder of results for each drive.",
)
@click.option(
    "--config",
    "config_path",
    type=FILE,
    help="Thresholds, model and map. Default: a trip log's own, or the built-in ones.",
)
@mapping_option
@click.option("--recorded", is_flag=True, help="Write what a trip log's live run recorded.")
@click.option("--json", "as_json", is_flag=True, help="Print the total as JSON.")
def replay(
    paths: tuple[Path, ...],
    out: Path,
    config_path: Path | None,
    mapping: ColumnMapping | None,
    recorded: bool,
    as_json: bool,
) -> None:
    """Run the engine over recorded drives.

    Each PATH is a drive CSV, a trip log, an OBD app's export, a GPX or NMEA track, a Mobileye CAN
    log, any other table (see --column), or a folder to search for them.
    """
    from contextlib import closing

    from edge_app.cli.replay_report import Report
    from edge_app.config import load_config
    from edge_app.drives.batch import replay_all
    from edge_app.drives.search import plan_replay
    from edge_app.speed_map.roads import RoadMap

    if recorded and config_path:
        raise click.UsageError("--recorded runs no engine, so it takes no --config; drop one.")
    config = load_config(config_path) if config_path else None
    if config and config.map:  # A bad map is said once, not for each drive.
        RoadMap(Path(config.map.file)).close()
    plan = plan_replay(paths, out, mapping, trip_logs_only=recorded)
    if not plan.jobs and not plan.failures:
        wanted = "trip logs (.mcap)"
        if not recorded:
            wanted += ", Mobileye CAN logs, app exports, GPS tracks, or tables with --column"
        raise SafeGapError(f"no drive in {', '.join(map(str, paths))}; name a folder of {wanted}")
    if plan.jobs:
        out.mkdir(parents=True, exist_ok=True)
    with Report(plan) as report, closing(replay_all(plan.jobs, config, recorded)) as outcomes:
        for job, outcome in outcomes:
            report.add(job, outcome)
    if as_json:
        click.echo(report.as_json())
    elif report.drives:
        click.echo(report.as_text(out))
    if report.failures:
        raise SystemExit(1)
