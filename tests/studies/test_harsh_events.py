import csv
import json
from dataclasses import replace

import measuring
import msgspec
import numpy as np
import pytest
from browser import PHONE, chromium, show, watched_page
from sklearn.cluster import KMeans

from edge_app.errors import SafeGapError
from fleet_app.studies.harsh_events import models, saved
from fleet_app.studies.harsh_events.clusters import cluster
from fleet_app.studies.harsh_events.experiment import run_experiment
from fleet_app.studies.harsh_events.paper import COLUMNS, PUBLISHED, SETTINGS, WITHHELD
from fleet_app.studies.harsh_events.predictors import named_predictors
from fleet_app.studies.harsh_events.report import write_report
from fleet_app.studies.harsh_events.results import Plan
from fleet_app.studies.harsh_events.trial import fit_model, measure, prepare
from fleet_app.studies.harsh_events.trips import read_trips

QUICK = Plan(quick=True)
SCRIPT = "<script>alert(1)</script>"


def write_table(path, columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def planted(size=800, seed=0):
    """Fast trips accelerate harshly, and those with much phone use brake harshly."""
    rng = np.random.default_rng(seed)
    speed, phone = rng.uniform(20, 70, size), rng.uniform(10, 100, size)
    ha = np.where(speed + rng.normal(0, 8, size) > 60, 90, 10) + rng.uniform(-8, 8, size)
    hb = np.where(phone + rng.normal(0, 15, size) < 28, 64, 6) + rng.uniform(-5, 5, size)
    return {
        "ha/100 km": ha,
        "hb/100 km": hb,
        "total_score": 100 - (ha + hb) / 2,
        "avg driving speed": speed,
        "mu_score": [f"{score:.2f}%" for score in phone],
        "total_distance": rng.uniform(1, 30, size),
        "risky_hours": np.zeros(size),
    }


@pytest.fixture
def trips_of(tmp_path):
    return lambda columns: read_trips([write_table(tmp_path / "trips.csv", columns)])


@pytest.fixture(scope="module")
def run(tmp_path_factory, safegap):
    folder = tmp_path_factory.mktemp("harsh")
    table = write_table(folder / "trips.csv", planted() | {SCRIPT: np.ones(800)})
    done = safegap("study", "harsh-events", table, "--out", folder / "out", "--quick", "--json")
    assert done.returncode == 0, done.stderr
    return folder, json.loads(done.stdout)


def test_the_planted_centroids_and_predictors_are_found(run):
    _, results = run

    assert results["thresholds_per_100km"] == pytest.approx({"ha": 50, "hb": 35}, abs=0.6)
    assert results["withheld_columns"] == ["ha/100 km", "hb/100 km", "total_score"]
    for name, predictor in (("ha", "avg driving speed"), ("hb", "mu_score")):
        [trial] = results["targets"][name]["trials"]
        assert trial["predictors"][0] == predictor
        assert not WITHHELD.keys() & trial["importance"].keys()
        assert list(trial["unusable"]) == ["risky_hours"]
        assert list(trial["models"]) == list(SETTINGS)
        assert all(fit["test"]["auc"] > 0.8 for fit in trial["models"].values())
        assert trial["baselines"]["Majority"]["test"]["recall"] == 0.5
        assert results["targets"][name]["give_aways"] == []


def test_a_second_run_gives_the_same_results_and_the_saved_model_its_answers(run, tmp_path):
    folder, first = run
    again, model = run_experiment(read_trips([folder / "trips.csv"]), QUICK, 0)
    assert json.loads(msgspec.json.encode(again)) == first
    new = {name: list(values) for name, values in planted(200, 1).items() if "100 km" not in name}
    for values in new.values():
        values[0] = ""
    table = write_table(tmp_path / "new.csv", new | {"trip": ["=1+1"] * 200})
    opened = saved.load(folder / "out")
    trips = read_trips([table], predictors=opened.predictors)

    saved.classify(opened, trips, tmp_path)

    blank, *rows = csv.DictReader((tmp_path / "classified.csv").read_text("utf-8-sig").splitlines())
    assert (blank["trip"], blank["ha_predicted"], rows[0]["ha_dangerous"]) == ("'=1+1", "", "")
    ha = model.targets["ha"]
    expected = ha.classifier.probabilities(trips.matrix(ha.predictors))[1:]
    assert [float(row["ha_probability"]) for row in rows] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(SafeGapError, match="needs avg driving speed"):
        saved.classify(opened, replace(trips, columns={}), tmp_path)


def test_the_report_fits_a_phone_and_keeps_names_as_text(run):
    with chromium() as browser, watched_page(browser, PHONE) as page:
        show(page, (run[0] / "out/report.html").as_uri())
        assert f"{run[1]['thresholds_per_100km']['ha']:.2f}" in page.inner_text("#thresholds")
        assert SCRIPT in page.inner_text("body")
        assert page.locator("img").count() == 6


@pytest.mark.parametrize("kind", SETTINGS)
def test_each_kind_of_model_can_be_saved(kind, tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 1)).astype(np.float32)
    classifier, _ = models.fit(kind, models.paper_settings(kind, True), values, values[:, 0] > 1, 0)

    saved.save(saved.Model(kind, {"hb": saved.TargetModel(9, ["duration"], classifier)}), tmp_path)

    opened = saved.load(tmp_path).targets["hb"].classifier
    assert opened.probabilities(values).tolist() == classifier.probabilities(values).tolist()


def test_shuffled_labels_score_at_chance(trips_of):
    columns = planted(2500)
    order = np.random.default_rng(1).permutation(2500)
    columns |= {"ha/100 km": columns["ha/100 km"][order], "hb/100 km": np.zeros(2500)}

    results, _ = run_experiment(trips_of(columns), QUICK, 0)

    for fit in results.targets["ha"].headline.models.values():
        assert (fit.test.auc, fit.test.recall) == pytest.approx((0.5, 0.5), abs=0.09)
    assert results.thresholds_per_100km["hb"] is None
    assert "Harsh brakings: no threshold, as every trip has the rate 0." in results.notices


@pytest.mark.parametrize("seed", range(3))
def test_the_clusters_are_at_least_as_tight_as_those_of_lloyds_method(seed):
    rates = np.random.default_rng(seed).lognormal(2, 1, 300).round()

    found = cluster(rates, rates * np.nan, list(map(str, range(300))), 0)

    sse = (np.subtract.outer(rates, found.centroids_per_100km) ** 2).min(axis=1).sum()
    theirs = KMeans(2, n_init=10, random_state=0).fit(rates[:, None]).inertia_
    assert 0.98 * theirs <= sse <= theirs + 1e-6
    low, high = found.threshold_interval_per_100km
    assert low < found.threshold_per_100km == np.mean(found.centroids_per_100km) < high


def test_nothing_that_is_fitted_depends_on_the_test_drivers(trips_of):
    trips = trips_of(planted(300) | {"driver": np.arange(300) % 15})
    labels, plan = trips.columns["ha/100 km"] > 50, Plan(quick=True, grid_search=True)
    trial, task = prepare(trips, labels, "by_driver", plan, 0)
    speeds = trips.matrix(["avg driving speed"])[:, 0]
    tested = np.isin(speeds, task.parts["test"].values[:, 0])
    assert tested.sum() == 60
    assert not {*trips.drivers[tested]} & {*trips.drivers[~tested]}
    changed = {name: np.where(tested, 999, values) for name, values in trips.columns.items()}

    other_trial, other = prepare(replace(trips, columns=changed), labels, "by_driver", plan, 0)

    (fit, first), (other_fit, second) = (fit_model("kNN", each, True) for each in (task, other))
    assert other_trial.importance == trial.importance
    assert fit.grid == other_fit.grid
    assert fit.settings == max(fit.grid, key=lambda candidate: candidate.auc).settings
    values = task.parts["test"].values
    assert first.probabilities(values).tolist() == second.probabilities(values).tolist()
    assert first.estimator.n_samples_fit_ == 2 * (~labels[~tested]).sum()
    assert np.sum(fit.test.by_class.confusion) == 60


def test_a_column_that_gives_the_label_away_is_refused_or_pointed_out(trips_of):
    columns = planted(200)
    columns["GRdriving"] = np.log(columns["ha/100 km"])
    columns["GRwalking"] = np.where(columns["hb/100 km"] > 35, np.nan, 1)

    results, _ = run_experiment(trips_of(columns), Plan(predictors=("risky_hours",)), 0)

    notices = "\n".join(results.notices)
    assert "accelerations: GRdriving alone gives the label away" in notices
    assert "brakings: whether GRwalking is empty gives the label away" in notices
    assert "no predictor is both known and varied" in notices
    for name in (*WITHHELD, "Braking score"):
        with pytest.raises(SafeGapError, match="made from the events"):
            named_predictors([name])


def test_the_measures_match_a_case_worked_on_paper():
    scores = measure(np.arange(6) < 2, np.array([0.9, 0.4, 0.6, 0.3, 0.2, 0.1]))

    assert (scores.auc, scores.specificity) == (7 / 8, 3 / 4)
    assert (scores.recall, scores.false_alarm_rate) == (5 / 8, 3 / 8)
    assert (scores.roc[0], scores.roc[-1]) == ((0, 0), (1, 1))


def test_few_trips_give_thresholds_and_say_why_there_are_no_models(trips_of, tmp_path):
    counts = {"ha": [0] * 10 + [1, 1, 9], "hb": [1] * 11 + [5, 9]}
    trips = trips_of(counts | {"total_distance": [2] * 12 + [0.1]})

    results, _ = run_experiment(trips, Plan(min_km=0.5), 0)

    assert results.thresholds_per_100km == {"ha": 25, "hb": 150}
    write_report(results, tmp_path)
    assert "it needs 6 of each class" in (tmp_path / "report.html").read_text()
    barred = replace(trips, evaluation_only=np.arange(13) > 3)
    with pytest.raises(SafeGapError, match="10 trips with a rate, not 4"):
        run_experiment(barred, QUICK, 0)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ha/100 km": [1], "duration": [9]}, 'no "hb/100 km" column'),
        ({"ha/100 km": [1, -1], "hb/100 km": [1, 1]}, "line 3: ha/100 km is '-1'"),
        ({"ha/100 km": [1], "hb/100 km": [1], "duration": [1e40]}, "line 2: duration"),
    ],
)
def test_a_bad_table_is_refused(trips_of, columns, message):
    with pytest.raises(SafeGapError, match=message):
        trips_of(columns)


def test_scores_that_a_spreadsheet_holds_as_fractions_are_per_cent(trips_of):
    trips = trips_of({"HA per 100km": [1, 2], "hb/100 km": [1, 2], "mu_score (%)": [0.75, 1]})

    assert trips.columns["mu_score"].tolist() == [75, 100]


def simulated_trips(size, seed=0):
    """All of Table A1. Events come at random, more often on fast trips and with phone use."""
    rng = np.random.default_rng(seed)
    km = rng.lognormal(1.7, 1.15, size).clip(0.5, 650).round(2)
    speed = (25 * km**0.25 * rng.lognormal(0, 0.2, size)).clip(6, 160)
    driving_s = (3600 * km / speed).clip(61).round()
    duration_s = (driving_s * rng.uniform(1, 1.5, size)).round()
    speeding, phone = (rng.beta(0.3, b, size) for b in (4, 5))
    style = rng.gamma(1.2, 1 / 1.2, size) * (1 + 4 * speeding + 2 * phone) / km**0.3
    ha, hb = (rng.poisson(per_km * style * km) for per_km in (0.13, 0.18))
    scores = {
        "speeding_score": 100 - 350 * speeding,
        "mu_score": 100 - 350 * phone,
        "ha_score": 100 - 100 * ha / km,
        "hb_score": 100 - 100 * hb / km,
    }
    scores["total_score"] = np.mean([*scores.values()], axis=0)
    columns = {
        "duration": duration_s,
        "total_distance": km,
        "risky_hours": km * (rng.random(size) < 0.03),
        "ha": ha,
        "hb": hb,
        "sum_speeding": speeding * driving_s,
        "av_speeding_kmh": speeding * rng.uniform(20, 100, size),
        "time_mobile_usage": phone * driving_s,
        "driving_duration": driving_s,
        "ha/100 km": 100 * ha / km,
        "hb/100 km": 100 * hb / km,
        "avg speed": 3600 * km / duration_s,
        "time_mobile_usage/driving duration": phone,
        "sum_speeding/driving duration": speeding,
        "av_speeding_kmh_no_changer": speeding * rng.uniform(50, 200, size),
        "avg driving speed": speed,
        "GRdriving": rng.uniform(0, 240, size),
        "GRwalking": rng.uniform(0, 250, size),
    }
    percents = {name: [f"{s:.0f}%" for s in of.clip(10, 100)] for name, of in scores.items()}
    return {name: values.round(3) for name, values in columns.items()} | percents


@pytest.mark.soak
@pytest.mark.timeout(3600)
def test_the_papers_size(tmp_path):
    columns = simulated_trips(PUBLISHED["trips"])
    assert columns.keys() == COLUMNS.keys()
    table, out = write_table(tmp_path / "simulated.csv", columns), tmp_path / "out"

    run = measuring.measure("study", "harsh-events", table, "--out", out)

    model_bytes = sum(path.stat().st_size for path in (out / "model").iterdir())
    print(f"{run}, model {model_bytes / 1e6:.1f} MB")
    assert "Fitted 10 of 10" in run.stderr
    assert run.peak_bytes < 8e9
    assert model_bytes < 20e6
    for target in json.loads((out / "results.json").read_text())["targets"].values():
        assert all(fit["test"]["auc"] > 0.6 for fit in target["trials"][0]["models"].values())
