"""The arguments that every study takes, and what it does with its results."""

from collections.abc import Callable
from pathlib import Path

import click

from edge_app.cli.options import Command, config_option, out_folder_option, seed_option
from fleet_app.extras import require_extras

Folder = click.Path(exists=True, file_okay=False, path_type=Path)

model_option = click.option(
    "--model",
    "model_dir",
    type=Folder,
    help="Fit nothing: classify INPUT with the model in an earlier run's folder.",
)


def study_options(quick_help: str) -> Callable[[Command], Command]:
    """Gives `paths`, `out`, `config_path`, `seed`, `quick` and `as_json`."""
    inputs = click.Path(exists=True, path_type=Path)
    options = (
        click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=inputs),
        out_folder_option("Folder for results.json and report.html."),
        config_option("Replay drives with this config, not their own or the defaults."),
        seed_option("The same seed and input give the same results."),
        click.option("--quick", is_flag=True, help=quick_help),
        click.option("--json", "as_json", is_flag=True, help="Print the results, not a summary."),
    )

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def require_study_extras() -> None:
    require_extras(
        "this study",
        fleet=("jinja2", "matplotlib", "pyarrow", "sklearn"),
        train=("keras", "tensorflow", "imblearn", "skops"),
    )
