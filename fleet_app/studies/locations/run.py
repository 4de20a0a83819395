"""From what was read to the results, the saved model, classified.csv and the map's layer."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from edge_app.errors import SafeGapError
from fleet_app.hotspots.styles import keep_styles
from fleet_app.progress import say
from fleet_app.studies.classified import write_classified
from fleet_app.studies.locations.experiment import Clustered, common_classes, run_experiment
from fleet_app.studies.locations.features import FEATURES, Vehicles
from fleet_app.studies.locations.model import Model
from fleet_app.studies.locations.naming import STYLES
from fleet_app.studies.locations.places import aggressive_passes, rank_places
from fleet_app.studies.locations.reading import FLEET, Traffic
from fleet_app.studies.locations.report import write_report
from fleet_app.studies.locations.results import (
    CHOSEN,
    STUDY,
    Plan,
    Results,
    Shares,
)
from fleet_app.studies.results import write_results
from fleet_app.studies.saved_model import saving_model
from fleet_app.warehouse.warehouse import Warehouse


def run_study(
    traffic: Traffic, way: Plan | Model, seed: int, least_accel_mps2: float, out: Path
) -> Results:
    """With a plan it fits a model, and with a model it only classifies."""
    omitted = traffic.omitted.copy()
    plotted: list[Clustered] = []
    if isinstance(way, Model):
        vehicles, model, fitting = _known_to(way, traffic, omitted), way, None
    else:
        vehicles = common_classes(traffic.vehicles, omitted)
        fitting, model, plotted = run_experiment(vehicles, traffic.layout, way, seed)
        with saving_model(out, STUDY, model):
            pass
    styles = {method: model.classify(vehicles, method) for method in model.centres}
    chosen, is_fleet = styles[CHOSEN], traffic.layout == FLEET
    by_class = {name: vehicles.classes == name for name in model.classes}
    by_class = {name: rows for name, rows in by_class.items() if rows.any()}
    results = Results(
        study=STUDY,
        seed=seed,
        sources=traffic.sources,
        left_out=traffic.left_out,
        layout=traffic.layout,
        quick=model.quick,
        vehicles=len(vehicles),
        omitted=dict(omitted.most_common()),
        feature_means={name: _means(vehicles, rows) for name, rows in by_class.items()},
        shares={
            method: {name: _shares(found[rows]) for name, rows in by_class.items()}
            for method, found in styles.items()
        },
        places=rank_places(vehicles, chosen, least_accel_mps2) if is_fleet else None,
        places_by_cluster_alone=rank_places(vehicles, chosen, 0) if is_fleet else None,
        fitting=fitting,
    )
    say("Writing the report")
    write_results(results, out)
    table = vehicles.names.append_column("class", pa.array(vehicles.classes))
    for method, found in styles.items():
        table = table.append_column(f"{method}_style", pa.array(found))
    if is_fleet:
        is_hit = aggressive_passes(vehicles, chosen, least_accel_mps2)
        table = table.append_column("aggressive", pa.array(is_hit))
    for name, values in zip(FEATURES, vehicles.features.T, strict=True):
        table = table.append_column(name, pa.array(values.round(4), from_pandas=True))
    write_classified(table, out)
    write_report(results, vehicles, plotted, out)
    for number, root in enumerate(traffic.stores):
        keep_styles(
            Warehouse(root), table.filter(np.asarray(table["input"]) == number), model.quick
        )
    return results


def _known_to(model: Model, traffic: Traffic, omitted: Counter[str]) -> Vehicles:
    if model.layout != traffic.layout:
        raise SafeGapError(
            f"the model is for {model.layout}, and the input is {traffic.layout}; "
            "leave out --model to fit one"
        )
    is_new = ~np.isin(traffic.vehicles.classes, model.classes)
    vehicles = traffic.vehicles.without(is_new, "a class that the model has not seen", omitted)
    if not len(vehicles):
        raise SafeGapError(f"nothing to classify ({', '.join(omitted)}); give other data")
    return vehicles


def _means(vehicles: Vehicles, rows: NDArray[np.bool_]) -> dict[str, float | None]:
    means = vehicles.features[rows].mean(axis=0).tolist()
    return {name: None if np.isnan(v) else v for name, v in zip(FEATURES, means, strict=True)}


def _shares(styles: NDArray[np.str_]) -> Shares:
    counts = {style: int(np.sum(styles == style)) for style in STYLES}
    return Shares(len(styles), counts, {style: n / len(styles) for style, n in counts.items()})
