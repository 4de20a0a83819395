"""The thresholds and one classifier for each label: saved, opened, and used on new trips."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from msgspec import Struct

from edge_app.errors import SafeGapError
from fleet_app.studies.classified import CLASSIFIED_FILE, write_classified
from fleet_app.studies.harsh_events.models import Classifier, Preparation
from fleet_app.studies.harsh_events.paper import RATES, STUDY, TITLES
from fleet_app.studies.harsh_events.trial import CUT
from fleet_app.studies.harsh_events.trips import Trips
from fleet_app.studies.saved_model import load_estimator, open_model, save_estimator, saving_model
from fleet_app.studies.scaling import Standard

TRUSTED = (
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
)


@dataclass(frozen=True)
class TargetModel:
    threshold_per_100km: float
    predictors: Sequence[str] = ()
    classifier: Classifier | None = None  # There may have been too few trips for one.


@dataclass(frozen=True)
class Model:
    kind: str
    targets: dict[str, TargetModel]

    @property
    def predictors(self) -> list[str]:
        return sorted({name for target in self.targets.values() for name in target.predictors})


class SavedTarget(Struct):
    threshold_per_100km: float
    predictors: dict[str, tuple[float, float, float]]  # Median, mean and deviation.


class Settings(Struct):
    kind: str
    targets: dict[Literal["ha", "hb"], SavedTarget]


def save(model: Model, out: Path) -> None:
    targets: dict[Any, SavedTarget] = {}
    for name, target in model.targets.items():
        figures = []
        if target.classifier:
            medians, scale = (
                target.classifier.preparation.medians,
                target.classifier.preparation.scale,
            )
            figures = np.column_stack((medians, scale.mean, scale.deviation)).tolist()
        predictors = dict(zip(target.predictors, figures, strict=True))
        targets[name] = SavedTarget(target.threshold_per_100km, predictors)
    with saving_model(out, STUDY, Settings(model.kind, targets)) as folder:
        for name, target in model.targets.items():
            if target.classifier:
                save_estimator(folder / f"{name}.skops", target.classifier.estimator)


def load(given: Path) -> Model:
    settings, folder = open_model(given, STUDY, Settings)
    targets: dict[str, TargetModel] = {}
    for name, target in settings.targets.items():
        classifier = None
        if target.predictors:
            medians, means, deviations = np.array([*target.predictors.values()], np.float32).T
            preparation = Preparation(medians, Standard(means, deviations))
            classifier = Classifier(preparation, load_estimator(folder / f"{name}.skops", TRUSTED))
        targets[name] = TargetModel(target.threshold_per_100km, [*target.predictors], classifier)
    return Model(settings.kind, targets)


def classify(model: Model, trips: Trips, out: Path) -> dict[str, Any]:
    """Writes each trip's class by its rate, and as predicted without it. Returns the counts."""
    if absent := [name for name in model.predictors if name not in trips.columns]:
        raise SafeGapError(
            f"the model needs {', '.join(absent)}, which no trip has; "
            "add them, or fit one with --predictor"
        )
    columns = {"trip": pa.array(trips.names, pa.string())}
    counts: dict[str, Any] = {"trips": len(trips), "model": model.kind, "targets": {}}
    for name, target in model.targets.items():
        rates, probabilities = trips.column(RATES[name]), np.full(len(trips), np.nan)
        filled = np.zeros(len(trips), int)
        if target.classifier:
            values = trips.matrix(target.predictors)
            filled = np.isnan(values).sum(axis=1)
            probabilities = target.classifier.probabilities(values)
            probabilities[filled == len(target.predictors)] = np.nan
        flags = {
            "dangerous": pa.array(rates > target.threshold_per_100km, mask=np.isnan(rates)),
            "predicted": pa.array(probabilities > CUT, mask=np.isnan(probabilities)),
        }
        columns |= {
            f"{name}_per_100km": pa.array(rates, from_pandas=True),
            **{f"{name}_{kind}": flag for kind, flag in flags.items()},
            f"{name}_probability": pa.array(probabilities.round(4), from_pandas=True),
            f"{name}_unknown_predictors": pa.array(filled),
        }
        counts["targets"][name] = {
            kind: {"trips": flag.true_count, "of": len(flag) - flag.null_count}
            for kind, flag in flags.items()
        }
    write_classified(pa.table(columns), out)
    return counts


def summary(counts: dict[str, Any], out: Path) -> str:
    ways = {"dangerous": "by their rate", "predicted": f"by {counts['model']}"}
    lines = [
        f"{TITLES[name]}: {count['trips']:,} of {count['of']:,} trips are dangerous {ways[kind]}"
        for name, kinds in counts["targets"].items()
        for kind, count in kinds.items()
        if count["of"]
    ]
    return "\n".join([*lines, f"Wrote {out / CLASSIFIED_FILE}"])
