"""Scores for two classes. A ratio with nothing to divide by is None, never 0."""

from typing import TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Labels: TypeAlias = NDArray[np.bool_]


class ClassScores(Struct, frozen=True):
    precision: float | None
    recall: float | None
    f_measure: float | None


class Scores(Struct, frozen=True):
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    accuracy: float | None
    positive: ClassScores
    macro: ClassScores  # The unweighted mean of the two classes' scores.


def score(actual: Labels, predicted: Labels) -> Scores:
    tp = int(np.sum(actual & predicted))
    fp = int(np.sum(~actual & predicted))
    fn = int(np.sum(actual & ~predicted))
    tn = int(np.sum(~actual & ~predicted))
    positive = _class_scores(hits=tp, false_alarms=fp, misses=fn)
    negative = _class_scores(hits=tn, false_alarms=fn, misses=fp)
    macro = ClassScores(
        _mean(positive.precision, negative.precision),
        _mean(positive.recall, negative.recall),
        _mean(positive.f_measure, negative.f_measure),
    )
    return Scores(tp, fp, fn, tn, _ratio(tp + tn, len(actual)), positive, macro)


def majority_class(train: Labels) -> bool:
    return bool(2 * train.sum() >= len(train))


def _class_scores(hits: int, false_alarms: int, misses: int) -> ClassScores:
    return ClassScores(
        precision=_ratio(hits, hits + false_alarms),
        recall=_ratio(hits, hits + misses),
        # The harmonic mean of the two, in a form that holds when the class is never predicted.
        f_measure=_ratio(2 * hits, 2 * hits + false_alarms + misses),
    )


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _mean(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else (first + second) / 2
