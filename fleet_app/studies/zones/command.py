"""`safegap study zones`."""

from pathlib import Path

import click

from edge_app.errors import SafeGapError
from fleet_app.studies.options import Request, begin, model_option, study_options


@click.command()
@study_options("A trial run: small forests, and little training.")
@model_option
@click.option(
    "--trip-means", is_flag=True, help="Give each interval its trip's mean speed and events."
)
@click.option(
    "--exhaustive",
    is_flag=True,
    help="Run all the paper's epochs, and grow trees on every example. It may take hours.",
)
def zones(
    request: Request,
    model_dir: Path | None,
    trip_means: bool,
    exhaustive: bool,
) -> None:
    """Predict the safety zone of each 30 s from speed, trip distance and harsh events.

    Each INPUT is a fleet store, a drive, a folder of drives, or a table of intervals (CSV or xlsx)
    with the paper's column names: GPS_spd_mean, GPS_distances_sum, DEM_evt_ha_lvl_L_mean,
    DEM_evt_hb_lvl_L_mean, and zone (0, 1 or 2). Columns named driver, trip, start_s and phase add
    the split by driver, sequences and phases. The i24 set is scored apart, and never trained on.
    """
    if request.quick and exhaustive:
        raise SafeGapError("--quick and --exhaustive are opposites; give one")
    if model_dir and (request.quick or exhaustive or trip_means):
        raise SafeGapError("--model fits nothing; leave out --quick, --exhaustive and --trip-means")
    begin(request)
    from fleet_app.studies.results import write_results
    from fleet_app.studies.zones.classify import classify
    from fleet_app.studies.zones.experiment import run_experiment
    from fleet_app.studies.zones.reading import read_intervals
    from fleet_app.studies.zones.report import summary, write_report
    from fleet_app.studies.zones.results import EXHAUSTIVE, FULL, QUICK

    if model_dir:
        click.echo(classify(request, model_dir))
        return
    plan = QUICK if request.quick else EXHAUSTIVE if exhaustive else FULL
    results = run_experiment(
        read_intervals(request.paths, request.replay, trip_means), plan, request.seed, request.out
    )
    text = write_results(results, request.out)
    write_report(results, request.out)
    click.echo(text if request.as_json else summary(results, request.out))
