"""`safegap scorecard`. It imports its work only when run, as that needs an extra."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from edge_app.cli.options import EXISTING_FOLDER, config_option, out_folder_option, seed_option
from fleet_app.extras import require_extras


@click.command()
@click.argument("drives_dir", required=False, type=EXISTING_FOLDER)
@out_folder_option("Folder for results.json, scorecard.md and scorecard.png.")
@config_option(
    "Run our engine with this config. Both sensitivities are scored, whichever it names."
)
@seed_option("Draws the scenarios and their sensor noise.")
@click.option(
    "--no-refit", is_flag=True, help="Score the config's own weights, not cross-validated fits."
)
@click.option("--json", "as_json", is_flag=True, help="Print results.json, not the tables.")
def scorecard(
    drives_dir: Path | None,
    out: Path,
    config_path: Path | None,
    seed: int,
    no_refit: bool,
    as_json: bool,
) -> None:
    """Score our collision warning beside published ones.

    DRIVES_DIR holds drive CSVs and an index.csv with the columns file, dataset and group, and for
    conflicts event_start_s and hardest_brake_s. The standard scenarios always run; the real lead
    profiles join them if quadris-rear-end is beside DRIVES_DIR.
    """
    require_extras("scoring", fleet=("matplotlib", "sklearn"))
    from edge_app.config import Config, load_config
    from fleet_app.scorecard.plot import draw
    from fleet_app.scorecard.results import score
    from fleet_app.scorecard.tables import markdown

    config = load_config(config_path) if config_path else Config()
    out.mkdir(parents=True, exist_ok=True)
    results = score(drives_dir, config, seed, not no_refit)
    plot = out / "scorecard.png"
    if results.views and any(
        m.caught_percent for m in results.views["recorded"].algorithms.values()
    ):
        draw(results.views, plot)
    else:
        plot.unlink(missing_ok=True)  # An earlier run's would pass for this one's.
        results.notes.append("No conflict with a hardest_brake_s was scored, so there is no plot.")
    as_text, tables = json.dumps(asdict(results), indent=2) + "\n", markdown(results)
    (out / "results.json").write_text(as_text, encoding="utf-8")
    (out / "scorecard.md").write_text(tables, encoding="utf-8")
    click.echo(as_text if as_json else tables, nl=False)
