"""Scores for two classes or more. A ratio with nothing to divide by is None, never 0."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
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


class Verdicts(Struct, frozen=True):
    """Lists are by class. A confusion matrix's row is the actual class."""

    confusion: list[list[int]]
    accuracy: float | None
    classes: list[ClassScores]
    false_alarm_rates: list[float | None]
    macro: ClassScores  # Over the classes that occur. One that is never predicted counts as 0.
    weighted: ClassScores  # By how often each class occurs.
    macro_false_alarm_rate: float | None


def judge(actual: NDArray[Any], predicted: NDArray[Any], class_count: int) -> Verdicts:
    """Classes are numbered from 0."""
    pairs = np.asarray(actual, np.intp) * class_count + np.asarray(predicted, np.intp)
    confusion = np.bincount(pairs, minlength=class_count**2).reshape(class_count, class_count)
    hits, sizes, called = (
        a.tolist() for a in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    counts = list(zip(hits, sizes, called, strict=True))
    classes = [_class_scores(hit, calls - hit, size - hit) for hit, size, calls in counts]
    rates = [_ratio(calls - hit, len(actual) - size) for hit, size, calls in counts]
    occurs = [min(size, 1) for size in sizes]

    def mean(values: Sequence[float | None], weights: Sequence[int]) -> float | None:
        return _ratio(sum((v or 0) * w for v, w in zip(values, weights, strict=True)), sum(weights))

    macro, weighted = (
        ClassScores(*(mean(values, weights) for values in zip(*map(astuple, classes), strict=True)))
        for weights in (occurs, sizes)
    )
    accuracy = _ratio(sum(hits), len(actual))
    return Verdicts(
        confusion.tolist(), accuracy, classes, rates, macro, weighted, mean(rates, occurs)
    )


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


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def _mean(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else (first + second) / 2
