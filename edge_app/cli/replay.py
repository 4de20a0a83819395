"""safegap replay"""

from pathlib import Path

import click

from edge_app.errors import SafeGapError

# Unchecked, so that one missing or unreadable path does not stop the other drives.
ANY_PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=ANY_PATH)
@click.option(
    "--out",
    metavar="DIR",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    help="Gets a folder of results for each drive.",
)
@click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Thresholds, model and map. Default: a trip log's own, or the built-in ones.",
)
@click.option("--recorded", is_flag=True, help="Write what a trip log's live run recorded.")
@click.option("--json", "as_json", is_flag=True, help="Print the total as JSON.")
def replay(
    paths: tuple[Path, ...], out: Path, config_path: Path | None, recorded: bool, as_json: bool
) -> None:
    """Run the engine over recorded drives.

    Each PATH is a drive CSV, a trip log, a Mobileye CAN log (candump, ASC or BLF), or a folder to
    search for them.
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
    plan = plan_replay(paths, out, trip_logs_only=recorded)
    if not plan.jobs and not plan.failures:
        wanted = "trip logs (.mcap)"
        if not recorded:
            wanted += ", Mobileye CAN logs or CSV files with time_s and speed_kmh columns"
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
