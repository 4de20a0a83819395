"""`safegap study harsh-events`."""

import json
from pathlib import Path

import click

from fleet_app.studies.harsh_events.paper import BEST_MODEL, SETTINGS
from fleet_app.studies.options import Request, begin, model_option, study_options


@click.command()
@study_options("A trial run: few trees and epochs.")
@click.option("--grid-search", is_flag=True, help="Tune each model, from the paper's settings.")
@click.option(
    "--predictor",
    "predictors",
    metavar="COLUMN",
    multiple=True,
    help="Repeat it for each. [default: the five most important]",
)
@click.option(
    "--min-km",
    type=click.FloatRange(0, 10_000),
    default=0,
    help="Leave out shorter trips. The paper's shortest was 0.5 km.",
)
@click.option(
    "--keep",
    type=click.Choice(list(SETTINGS), case_sensitive=False),
    help=f"The model to save. [default: {BEST_MODEL}, the paper's best]",
)
@model_option
def harsh_events(
    request: Request,
    grid_search: bool,
    predictors: tuple[str, ...],
    min_km: float,
    keep: str | None,
    model_dir: Path | None,
) -> None:
    """Find the harsh-event rates that mark a dangerous trip, and predict such trips.

    Each INPUT is a fleet store, a drive or app log, a folder of those, or a table of trips (CSV or
    xlsx) with "ha/100 km", "hb/100 km" and any other columns of the paper's Table A1.

    `safegap fleet ingest --thresholds OUT` then makes a store flag its trips by those rates.
    """
    if model_dir and (grid_search or predictors or min_km or keep):
        raise click.UsageError(
            "--model fits nothing; leave out --grid-search, --predictor, --min-km and --keep."
        )
    begin(request)
    from fleet_app.studies.harsh_events import saved
    from fleet_app.studies.harsh_events.experiment import run_experiment
    from fleet_app.studies.harsh_events.predictors import named_predictors
    from fleet_app.studies.harsh_events.report import summary, write_report
    from fleet_app.studies.harsh_events.results import Plan
    from fleet_app.studies.harsh_events.trips import read_trips
    from fleet_app.studies.results import write_results

    if model_dir:
        model = saved.load(model_dir)
        counts = saved.classify(
            model, read_trips(request.paths, request.replay, model.predictors), request.out
        )
        click.echo(json.dumps(counts) if request.as_json else saved.summary(counts, request.out))
        return
    plan = Plan(
        request.quick, grid_search, named_predictors(predictors), min_km, keep or BEST_MODEL
    )
    results, model = run_experiment(read_trips(request.paths, request.replay), plan, request.seed)
    saved.save(model, request.out)
    text = write_results(results, request.out)
    write_report(results, request.out)
    click.echo(text if request.as_json else summary(results, request.out))
