"""`safegap study profiling`."""

import click

from fleet_app.studies.options import Request, begin, study_options


@click.command()
@study_options("A trial run: 2 s segments only, and few epochs.")
def profiling(request: Request) -> None:
    """Compare a DNN, an RNN and a CNN on segments of 1 to 10 s.

    Each INPUT is a drive CSV, a trip log or a folder of them. An index.csv with the columns file
    and group names the drivers; without one, each file is a driver. The i24 set is scored apart,
    and never trained on.
    """
    begin(request)
    from edge_app.config import Config
    from fleet_app.studies.drives import read_drives
    from fleet_app.studies.profiling.experiment import FULL, QUICK, run_experiment
    from fleet_app.studies.profiling.report import summary, write_report
    from fleet_app.studies.results import write_results

    config = request.replay.config or Config()
    corpus = read_drives(request.paths, request.out, config, request.mapping)
    results = run_experiment(corpus, config.rules, QUICK if request.quick else FULL, request.seed)
    text = write_results(results, request.out)
    write_report(results, request.out)
    click.echo(text if request.as_json else summary(results, request.out))
