"""Divides examples into training, validation and test parts: at random, or by group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Part: TypeAlias = Literal["train", "test", "validation"]
Indices: TypeAlias = NDArray[np.intp]
Parts: TypeAlias = dict[Part, Indices]
Shares: TypeAlias = Mapping[Part, float]

# A fifth for the test, then a fifth of the rest for validation.
SHARES: Shares = {"train": 0.64, "test": 0.2, "validation": 0.16}


def stratified_split(labels: NDArray[Any], seed: int, shares: Shares = SHARES) -> Parts:
    """Each class is shared out alike. Neighbouring examples may land in different parts."""
    rng = np.random.default_rng(seed)
    part_of = np.full(len(labels), "train", dtype=object)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        test = round(shares.get("test", 0) * len(members))
        validation = round(shares.get("validation", 0) * len(members))
        part_of[members[:test]] = "test"
        part_of[members[test : test + validation]] = "validation"
    return {part: np.flatnonzero(part_of == part) for part in SHARES}


def assign_groups(
    sizes: Iterable[tuple[str, str, int]], seed: int, shares: Shares = SHARES
) -> dict[str, Part]:
    """Takes (dataset, group, size). Deals whole groups, so that each dataset nears the shares.

    It never sees a label, so it cannot pick a flattering test set.
    """
    datasets: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for dataset, group, size in sizes:
        if size:
            datasets[dataset][group] += size
    rng = Random(seed)
    assigned: dict[str, Part] = {}
    overall: Counter[Part] = Counter()
    for _, groups in sorted(datasets.items()):
        filled: Counter[Part] = Counter()
        for group in rng.sample(sorted(groups), len(groups)):
            emptiest = min(shares, key=lambda p: (filled[p] / shares[p], overall[p] / shares[p]))
            part = assigned.setdefault(group, emptiest)  # A driver may be in two datasets.
            filled[part] += groups[group]
            overall[part] += groups[group]
    return assigned


def group_split(groups: Iterable[str], assigned: Mapping[str, Part]) -> Parts:
    """`groups` names the group of each example."""
    part_of = np.array([assigned[group] for group in groups], dtype=object)
    return {part: np.flatnonzero(part_of == part) for part in SHARES}


def split_by_group(groups: Sequence[str], seed: int, shares: Shares = SHARES) -> Parts:
    sizes = (("", group, count) for group, count in Counter(groups).items())
    return group_split(groups, assign_groups(sizes, seed, shares))
