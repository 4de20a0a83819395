"""`safegap study actions`."""

from pathlib import Path

import click

from fleet_app.studies.options import Request, begin, model_option, study_options


@click.command()
@study_options("A trial run: the 1 s step only, and few epochs.")
@model_option
def actions(request: Request, model_dir: Path | None) -> None:
    """Learn each kind of trajectory's usual next action, and find those that stray from it.

    Each INPUT is a table of Basic Safety Messages in the Tampa layout or a folder of them, a fleet
    store, or drives. Stores and drives have a row a second, so the 0.5 s step is left out for them.
    """
    begin(request)
    from fleet_app.studies.actions.classify import classify
    from fleet_app.studies.actions.corpus import read_corpus
    from fleet_app.studies.actions.experiment import run_experiment
    from fleet_app.studies.actions.model import load_model, save_model
    from fleet_app.studies.actions.report import summary, write_report
    from fleet_app.studies.actions.results import FULL, QUICK
    from fleet_app.studies.results import write_results

    if model_dir:
        model, corpus = load_model(model_dir), read_corpus(request.paths, request.replay)
        click.echo(classify(model, corpus, request.out, request.as_json))
        return
    corpus = read_corpus(request.paths, request.replay)
    results, model = run_experiment(corpus, QUICK if request.quick else FULL, request.seed)
    save_model(model, request.out)
    text = write_results(results, request.out)
    write_report(results, request.out)
    click.echo(text if request.as_json else summary(results, request.out))
