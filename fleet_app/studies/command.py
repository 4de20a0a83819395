"""`safegap study`. Each study imports its work only when run, as it needs extras."""

from pathlib import Path

import click

from edge_app.cli.options import config_option, out_folder_option, seed_option
from fleet_app.extras import require_extras

MODULES_BY_EXTRA = {"fleet": ("jinja2", "matplotlib"), "train": ("keras", "tensorflow")}


@click.group()
def study() -> None:
    """Repeat a published experiment on your drives."""


@study.command()
@click.argument(
    "paths",
    metavar="INPUT...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@out_folder_option("Folder for results.json and report.html.")
@config_option("Label with this config's [rules], not the defaults.")
@seed_option("The same seed and drives give the same results.")
@click.option("--quick", is_flag=True, help="A trial run: 2 s segments only, and few epochs.")
@click.option("--json", "as_json", is_flag=True, help="Print the results, not a summary.")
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
    require_extras("this study", **MODULES_BY_EXTRA)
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
