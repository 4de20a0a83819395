"""The warehouse's commands. Each imports its work only when run, as it needs an extra."""

import json
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FOLDER, EXISTING_PATH, FILE, config_option, json_option
from edge_app.core.samples import TrialPhase
from edge_app.drives.mapping_option import ColumnMapping, mapping_option
from edge_app.schedule import PHASES
from edge_app.wording import printable
from fleet_app.extras import require_extras
from fleet_app.receiver.terminal import store_option
from fleet_app.tables.participant import participant_name
from fleet_app.timezone_option import timezone_option

MOST_NOTES = 20

cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers do the work."
)
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1000), help="Processes here. [default: one for each core]"
)


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@store_option
@click.option(
    "--participant",
    metavar="ID",
    type=participant_name,
    help="Who drove. [default: a log's own, or unnamed]",
)
@click.option("--phase", type=click.Choice(PHASES, case_sensitive=False), help="Of the trial.")
@config_option("Thresholds, model and map to replay each PATH with.")
@mapping_option
@timezone_option
@click.option("--retry", is_flag=True, help="Try the trips that were set aside again.")
@click.option("--rebuild", is_flag=True, help="Derive every table again from the raw files.")
@click.option(
    "--thresholds",
    "study_dir",
    metavar="FOLDER",
    type=EXISTING_PATH,
    help="Flag all trips, old and new, by what `safegap study harsh-events` wrote there.",
)
@click.option("--reset-thresholds", is_flag=True, help="Flag them by the published rates again.")
@cluster_option
@workers_option
@json_option
def ingest(
    paths: tuple[Path, ...],
    root: Path,
    participant: str | None,
    phase: TrialPhase | None,
    config_path: Path | None,
    mapping: ColumnMapping | None,
    timezone: str | None,
    retry: bool,
    rebuild: bool,
    study_dir: Path | None,
    reset_thresholds: bool,
    cluster: str | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Add waiting uploads, and any drives that you name, to the tables.

    Each PATH is anything that `safegap replay` reads, or a folder. The store keeps a copy.
    """
    _need_fleet_extra()
    from edge_app.config import load_config
    from edge_app.model import load_model
    from fleet_app.progress import track
    from fleet_app.receiver.registry import Registry
    from fleet_app.tables.flags import DEFAULT_THRESHOLDS
    from fleet_app.warehouse.dispatch import Crew
    from fleet_app.warehouse.imports import Taken, take_in
    from fleet_app.warehouse.ingest import ingest_pending
    from fleet_app.warehouse.task import Reading
    from fleet_app.warehouse.thresholds import put_in_force, read_fitted
    from fleet_app.warehouse.warehouse import Warehouse

    if not paths and (participant or phase or config_path or mapping or timezone):
        raise click.UsageError(
            "--participant, --phase, --config, --column and --timezone need a PATH."
        )
    if participant is not None and not (participant := participant.strip()):
        raise click.UsageError("--participant is empty; name the driver.")
    if study_dir and reset_thresholds:
        raise click.UsageError("Give --thresholds or --reset-thresholds, not both.")
    thresholds = read_fitted(study_dir) if study_dir else DEFAULT_THRESHOLDS
    config = load_config(config_path).for_the_record() if config_path else None
    if config and config.model.dir:
        load_model(config)
    Registry(root, create=bool(paths))
    warehouse, taken = Warehouse(root), Taken()
    if study_dir or reset_thresholds:
        with warehouse.writing():  # Not in the middle of an export.
            put_in_force(warehouse.registry, thresholds)
        click.echo(thresholds.describe(), err=as_json)
    if paths:
        reading = Reading(phase, config, mapping, timezone)
        taken = take_in(warehouse, paths, participant, reading, partial(track, doing="Copying"))
    crew = Crew(cluster, workers, partial(track, doing="Ingesting"))
    result = ingest_pending(root, crew, retry=retry, rebuild=rebuild)
    failed, all_aside = taken.failed + result.failed, warehouse.set_aside()
    _say_notes(result.notes, taken.passed_over)
    _say_problems("set aside", result.set_aside)
    _say_problems("could not ingest", failed)
    counts = {
        "already_held": taken.already_held,
        "passed_over": len(taken.passed_over),
        "waiting": warehouse.waiting(),
    }
    if as_json:
        lists = {"failed": failed, "all_set_aside": all_aside}
        others = {"passed_over_files": [str(path) for path in taken.passed_over]}
        click.echo(json.dumps(asdict(result) | counts | lists | others))
    else:
        parts = [f"{result.trips:,} ingested ({result.duration_s / 3600:,.1f} h)"]
        counts["set_aside_in_all"] = len(all_aside)
        parts += [f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n]
        click.echo(f"Trips: {', '.join(parts)}.")
    if failed or result.set_aside:
        raise SystemExit(1)


@click.command()
@click.argument("sql")
@store_option
@click.option("--show-ends", is_flag=True, help="Show the 300 m round trips' ends and stays.")
@json_option
def query(sql: str, root: Path, show_ends: bool, as_json: bool) -> None:
    """Ask the tables a question in DuckDB's SQL. "SHOW TABLES" lists them."""
    _need_fleet_extra()
    from fleet_app.warehouse.answers import show_answer
    from fleet_app.warehouse.warehouse import Warehouse

    show_answer(Warehouse(root), sql, show_ends, as_json)


@click.command("what-if")
@store_option
@config_option("The keys to change. Each trip keeps its own value of the others.")
@click.option(
    "--model",
    "model_dir",
    type=EXISTING_FOLDER,
    help="A folder that `safegap train` wrote.",
)
@click.option(
    "--out",
    type=FILE,
    help="A CSV file for every alert that came or went.",
)
@cluster_option
@workers_option
@json_option
def what_if(
    root: Path,
    config_path: Path | None,
    model_dir: Path | None,
    out: Path | None,
    cluster: str | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Replay every trip under another config or model, and show the difference in alerts."""
    _need_fleet_extra()
    from fleet_app.progress import track
    from fleet_app.warehouse import what_if_report
    from fleet_app.warehouse.change import read_change
    from fleet_app.warehouse.dispatch import Crew
    from fleet_app.warehouse.warehouse import Warehouse
    from fleet_app.warehouse.what_if import what_if as replay_fleet

    if not config_path and not model_dir:
        raise click.UsageError("Give --config, --model or both.")
    if out and out.suffix.lower() != ".csv":
        raise click.UsageError("--out is a CSV file; end its name in .csv.")
    change, warehouse = read_change(config_path, model_dir), Warehouse(root)
    crew = Crew(cluster, workers, partial(track, doing="Replaying"))
    with what_if_report.keeping(out) if out else nullcontext(len) as keep:
        report = replay_fleet(warehouse, change, crew, keep)
    for note in report["notes"]:
        click.echo(printable(f"note: {note}"), err=True)
    _say_problems("could not replay", report["failed"])
    if as_json:
        click.echo(json.dumps(report))
    elif report["trips"]:
        what_if_report.show(report)
    if report["failed"]:
        raise SystemExit(1)


def _say_notes(notes: dict[str, list[str]], passed_over: list[Path]) -> None:
    """A note that many files share is said once. Those that name an option to give come first."""
    from fleet_app.warehouse.imports import some_names

    ordered = sorted(notes, key=lambda note: "--" not in note)
    lines = [f"{some_names([*map(Path, notes[note])])}: {note}" for note in ordered[:MOST_NOTES]]
    if len(notes) > MOST_NOTES:
        lines.append(f"{len(notes) - MOST_NOTES:,} more are in the notes column of trips")
    if passed_over:
        lines.append(
            f"passed over {some_names(passed_over)}; "
            "name one by itself to see why, or give a table's columns with --column"
        )
    for line in lines:
        click.echo(printable(f"note: {line}"), err=True)


def _say_problems(what: str, problems: list[dict[str, str]]) -> None:

    for problem in problems:
        file, reason = problem["file"], problem["reason"]
        line = f"{what}: {reason}" if file in reason else f"{what} {file}: {reason}"
        click.echo(printable(f"safegap: {line}"), err=True)


def _need_fleet_extra() -> None:
    require_extras("the fleet's store", fleet=("duckdb", "pyarrow"))
