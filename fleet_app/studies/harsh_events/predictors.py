"""Which columns may predict a label, and which of those all but give it away."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from edge_app.errors import SafeGapError
from fleet_app.studies.harsh_events.paper import CANDIDATES, COLUMNS, WITHHELD
from fleet_app.studies.harsh_events.trips import HEADINGS, Trips, Values
from fleet_app.studies.metrics import Labels
from fleet_app.studies.paper_table import plain_heading

LEAST_KNOWN_SHARE = 0.5
TOO_GOOD = 0.98  # As an AUC, or as a rank correlation.
LEAST_TO_SUSPECT = 5  # Trips of each class. Fewer can line up by chance.


def named_predictors(given: Sequence[str]) -> tuple[str, ...]:
    names = {plain_heading(other): name for name in COLUMNS for other in (name, *HEADINGS[name])}
    for text in given:
        if (name := names.get(plain_heading(text))) is None:
            raise SafeGapError(f"{text!r} is no predictor; choose from {', '.join(CANDIDATES)}")
        if name in WITHHELD:
            raise SafeGapError(f"{name} is made from the events to predict; leave it out")
    return tuple(dict.fromkeys(names[plain_heading(text)] for text in given))


def why_unusable(train: Values) -> str | None:
    known = train[~np.isnan(train)].astype(np.float32)
    if len(known) < LEAST_KNOWN_SHARE * len(train):
        return "unknown for most training trips"
    return None if np.ptp(known) else "the same in every training trip"


def give_aways(trips: Trips, target: str, rates: Values, labels: Labels) -> list[str]:
    """A column with an innocent name may still be made from the events. Only its owner knows."""
    found = []
    for name in (name for name in CANDIDATES if name in trips.columns):
        values = trips.columns[name]
        known = ~np.isnan(values)
        if auc := _telling_auc(labels, known.astype(np.float64)):
            found.append(f"whether {name} is empty gives the label away (AUC {auc:.3f})")
        elif auc := _telling_auc(labels[known], values[known]):
            found.append(f"{name} alone gives the label away (AUC {auc:.3f})")
        elif any(_moves_with(values, events) for events in (rates, trips.column(target))):
            found.append(f"{name} rises or falls in step with the events")
    return found


def _telling_auc(labels: Labels, values: Values) -> float | None:
    if min(labels.sum(), (~labels).sum()) < LEAST_TO_SUSPECT or not np.ptp(values):
        return None
    auc = 0.5 + abs(float(roc_auc_score(labels, values)) - 0.5)
    return auc if auc >= TOO_GOOD else None


def _moves_with(first: Values, second: Values) -> bool:
    known = ~np.isnan(first + second)
    first, second = first[known], second[known]
    if len(first) < 2 * LEAST_TO_SUSPECT or not (np.ptp(first) and np.ptp(second)):
        return False
    return bool(abs(spearmanr(first, second).statistic) >= TOO_GOOD)
