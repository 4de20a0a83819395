"""`safegap study profiling`."""

from pathlib import Path

import click

from fleet_app.studies.options import require_study_extras, study_options


@click.command()
@study_options("A trial run: 2 s segments only, and few epochs.")
def profiling(
    paths: tuple[Path, ...],
    out: Path,
    config_path: Path | None,
    seed: int,
    quick: bool,
    as_json: bool,
) -> None:
    """Compare a DNN, an RNN and a CNN on segments of 1 to 10 s.

    Each INPUT is a drive CSV, a trip log or a folder of them. An index.csv with the columns file
    and group names the drivers; without one, each file is a driver. The i24 set is scored apart,
    and never trained on.
    """
    require_study_extras()
    from edge_app.config import Config, load_config
    from fleet_app.studies.drives import read_drives
    from fleet_app.studies.profiling.experiment import FULL, QUICK, run_experiment
    from fleet_app.studies.profiling.report import summary, write_report
    from fleet_app.studies.results import write_results

    config = load_config(config_path) if config_path else Config()
    out.mkdir(parents=True, exist_ok=True)  # Fail now, not after the last fit.
    corpus = read_drives(paths, out, config)
    results = run_experiment(corpus, config.rules, QUICK if quick else FULL, seed)
    text = write_results(results, out)
    write_report(results, out)
    click.echo(text if as_json else summary(results, out))
