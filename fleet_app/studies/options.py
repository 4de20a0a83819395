"""The arguments that every study takes, and what it does with its results."""

from collections.abc import Callable

import click

from edge_app.cli.options import (
    EXISTING_FOLDER,
    EXISTING_PATH,
    Command,
    config_option,
    out_folder_option,
    seed_option,
)
from fleet_app.extras import require_extras

model_option = click.option(
    "--model",
    "model_dir",
    type=EXISTING_FOLDER,
    help="Fit nothing: classify INPUT with the model in an earlier run's folder.",
)


def study_options(quick_help: str) -> Callable[[Command], Command]:
    """Gives `paths`, `out`, `config_path`, `seed`, `quick` and `as_json`."""
    options = (
        click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=EXISTING_PATH),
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
