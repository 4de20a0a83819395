"""`safegap study actions`."""

from pathlib import Path

import click

from fleet_app.studies.options import model_option, require_study_extras, study_options


@click.command()
@study_options("A trial run: the 1 s step only, and few epochs.")
@model_option
def actions(
    paths: tuple[Path, ...],
    out: Path,
    config_path: Path | None,
    seed: int,
    quick: bool,
    as_json: bool,
    model_dir: Path | None,
) -> None:
    """Learn each kind of trajectory's usual next action, and find those that stray from it.

    Each INPUT is a table of Basic Safety Messages in the Tampa layout or a folder of them, a fleet
    store, or drives. Stores and drives have a row a second, so the 0.5 s step is left out for them.
    """
    require_study_extras()
    from edge_app.config import load_config
    from fleet_app.studies.actions.classify import classify
    from fleet_app.studies.actions.corpus import read_corpus
    from fleet_app.studies.actions.experiment import run_experiment
    from fleet_app.studies.actions.model import load_model, save_model
    from fleet_app.studies.actions.report import summary, write_report
    from fleet_app.studies.actions.results import FULL, QUICK
    from fleet_app.studies.results import write_results
    from fleet_app.studies.saved_model import check_out_folder

    config = load_config(config_path) if config_path else None
    if model_dir:
        click.echo(classify(load_model(model_dir), read_corpus(paths, config), out, as_json))
        return
    check_out_folder(out)
    corpus = read_corpus(paths, config)
    results, model = run_experiment(corpus, QUICK if quick else FULL, seed)
    save_model(model, out)
    text = write_results(results, out)
    write_report(results, out)
    click.echo(text if as_json else summary(results, out))
