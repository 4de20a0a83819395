"""Gives new intervals their zones, with a saved DNN-RF."""

from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from edge_app.core.zones import ZONE_NAMES
from edge_app.errors import SafeGapError
from fleet_app.studies.classified import CLASSIFIED_FILE, write_classified
from fleet_app.studies.metrics import Verdicts, judge
from fleet_app.studies.options import Request
from fleet_app.studies.page import percent
from fleet_app.studies.results import FORMAT_VERSION, json_text
from fleet_app.studies.saved_model import open_model
from fleet_app.studies.zones.intervals import Rows
from fleet_app.studies.zones.models import load_dnn_rf
from fleet_app.studies.zones.paper import INTERVAL_S, PREDICTORS
from fleet_app.studies.zones.reading import read_intervals

STUDY = "zones"


class ModelSettings(msgspec.Struct, frozen=True):
    predictors: list[str]
    trip_means: bool

    def __post_init__(self) -> None:
        if not self.predictors or not set(self.predictors) <= PREDICTORS.keys():
            raise ValueError("unknown predictors")


class Classified(msgspec.Struct, frozen=True):
    format_version: int
    intervals: int
    not_classified: int
    predicted: dict[str, int]
    against_known_zones: Verdicts | None
    left_out: list[str]


def classify(request: Request, model_dir: Path) -> str:
    """Returns what to print. It writes no results.json, as `out` may be the study's own."""
    settings, folder = open_model(model_dir, STUDY, ModelSettings)
    intervals = read_intervals(
        request.paths, request.replay, settings.trip_means, needs_zones=False
    )
    rows, out = intervals.rows, request.out
    examples = rows.matrix(settings.predictors)
    is_known = ~rows.lacks_any(settings.predictors) & rows.is_whole
    if not is_known.any():
        raise SafeGapError(
            f"no interval can be classified; give {INTERVAL_S} s intervals with all of "
            f"{', '.join(settings.predictors)}"
        )
    shares = np.full((len(examples), len(ZONE_NAMES)), np.nan)
    model = load_dnn_rf(folder, len(settings.predictors))
    shares[is_known] = model.probabilities(examples[is_known])
    predicted = np.where(is_known, shares.argmax(axis=1), -1)
    columns = {"predicted_zone": pa.array(predicted, mask=~is_known)} | {
        f"{name.replace(' ', '_')}_score": pa.array(share.round(4), from_pandas=True)
        for name, share in zip(ZONE_NAMES, shares.T, strict=True)
    }
    write_classified(pa.table(_identities(rows) | columns), out)
    scored = is_known & (rows.zone >= 0)
    verdicts = judge(rows.zone[scored], predicted[scored], len(ZONE_NAMES))
    done = Classified(
        FORMAT_VERSION,
        len(examples),
        int((~is_known).sum()),
        {name: int((predicted == zone).sum()) for zone, name in enumerate(ZONE_NAMES)},
        verdicts if scored.any() else None,
        intervals.left_out,
    )
    return json_text(done) if request.as_json else _told(done, out)


def _identities(rows: Rows) -> dict[str, pa.Array]:
    texts = {"driver": rows.driver, "trip": rows.trip, "phase": rows.phase}
    numbers = {"start_s": rows.start_s, "line": rows.line}
    return {
        **{name: pa.array(cells, pa.string(), mask=cells == "") for name, cells in texts.items()},
        **{name: pa.array(cells, from_pandas=True) for name, cells in numbers.items()},
        "zone": pa.array(rows.zone, mask=rows.zone < 0),
    }


def _told(done: Classified, out: Path) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in done.predicted.items())
    lines = [f"{done.intervals:,} intervals: {counts}"]
    if done.not_classified:
        lines.append(f"  {done.not_classified:,} have no zone: too short, or a predictor unknown")
    if known := done.against_known_zones:
        lines.append(
            f"  Where the zone is known: accuracy {percent(known.accuracy)}%, "
            f"F1 {percent(known.macro.f_measure)}%"
        )
    return "\n".join([*lines, f"Wrote {out / CLASSIFIED_FILE}"])
