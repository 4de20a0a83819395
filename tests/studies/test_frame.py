import os
from collections import Counter

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer

from edge_app.errors import SafeGapError
from fleet_app.studies.balancing import balanced
from fleet_app.studies.importance import forest_importance
from fleet_app.studies.metrics import judge, majority_class, score
from fleet_app.studies.options import require_study_extras
from fleet_app.studies.saved_model import load_estimator, open_model, save_estimator, saving_model
from fleet_app.studies.scaling import MinMax, Standard
from fleet_app.studies.splitting import assign_groups, group_split, split_by_group, stratified_split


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


def test_both_splits_follow_the_shares_that_they_are_given():
    shares = {"train": 0.75, "test": 0.25}
    groups = np.arange(80) // 10

    at_random = stratified_split(groups % 2, 0, shares)
    by_group = split_by_group(groups.astype(str).tolist(), 0, shares)

    for parts in (at_random, by_group):
        assert [len(parts[part]) for part in ("train", "validation", "test")] == [60, 0, 20]
    assert not set(groups[by_group["train"]]) & set(groups[by_group["test"]])


def test_standard_scaling_skips_unknowns_and_silences_a_feature_that_never_varied():
    scaler = Standard.fit(np.float32([[10, np.nan, 0.1, np.nan], [30, 2, 0.1, np.nan]] * 7))

    scaled = scaler.apply(np.float32([[50, 7, 99, 5], [np.nan, 2, 0.1, 5]]))

    np.testing.assert_allclose(scaled, [[3, 0, 0, 0], [np.nan, 0, 0, 0]], rtol=1e-6)


def test_smote_keeps_the_real_examples_and_makes_the_rest_within_their_class():
    classes = np.repeat([0, 1, 2], [20, 3, 1])
    noise = np.random.default_rng(0).random((24, 5, 2))
    windows = np.float32(noise + 10 * classes[:, None, None])

    examples, more = balanced(windows, classes, 0)

    assert np.bincount(more).tolist() == [20, 20, 1]
    assert np.array_equal(examples[:24], windows)
    assert (examples // 10 == more[:, None, None]).all()
    assert len(np.unique(examples[24:], axis=0)) == 17
    assert np.array_equal(examples, balanced(windows, classes, 0)[0])


def test_smote_leaves_even_classes_alone():
    examples = np.float32([[1], [2], [3], [4]])

    assert balanced(examples, labels("1100"), 0)[0] is examples


def test_importance_finds_the_planted_predictor_and_gives_noise_none():
    examples = np.float32(np.random.default_rng(0).random((800, 3)))
    examples[::3, 2] = np.nan

    falls = forest_importance(examples, examples[:, 1] > 0.8, ["noise", "cause", "gappy"], 0, 10)

    assert next(iter(falls)) == "cause"
    assert falls == pytest.approx({"cause": 0.5, "noise": 0, "gappy": 0}, abs=0.05)


def test_three_class_metrics_match_a_case_worked_on_paper():
    verdicts = judge(
        np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 2]), np.array([0] * 4 + [1] * 4 + [0, 1]), 3
    )

    assert verdicts.confusion == [[4, 2, 0], [1, 2, 0], [0, 1, 0]]
    assert verdicts.accuracy == 0.6
    assert [scores.precision for scores in verdicts.classes] == [4 / 5, 2 / 5, None]
    assert verdicts.false_alarm_rates == [1 / 4, 3 / 7, 0]
    assert verdicts.macro.precision == pytest.approx(0.4)
    assert verdicts.macro.f_measure == pytest.approx((8 / 11 + 1 / 2) / 3)
    assert verdicts.weighted.recall == pytest.approx(0.6)
    assert verdicts.macro_false_alarm_rate == pytest.approx((1 / 4 + 3 / 7) / 3)


def test_an_absent_class_does_not_lower_the_mean_and_no_examples_give_no_score():
    assert judge(np.array([0, 2]), np.array([0, 2]), 3).macro.f_measure == 1
    nothing = judge(np.array([]), np.array([]), 3)
    assert (nothing.accuracy, nothing.macro.recall, nothing.macro_false_alarm_rate) == (None,) * 3


def test_a_saved_model_opens_again_and_outlives_a_failed_run(tmp_path):
    with saving_model(tmp_path, "zones", [1, 2]) as folder:
        save_estimator(folder / "fit.skops", LogisticRegression().fit([[0], [9]], [0, 1]))
    with pytest.raises(KeyboardInterrupt), saving_model(tmp_path, "zones", [3]):
        raise KeyboardInterrupt

    settings, folder = open_model(tmp_path, "zones", list[int])

    assert settings == [1, 2]
    assert load_estimator(folder / "fit.skops").predict([[1], [8]]).tolist() == [0, 1]
    assert list(tmp_path.iterdir()) == [folder]
    with pytest.raises(SafeGapError, match="is a zones model of format 1; give a locations"):
        open_model(folder, "locations", list[int])
    with pytest.raises(SafeGapError, match="holds no whole model"):
        open_model(folder, "zones", list[str])


def test_a_users_own_model_folder_is_never_replaced(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "notes.txt").touch()

    with pytest.raises(SafeGapError, match="in the way"), saving_model(tmp_path, "zones", []):
        pass

    assert (tmp_path / "model" / "notes.txt").exists()


def test_an_estimator_that_is_cut_short_or_names_a_function_is_refused(tmp_path):
    save_estimator(tmp_path / "function", FunctionTransformer(os.path.basename))
    (tmp_path / "cut").write_bytes((tmp_path / "function").read_bytes()[:100])

    for name in ("function", "cut"):
        with pytest.raises(SafeGapError, match="cannot be opened"):
            load_estimator(tmp_path / name)
