"""`safegap study zones`."""

from pathlib import Path

import click

from edge_app.errors import SafeGapError
from fleet_app.studies.options import model_option, require_study_extras, study_options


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
    paths: tuple[Path, ...],
    out: Path,
    config_path: Path | None,
    seed: int,
    quick: bool,
    as_json: bool,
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
    if quick and exhaustive:
        raise SafeGapError("--quick and --exhaustive are opposites; give one")
    if model_dir and (quick or exhaustive or trip_means):
        raise SafeGapError("--model fits nothing; leave out --quick, --exhaustive and --trip-means")
    require_study_extras()
    from edge_app.config import load_config
    from fleet_app.studies.results import write_results
    from fleet_app.studies.saved_model import check_out_folder
    from fleet_app.studies.zones.classify import classify
    from fleet_app.studies.zones.experiment import run_experiment
    from fleet_app.studies.zones.reading import read_intervals
    from fleet_app.studies.zones.report import summary, write_report
    from fleet_app.studies.zones.results import EXHAUSTIVE, FULL, QUICK

    config = load_config(config_path) if config_path else None
    if model_dir:
        click.echo(classify(paths, config, model_dir, out, as_json))
        return
    check_out_folder(out)
    plan = QUICK if quick else EXHAUSTIVE if exhaustive else FULL
    results = run_experiment(read_intervals(paths, config, trip_means), plan, seed, out)
    text = write_results(results, out)
    write_report(results, out)
    click.echo(text if as_json else summary(results, out))
