"""`--model`: sorts new trajectories into a saved model's clusters, and scores their deviation."""

from collections import defaultdict
from pathlib import Path

import msgspec
import pyarrow as pa

from edge_app.errors import SafeGapError
from fleet_app.studies.actions.corpus import Corpus
from fleet_app.studies.actions.model import Model, mean_motion
from fleet_app.studies.actions.results import JUDGE, JUDGE_STEP_S, POOLED, Verdict
from fleet_app.studies.actions.verdicts import Placed, judge, most_deviant_first
from fleet_app.studies.classified import CLASSIFIED_FILE, write_classified
from fleet_app.studies.results import FORMAT_VERSION, json_text


def judge_all(model: Model, corpus: Corpus) -> list[Verdict]:
    """The most deviant first."""
    from fleet_app.studies.actions.networks import network

    lstm, contexts = network(JUDGE), model.contexts
    shapes = {weights.shape for weights in model.weights.values()}
    if POOLED not in model.weights or shapes != {(lstm.size,)}:
        raise SafeGapError("the model's weights do not fit its networks; run the study again")
    served = defaultdict(list)
    places = contexts.place(mean_motion(corpus.trajectories))
    for trajectory, (cluster, distance) in zip(corpus.trajectories, places, strict=True):
        name = cluster if cluster and cluster in model.weights else POOLED
        served[name].append(Placed(trajectory, "new", cluster, distance))
    verdicts = []
    for name, members in served.items():
        steps = [contexts.scaled(each.trajectory.steps(JUDGE_STEP_S)) for each in members]
        for each, scaled in zip(members, lstm.predict(model.weights[name], steps), strict=True):
            verdicts.append(judge(each, contexts.unscaled(scaled), contexts))
    return [verdicts[index] for index in most_deviant_first(verdicts)]


def classify(model: Model, corpus: Corpus, out: Path, as_json: bool) -> str:
    """Writes classified.csv, and returns what to print."""
    rows = msgspec.json.decode(msgspec.json.encode(judge_all(model, corpus)))  # NaN becomes null.
    for row in rows:
        del row["part"]
        row |= {f"mean_{name}": value for name, value in row.pop("means").items()}
    write_classified(pa.Table.from_pylist(rows), out)
    if as_json:
        whole = {
            "format_version": FORMAT_VERSION,
            "left_out": corpus.left_out,
            "trajectories": rows,
        }
        return json_text(whole)
    return f"Wrote {out / CLASSIFIED_FILE}: {len(rows):,} trajectories, the most deviant first"
