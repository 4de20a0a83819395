"""Fits the threat score, once on all the drives and once for each fold without its groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from edge_app.core.alerts.threat import Evidence
from edge_app.core.engine import Engine
from edge_app.core.settings import Settings, ThreatWeights
from edge_app.core.units import SECOND_NS
from edge_app.drives.files import read_drive
from fleet_app.scorecard.drives import Entry
from fleet_app.scorecard.measures import CATCH_FROM_S, CATCH_UNTIL_S, ROUNDING_S, calm_until_s
from fleet_app.training.credits import EVALUATION_ONLY

FOLDS = 5
LEAST_CONFLICTS = 30
# Each threshold is the highest that catches this share of the training conflicts: the target, and
# a margin for drivers that the fit has not seen.
CATCH_SHARES = {"normal": 0.56, "early": 0.75}
# Nobody marked when each conflict began. So its examples are first the moments just before the
# hardest braking, and then those of a wider window that the last fit found most threatening.
FIRST_WINDOW_S, WIDER_WINDOW_S, EXAMPLES_PER_CONFLICT, ROUNDS = 1.2, 2.5, 3, 3
INVERSE_PENALTY = 3.0


@dataclass(frozen=True)
class Moments:
    """What the engine made of one drive."""

    entry: Entry
    times_s: NDArray[np.float64]
    evidence: NDArray[np.float64]
    is_caught_by_rule: bool

    def before_braking(self, from_s: float) -> NDArray[np.float64]:
        assert self.entry.hardest_brake_s is not None
        return self.evidence[_in_window(self.entry.hardest_brake_s - self.times_s, from_s)]


def fold_of(entry: Entry) -> int:
    return crc32(f"{entry.dataset}{entry.group}".encode()) % FOLDS


def collect(entry: Entry, settings: Settings) -> Moments:
    drive = read_drive(entry.path)
    engine = Engine(drive.start, settings, None)
    scored, ruled_s, last = [], [], None
    for sample in drive.samples:
        engine.step(sample)
        if (threat := engine.threat) and threat is not last:
            last, time_s = threat, (sample.t_ns - drive.start.t_ns) / SECOND_NS
            if threat.evidence:
                scored.append((time_s, *threat.evidence))
            else:
                ruled_s.append(time_s)
    table = np.array(scored).reshape(-1, 1 + len(Evidence._fields))
    ahead_s = (entry.hardest_brake_s or -np.inf) - np.array(ruled_s)
    return Moments(entry, table[:, 0], table[:, 1:], bool(_in_window(ahead_s, CATCH_FROM_S).any()))


def fit(drives: Sequence[Moments]) -> ThreatWeights | None:
    """None if there are too few conflicts to learn from."""
    from sklearn.linear_model import LogisticRegression

    drives = [drive for drive in drives if drive.entry.dataset.lower() not in EVALUATION_ONLY]
    conflicts = [drive for drive in drives if drive.entry.hardest_brake_s is not None]
    threats = [drive.before_braking(FIRST_WINDOW_S) for drive in conflicts]
    calm = [drive.evidence[drive.times_s < calm_until_s(drive.entry)] for drive in drives]
    if sum(len(each) > 0 for each in threats) < LEAST_CONFLICTS or not any(map(len, calm)):
        return None
    for _ in range(ROUNDS):
        examples = np.concatenate([*threats, *calm])
        labels = np.arange(len(examples)) < sum(map(len, threats))
        model = LogisticRegression(C=INVERSE_PENALTY, solver="newton-cholesky")
        weights = model.fit(examples, labels).coef_[0].round(2)
        windows = [drive.before_braking(WIDER_WINDOW_S) for drive in conflicts]
        threats = [each[np.argsort(each @ weights)[-EXAMPLES_PER_CONFLICT:]] for each in windows]
    peaks = sorted((_peak(drive, weights) for drive in conflicts), reverse=True)
    # Between the last conflict to be caught and the next, and within the scores that there are.
    finite = [peak for peak in peaks if np.isfinite(peak)] or [float(np.max(examples @ weights))]
    scores = np.clip(peaks, min(finite), max(finite))
    thresholds = {
        name: round(float(np.interp(share * len(peaks), range(len(peaks)), scores)), 2)
        for name, share in CATCH_SHARES.items()
    }
    return ThreatWeights(**dict(zip(Evidence._fields, weights.tolist(), strict=True)), **thresholds)


def fit_folds(drives: Sequence[Moments]) -> list[ThreatWeights] | None:
    fits = [fit([d for d in drives if fold_of(d.entry) != fold]) for fold in range(FOLDS)]
    return [each for each in fits if each] if all(fits) else None


def _peak(drive: Moments, weights: NDArray[np.float64]) -> float:
    if drive.is_caught_by_rule:
        return np.inf
    return float(np.max(drive.before_braking(CATCH_FROM_S) @ weights, initial=-np.inf))


def _in_window(ahead_s: NDArray[np.float64], from_s: float) -> NDArray[np.bool_]:
    return (ahead_s >= CATCH_UNTIL_S - ROUNDING_S) & (ahead_s <= from_s + ROUNDING_S)
