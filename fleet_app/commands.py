"""The desk's commands. Each imports its work only when run, as it may need an extra."""

import json
from pathlib import Path

import click

from edge_app.cli.options import (
    EXISTING_FILE,
    EXISTING_PATH,
    config_option,
    out_folder_option,
    seed_option,
)
from fleet_app.extras import require_extras


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=EXISTING_PATH)
@out_folder_option("Folder for the model, its manifest and its card.")
@config_option("Label with this config's [rules], not the defaults.")
@click.option(
    "--corrections",
    type=EXISTING_FILE,
    help="A CSV of corrected labels, with the columns file, start_s, end_s and aggressive.",
)
@seed_option("The same seed and drives give the same model.")
@click.option("--json", "as_json", is_flag=True, help="Print the manifest, not a summary.")
def train(
    paths: tuple[Path, ...],
    out: Path,
    config_path: Path | None,
    corrections: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Train the CNN that labels segments and forecasts the headway, and convert it to int8.

    Each PATH is a drive CSV, a trip log or a folder of them. Synthetic drives are always added;
    with no PATH they are all there is. An index.csv with the columns file, group and dataset keeps
    each group within one split. The i24 set is scored, but never trained on.
    """
    require_extras("training", train=("tensorflow", "keras"))
    from edge_app.config import Config, load_config
    from fleet_app.training.card import summary
    from fleet_app.training.pipeline import train_model

    config = load_config(config_path) if config_path else Config()
    manifest = train_model(paths, out, config.rules, seed, corrections)
    click.echo(json.dumps(manifest, indent=2) if as_json else summary(manifest, out))
