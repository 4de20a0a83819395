"""`safegap study locations`."""

from pathlib import Path

import click

from fleet_app.studies.options import model_option, require_study_extras, study_options


@click.command()
@study_options("A trial run, with short training.")
@model_option
@click.option(
    "--resmooth", is_flag=True, help="Chennai: derive speeds and accelerations from the positions."
)
@click.option(
    "--stretch",
    type=float,
    nargs=4,
    metavar="LAT LON LAT LON",
    help="Fleet: only the passes in the box with these corners.",
)
@click.option(
    "--lateral", is_flag=True, help="Fleet: also use sideways motion. It needs lane-level GPS."
)
@click.option(
    "--least-accel",
    "least_accel_mps2",
    type=click.FloatRange(0, 15),
    default=2.5,
    show_default=True,
    help="Fleet: the m/s2 that a pass must reach to count against its place.",
)
def locations(
    paths: tuple[Path, ...],
    out: Path,
    config_path: Path | None,
    seed: int,
    quick: bool,
    as_json: bool,
    model_dir: Path | None,
    resmooth: bool,
    stretch: tuple[float, float, float, float] | None,
    lateral: bool,
    least_accel_mps2: float,
) -> None:
    """Cluster driving into safe, cautious and aggressive, and rank places.

    Each INPUT is a file of tracks in the Chennai or ApolloScape layout, a fleet store, a drive with
    GPS, or a folder of them. A store's ranking also goes on its dashboard's map.
    """
    require_study_extras()
    from edge_app.config import load_config
    from fleet_app.studies.locations.experiment import FULL, QUICK
    from fleet_app.studies.locations.features import LATERAL
    from fleet_app.studies.locations.model import Model
    from fleet_app.studies.locations.reading import read_traffic
    from fleet_app.studies.locations.report import summary
    from fleet_app.studies.locations.results import STUDY
    from fleet_app.studies.locations.run import run_study
    from fleet_app.studies.results import RESULTS_FILE
    from fleet_app.studies.saved_model import check_out_folder, open_model

    config = load_config(config_path) if config_path else None
    model = open_model(model_dir, STUDY, Model)[0] if model_dir else None
    if model:
        lateral = not LATERAL.isdisjoint(model.projection.features)
    check_out_folder(out)
    traffic = read_traffic(paths, config, resmooth, lateral, stretch, out)
    results = run_study(traffic, model or (QUICK if quick else FULL), seed, least_accel_mps2, out)
    text = (out / RESULTS_FILE).read_text(encoding="utf-8")
    click.echo(text.rstrip() if as_json else summary(results, out, bool(traffic.stores)))
