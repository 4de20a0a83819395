import csv
import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from browser import PHONE, chromium, show, watched_page
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from measuring import measure

from edge_app.errors import SafeGapError
from fleet_app.simulation.fill import fill_fleet
from fleet_app.studies.zones.command import zones
from fleet_app.studies.zones.experiment import rank_candidates
from fleet_app.studies.zones.fitting import fit_models, run_job
from fleet_app.studies.zones.intervals import NO_LEAD, NO_READING, select, windows
from fleet_app.studies.zones.paper import DISTANCE, GPS_SPEED, HEADWAY, PREDICTORS, TABLE_A1
from fleet_app.studies.zones.reading import read_intervals
from fleet_app.studies.zones.report import cautions
from fleet_app.studies.zones.results import HYBRIDS, QUICK, STAND_ALONE, Results
from fleet_app.studies.zones.trials import design_trials

ACCELERATIONS, BRAKINGS = list(PREDICTORS)[2:]
MARKUP = "=<script>alert(1)</script>"


def simulate(count, drivers=10, trip_length=20, phases=("1", MARKUP), noise=0.0, seed=0):
    """Speed alone sets the zone, in the paper's shares."""
    rng = np.random.default_rng(seed)
    trip = np.arange(count) // trip_length
    speed = rng.uniform(20, 120, count)
    risk = speed + rng.normal(0, noise, count)
    zone = np.digitize(risk, np.quantile(risk, [0.757, 0.947]))
    return {
        "driver": trip % drivers,
        "trip": trip // drivers,
        "start_s": np.arange(count) % trip_length * 30,
        "phase": np.array(phases)[trip // drivers % len(phases)],
        DISTANCE: rng.uniform(2, 40, trip[-1] + 1)[trip].round(2),
        GPS_SPEED: speed.round(2),
        ACCELERATIONS: rng.poisson(0.4, count),
        BRAKINGS: rng.poisson(0.4, count),
        HEADWAY: np.array([2.6, 1.7, 1.0])[zone],
        "zone": zone,
    }


def write(path, columns, **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def without(columns, *names):
    return {name: cells for name, cells in columns.items() if name not in names}


def run(*args):
    return CliRunner().invoke(zones, list(map(str, args)), catch_exceptions=False)


@pytest.fixture
def read(tmp_path):
    def rows(columns, trip_means=False):
        return read_intervals([write(tmp_path / "table.csv", columns)], trip_means=trip_means).rows

    return rows


def design(rows):
    return design_trials(rows, select(rows), QUICK, 0)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zones")
    done = run(write(folder / "planted.csv", simulate(1600)), "--out", folder, "--quick")
    assert done.exit_code == 0, done.output
    return folder


@pytest.fixture(scope="module")
def results(out):
    return json.loads((out / "results.json").read_text())


@pytest.mark.parametrize("split", ["random", "by_driver"])
def test_every_model_finds_the_planted_rule(results, split):
    models = results["splits"][split]["models"]
    recalls = {name: fit["test"]["macro"]["recall"] for name, fit in models.items()}

    assert list(recalls) == [*HYBRIDS, *STAND_ALONE, "Majority"]
    assert recalls.pop("Majority") == pytest.approx(1 / 3)
    assert min(recalls.values()) > 0.45, recalls  # The LSTM is slow to start.
    assert recalls["DNN-RF"] > 0.85
    # No made-up example is in the test.
    tested = [sum(row) for row in models["DNN-RF"]["test"]["confusion"]]
    assert tested == results["splits"][split]["intervals"]["test"]
    assert sum(tested) == 320


def test_importance_and_lime_name_the_planted_predictor_and_its_direction(results):
    lime = results["splits"]["by_driver"]["models"]["DNN-RF"]["lime"]
    weights = {zone: found["mean_weight"][GPS_SPEED] for zone, found in lime["by_zone"].items()}

    assert next(iter(results["importance"])) == GPS_SPEED
    assert HEADWAY not in [*results["importance"], *results["predictors"]]
    assert HEADWAY in results["importance_with_headway"]
    assert max(lime["overall"], key=lime["overall"].get) == GPS_SPEED
    assert weights["normal"] < 0 < weights["avoidable accident"]


def test_the_report_has_every_part_fits_a_phone_and_keeps_names_as_text(out):
    with chromium() as browser, watched_page(browser, PHONE) as page:
        show(page, (out / "report.html").as_uri())
        text = page.inner_text("body")

        assert page.locator("img").count() == 4
    assert f"{MARKUP} only" in text
    assert "Not run" not in text


def test_a_test_part_unlike_the_training_part_is_pointed_out(results):
    found = msgspec.convert(results, Results)
    assert not any("uneven" in caution for caution in cautions(found))

    found.splits["by_driver"].intervals["test"] = [100, 50, 250]

    assert "by driver is uneven: avoidable accident is" in cautions(found)[-1]


def test_the_saved_model_classifies_new_intervals_with_no_labels(out, tmp_path):
    new = simulate(200, seed=1)
    table = without(new, "zone", HEADWAY) | {GPS_SPEED: ["", *new[GPS_SPEED][1:]]}

    done = run(write(tmp_path / "new.csv", table), "--out", tmp_path, "--model", out, "--json")

    rows = list(csv.DictReader((tmp_path / "classified.csv").read_text().splitlines()))
    assert json.loads(done.stdout)["not_classified"] == 1
    assert (rows[0]["line"], rows[0]["predicted_zone"]) == ("2", "")
    assert np.mean([int(row["predicted_zone"]) for row in rows[1:]] == new["zone"][1:]) > 0.85


def test_shuffled_labels_score_at_chance(read):
    table = simulate(4000)
    task = design(read(table | {"zone": np.random.default_rng(0).permutation(table["zone"])}))

    for name in HYBRIDS:
        for fit in run_job(name, task.splits["random"]).values():
            assert fit.test.macro.recall == pytest.approx(1 / 3, abs=0.08)


def test_a_seed_gives_one_model_whatever_the_test_part_holds(read):
    rows = read(simulate(600))
    task = design(rows).splits["random"]
    examples, labels, test = task.examples.copy(), task.zones.copy(), task.parts["test"]
    examples[test], labels[test] = 1e6, 2

    first, second = (
        fit_models("DNN-RF", each)[0]["DNN-RF"].probabilities(task.examples)
        for each in (task, replace(task, examples=examples, zones=labels))
    )
    ranking = rank_candidates(rows, task)
    rows.values[GPS_SPEED][test], rows.zone[test] = 1e6, 2

    assert np.array_equal(first, second)
    assert rank_candidates(rows, task) == ranking


def test_the_split_by_driver_exposes_a_model_that_only_recalls_trips(read):
    table = simulate(3000, drivers=30)
    zone_of_trip = np.random.default_rng(0).integers(0, 3, 150)
    splits = design(
        read(without(table, ACCELERATIONS, BRAKINGS) | {"zone": zone_of_trip.repeat(20)})
    ).splits

    random, by_driver = (run_job("RF", task)["RF"].test.accuracy for task in splits.values())

    assert random > 0.7
    assert by_driver < 0.5


def test_sequences_find_a_rule_that_one_interval_cannot_show(read):
    table = simulate(2000)
    trials = design(read(table | {"zone": np.roll(table["zone"], 1)}))

    single, sequence = (
        run_job("RNN-AdaBoost", replace(task, is_explained=False))["RNN-AdaBoost"].test.macro.recall
        for task in (trials.splits["by_driver"], trials.sequences)
    )

    assert single < 0.45 < 0.65 < sequence


def test_a_model_of_one_phase_fails_on_a_phase_with_another_rule(read):
    table = simulate(1600, phases=("Phase 10", "Phase 9"))
    table["zone"] = np.where(table["phase"] == "Phase 9", table["zone"], 2 - table["zone"])
    phases = design(read(table)).phases

    scores = run_job("RF", phases["Phase 9"])["RF"].by_phase

    assert list(phases) == ["Phase 9", "Phase 10"]
    assert scores["Phase 10"].accuracy < 0.3 < 0.9 < scores["Phase 9"].accuracy


def test_a_window_never_crosses_a_trip_a_break_or_an_unknown(read):
    rows = read(
        {
            "trip": "aabaaaaa",
            "start_s": [30, 0, 60, 60, 150, 180, 210, 240],
            GPS_SPEED: [1, 1, 1, 1, 1, "", 1, 1],
            "zone": [0] * 8,
        }
    )

    found = windows(rows, [GPS_SPEED], 3)[[0, 2, 3, 4, 7]]

    assert found.tolist() == [[1, 1, 0], [2, 2, 2], [1, 0, 3], [4, 4, 4], [6, 6, 7]]


@pytest.mark.parametrize(
    "labels",
    [
        {"STZ level": ["", "Normal", "DANGEROUS", "Avoidable_Accident"]},
        {"level": [-1, 1, 2, 3]},
        {HEADWAY: ["", 2.0, 1.4, 1.39]},
        {
            f"iDreams_Headway_Map_level_{level}": flags
            for level, flags in enumerate(["1101", "0010", "0100", "0011", "0001"], -1)
        },
    ],
)
def test_each_form_of_label_gives_the_zones_of_table_1(read, labels):
    zone = read({GPS_SPEED: [50] * 4, **labels}).zone.tolist()

    assert zone == [NO_READING if "STZ level" in labels else NO_LEAD, 0, 1, 2]


@settings(max_examples=25)
@given(
    cells=st.lists(st.tuples(st.floats(0, 300), st.integers(0, 2)), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t"),
    case=st.sampled_from([str.upper, str.lower]),
)
def test_a_table_reads_back_as_written(tmp_path_factory, cells, delimiter, case):
    speeds, labels = zip(*cells, strict=True)
    columns = {case("zone"): labels, case(GPS_SPEED): speeds}
    path = write(tmp_path_factory.mktemp("table") / "t.csv", columns, delimiter=delimiter)

    rows = read_intervals([path]).rows

    assert list(zip(rows.values[GPS_SPEED], rows.zone, strict=True)) == cells


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t | {"zone": t["zone"] + 1}, r"line \d+: zone is .3.; write a whole number"),
        (lambda t: t | {"zone": t["zone"] * 0}, r"too little to study \(400 normal, 0 dangerous"),
        (lambda t: t | {GPS_SPEED: -t[GPS_SPEED]}, "line 2: GPS_spd_mean .* negative"),
        (lambda t: t | {"driver": ["", *t["driver"][1:]]}, "line 2: driver .* fill it in"),
        (lambda t: without(t, "zone", HEADWAY), "has no zones; add a column"),
        (lambda t: without(t, *PREDICTORS), "each predictor is unknown or constant"),
        (lambda t: {name: cells[:30] for name, cells in t.items()}, "too little to study"),
    ],
)
def test_a_table_that_cannot_be_studied_says_why(read, change, message):
    with pytest.raises(SafeGapError, match=message):
        design(read(change(simulate(400))))


def test_what_a_table_lacks_is_a_stated_omission(read):
    table = simulate(400)
    table |= {BRAKINGS: [0] * 400, ACCELERATIONS: ["", *table[ACCELERATIONS][1:]]}

    selection = select(read(table))
    no_driver = design(read(without(table, "driver") | {"trip": np.arange(400) // 20}))
    bare = design(read(without(table, "driver", "trip", "phase")))

    assert selection.omitted == {BRAKINGS: "it never varies"}
    assert selection.left_out == {"a predictor unknown": 1}
    assert no_driver.splits["by_driver"] == "a table has no driver column"
    assert (no_driver.main_split, bare.main_split) == ("by_trip", "random")
    assert (bare.sequences, bare.phases) == ("a table has no trip column", {})


def test_an_interval_given_twice_counts_once(read):
    twice = {name: np.tile(cells, 2) for name, cells in simulate(100).items()}

    assert select(read(twice)).left_out == {"given twice": 100}
    assert select(read(without(twice, "start_s"))).left_out == {}


def test_a_driver_is_one_driver_in_any_letter_case(read):
    rows = read({"driver": ["Ann", "ANN ", "Bo"], GPS_SPEED: "123", "zone": "000"})

    assert rows.driver.tolist() == ["Ann", "Ann", "Bo"]


def test_trip_means_skip_unknowns(read):
    rows = read({"trip": "aaab", GPS_SPEED: [10, "", 30, 70], "zone": "0000"}, trip_means=True)

    assert rows.values[GPS_SPEED].tolist() == [20, 20, 20, 70]


def test_a_drive_gives_its_whole_distance_and_the_cars_speed(tmp_path):
    gaps = [50] * 30 + [15] * 30 + [""] * 41
    for dataset, speed in (("mine", 72), ("i24", 36)):
        (tmp_path / dataset).mkdir()
        columns = {"time_s": range(101), "speed_kmh": [speed] * 101, "gap_m": gaps}
        write(tmp_path / dataset / f"{dataset}.csv", columns)

    rows = read_intervals([tmp_path]).rows
    mine = rows.trip == "mine"

    assert rows.values[DISTANCE][mine] == pytest.approx([2.0] * 4, rel=0.02)
    assert rows.values[GPS_SPEED][mine] == pytest.approx([72] * 4)
    assert rows.is_whole[mine].tolist() == [True, True, True, False]
    assert rows.zone[mine][[1, 3]].tolist() == [2, NO_LEAD]
    assert np.array_equal(rows.is_evaluation_only, ~mine)


def test_no_driver_is_in_two_parts_and_an_evaluation_set_is_in_none(read):
    rows = read(simulate(800))
    rows.is_evaluation_only[rows.driver == "0"] = True

    splits = design(rows).splits

    drivers = [name for at in splits["by_driver"].parts.values() for name in set(rows.driver[at])]
    assert sorted(drivers) == list("123456789")
    assert all("0" not in rows.driver[at] for at in splits["random"].parts.values())


def test_a_store_gives_its_drivers_phases_and_trip_distances(tmp_path):
    fill_fleet(tmp_path / "store", 1, 2, 0.3, 0)

    intervals = read_intervals([tmp_path / "store"])

    rows = intervals.rows
    assert intervals.sources[0].name == "simulated fleet"
    assert all(rows.driver)
    assert all(rows.phase)
    assert len(set(rows.values[DISTANCE])) == len(set(rows.trip)) == 2


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_the_papers_size(tmp_path):
    count = 90_424
    rng = np.random.default_rng(1)
    idle = {name: rng.poisson(0.3, count) for name in TABLE_A1}
    table = idle | simulate(count, drivers=54, trip_length=29, phases=tuple("1234"), noise=10)
    command = ["study", "zones", write(tmp_path / "belgium.csv", table), "--out", tmp_path]

    print(run := measure(*command))

    results = json.loads((tmp_path / "results.json").read_text())
    assert results["intervals"] == count
    assert results["splits"]["by_driver"]["models"]["DNN-RF"]["test"]["macro"]["recall"] > 0.55
    assert run.peak_bytes < 8e9
