"""`safegap study locations`."""

from pathlib import Path

import click

from edge_app.errors import SafeGapError
from fleet_app.studies.options import Request, begin, model_option, study_options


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
    request: Request,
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
    begin(request)
    from fleet_app.studies.locations.experiment import FULL, QUICK
    from fleet_app.studies.locations.features import LATERAL
    from fleet_app.studies.locations.model import Model
    from fleet_app.studies.locations.reading import read_traffic
    from fleet_app.studies.locations.report import summary
    from fleet_app.studies.locations.results import STUDY
    from fleet_app.studies.locations.run import run_study
    from fleet_app.studies.results import json_text
    from fleet_app.studies.saved_model import FOLDER, open_model

    model = open_model(model_dir, STUDY, Model)[0] if model_dir else None
    if model and (request.out / FOLDER).exists():
        raise SafeGapError(
            f"{request.out} holds a fitted study, whose report would be lost; use another --out"
        )
    if model:
        lateral = not LATERAL.isdisjoint(model.projection.features)
    traffic = read_traffic(request.paths, request.replay, resmooth, lateral, stretch)
    way, out = model or (QUICK if request.quick else FULL), request.out
    results = run_study(traffic, way, request.seed, least_accel_mps2, out)
    click.echo(
        json_text(results) if request.as_json else summary(results, out, bool(traffic.stores))
    )
