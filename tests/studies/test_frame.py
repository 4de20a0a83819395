from collections import Counter

import numpy as np
import pytest

from edge_app.errors import SafeGapError
from fleet_app.studies.metrics import majority_class, score
from fleet_app.studies.options import require_study_extras
from fleet_app.studies.scaling import MinMax
from fleet_app.studies.splitting import assign_groups, group_split, stratified_split


def labels(text):
    return np.array([digit == "1" for digit in text])


@pytest.mark.parametrize("seed", range(5))
def test_no_driver_straddles_the_split_even_one_in_two_datasets(seed):
    drives = [(dataset, f"driver-{n}", 10 + n) for dataset in "ab" for n in range(12)]
    groups = np.array([group for _, group, size in drives for _ in range(size)])

    parts = group_split(groups, assign_groups(drives, seed))

    drivers = [set(groups[members]) for members in parts.values()]
    assert all(drivers)
    assert sum(map(len, drivers)) == 12
    assert sorted(np.concatenate(list(parts.values()))) == list(range(len(groups)))


def test_each_dataset_is_dealt_in_the_papers_shares_and_the_seed_changes_the_deal():
    drives = [(dataset, f"{dataset}{n}", 60) for dataset in "ab" for n in range(25)]

    assigned = assign_groups(drives, 0)

    of_a = Counter(part for group, part in assigned.items() if group.startswith("a"))
    assert of_a == {"train": 16, "validation": 4, "test": 5}
    assert assigned == assign_groups(reversed(drives), 0) != assign_groups(drives, 1)


def test_the_stratified_split_shares_out_each_class_alike():
    actual = labels("1" * 25 + "0" * 100)

    parts = stratified_split(actual, 0)

    counts = {part: (actual[members].sum(), len(members)) for part, members in parts.items()}
    assert counts == {"train": (16, 80), "validation": (4, 20), "test": (5, 25)}


def test_scaling_skips_unknowns_and_silences_a_feature_that_never_varied():
    scaler = MinMax.fit(np.float32([[10, np.nan, 3], [30, 2, 3], [20, 6, 3]]))

    assert scaler.apply(np.float32([[50, 3, 99]])).tolist() == [[2, 0.25, 0]]


def test_metrics_match_a_case_worked_on_paper():
    scores = score(labels("1111000000"), labels("1110110000"))

    assert (scores.true_positives, scores.false_negatives, scores.false_positives) == (3, 1, 2)
    assert scores.accuracy == 0.7
    assert (scores.positive.precision, scores.positive.recall) == (0.6, 0.75)
    assert scores.positive.f_measure == pytest.approx(2 / 3)
    assert scores.macro.precision == pytest.approx((3 / 5 + 4 / 5) / 2)
    assert scores.macro.recall == pytest.approx((3 / 4 + 4 / 6) / 2)
    assert scores.macro.f_measure == pytest.approx((2 / 3 + 8 / 11) / 2)


def test_a_class_never_predicted_has_no_precision_rather_than_a_made_up_one():
    actual = labels("1000")

    scores = score(actual, np.full(4, majority_class(actual)))

    assert (scores.positive.precision, scores.macro.precision) == (None, None)
    assert (scores.accuracy, scores.positive.recall, scores.positive.f_measure) == (0.75, 0, 0)


def test_only_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("fleet_app.extras.find_spec", lambda name: name != "tensorflow")

    with pytest.raises(SafeGapError, match=r"the train extra; run pip install '\.\[train\]'"):
        require_study_extras()
