"""The arguments that every study takes, and what it does with its results."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_app.cli.options import (
    EXISTING_FOLDER,
    EXISTING_PATH,
    config_option,
    out_folder_option,
    seed_option,
)
from edge_app.drives.mapping_option import ColumnMapping, mapping_option
from edge_app.errors import SafeGapError
from fleet_app.extras import require_extras

if TYPE_CHECKING:
    pass
from fleet_app.studies.replay import Replay


@dataclass(frozen=True)
class Request:
    paths: tuple[Path, ...]
    out: Path
    config_path: Path | None
    mapping: ColumnMapping | None
    seed: int
    quick: bool
    as_json: bool

    @property
    def replay(self) -> "Replay":
        from edge_app.config import load_config
        from fleet_app.studies.replay import Replay

        return Replay(load_config(self.config_path) if self.config_path else None, self.mapping)


model_option = click.option(
    "--model",
    "model_dir",
    type=EXISTING_FOLDER,
    help="Fit nothing: classify INPUT with the model in an earlier run's folder.",
)


def study_options(quick_help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives the command a `Request`, as its first argument."""
    options = (
        click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=EXISTING_PATH),
        out_folder_option("Folder for results.json and report.html."),
        config_option("Replay drives with this config, not their own or the defaults."),
        mapping_option,
        seed_option("The same seed and input give the same results."),
        click.option("--quick", is_flag=True, help=quick_help),
        click.option("--json", "as_json", is_flag=True, help="Print the results, not a summary."),
    )

    def add(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_request(**given: Any) -> None:
            command(Request(*(given.pop(field.name) for field in fields(Request))), **given)

        decorated: Callable[..., None] = with_request
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return add


def require_study_extras() -> None:
    require_extras(
        "this study",
        fleet=("jinja2", "matplotlib", "pyarrow", "sklearn"),
        train=("keras", "tensorflow", "imblearn", "skops"),
    )


def begin(request: Request) -> None:
    """Call it before any work, so that no run fails after its last fit."""
    require_study_extras()
    from fleet_app.studies.inputs import is_store
    from fleet_app.studies.saved_model import check_out_folder

    out = request.out
    if any(map(is_store, (out, *out.resolve().parents))):
        raise SafeGapError(f"{out} is in the store, where erasure would miss it; use another --out")
    check_out_folder(out)
