import csv
import json
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measuring import measure
from scipy.signal import lfilter

from edge_app.core.geometry import METRES_PER_DEGREE, offset_m
from edge_app.errors import SafeGapError
from fleet_app.studies.actions.accuracy import no_change, score
from fleet_app.studies.actions.classify import classify
from fleet_app.studies.actions.clusters import fit_centroids
from fleet_app.studies.actions.corpus import Corpus, read_corpus
from fleet_app.studies.actions.experiment import run_experiment, split
from fleet_app.studies.actions.messages import read_messages
from fleet_app.studies.actions.model import load_model
from fleet_app.studies.actions.report import write_report
from fleet_app.studies.actions.results import FULL, KINDS, QUICK
from fleet_app.studies.actions.trajectories import ACTIONS, Trajectory

HEADER = (
    "metadata_generatedAt,metadata_RSUID,coreData_id,coreData_secMark,coreData_position_lat,"
    "coreData_position_long,coreData_speed,coreData_accelset_long,coreData_accelset_lat,"
    "coreData_accelset_accelYaw,metadata_generatedAt_timeOfDay"
)
START = datetime(2020, 4, 30, 23, 59, 40)
SPEEDS_MPS = {"low": 5, "medium": 12.5, "high": 24}
CENTROIDS = [(-0.6, -0.5, -4), (0, 0.6, 5), (0.6, 0, 0)]
OUTLIER = "=<b>$odd$"


def message_lines(sender, motion, start=START, hz=2, place=(27.95, -82.45), heading=0.0):
    """`motion` is speed in m/s and the three actions."""
    heading = heading + np.radians(np.cumsum(motion[:, 3])) / hz
    moves = np.column_stack((np.cos(heading), np.sin(heading) / np.cos(np.radians(place[0]))))
    places = place + np.cumsum(moves * motion[:, :1] / hz, axis=0) / METRES_PER_DEGREE
    raw = np.column_stack((places * 1e7, motion * (50, 100, 100, 100))).round().astype(int)
    for number, cells in enumerate(raw.tolist()):
        at = start + timedelta(seconds=number / hz)
        stamp = f"{at.month}/{at.day}/{at.year} {at.hour}:{at.minute:02}"
        hours = at.hour + at.minute / 60 + at.second / 3600
        mark = at.second * 1000 + at.microsecond // 1000
        yield f"{stamp},thea1,{sender},{mark},{','.join(map(str, cells))},{hours:.9f}"


def write_messages(path, *runs):
    path.write_text("\n".join([HEADER, *(line for run in runs for line in run), ""]))
    return path


def steady(seconds, speed_mps=10, hz=2):
    return np.tile([speed_mps, 0.5, -0.25, 0.0], (seconds * hz, 1))


def weaving(rng, speed_mps, centroid, seconds=36, hz=2):
    """Each action swings every 6 s: a pattern that "no change" misses and a network can learn."""
    phases = 2 * np.pi * (np.arange(seconds * hz)[:, None] / hz / 6 + rng.random() + (0, 0.3, 0.6))
    swings = np.sin(phases) + rng.normal(0, 0.1, phases.shape)
    return np.column_stack((np.full(len(phases), speed_mps), centroid + swings * (0.8, 0.8, 4)))


def trajectory(name, motion, hz=2):
    time_s, places = np.arange(len(motion)) / hz, np.full((len(motion), 2), np.nan)
    return Trajectory(name, name, name, None, time_s, motion.astype(np.float32), places)


def corpus_of(motions):
    return Corpus([trajectory(str(n), motion) for n, motion in enumerate(motions)], {}, [], [])


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Nine clusters of 20, and one trajectory that swerves and brakes for 10 s."""
    rng = np.random.default_rng(0)
    motions = {
        f"{name}-{number}-{n}": weaving(rng, speed_mps, centroid)
        for name, speed_mps in SPEEDS_MPS.items()
        for number, centroid in enumerate(CENTROIDS, 1)
        for n in range(20)
    }
    motions[OUTLIER] = weaving(rng, SPEEDS_MPS["medium"], CENTROIDS[2])
    motions[OUTLIER][30:50, 1:] += np.repeat([[4, 4, 25], [-4, -4, -25]] * 5, 2, axis=0)
    path = tmp_path_factory.mktemp("planted") / "messages.csv"
    return write_messages(path, *(message_lines(*each) for each in motions.items()))


@pytest.fixture(scope="module")
def out(safegap, planted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    result = safegap("study", "actions", planted, "--out", folder, "--quick")
    assert result.returncode == 0, result.stderr
    assert "no change" in result.stdout
    return folder


@pytest.fixture(scope="module")
def results(out):
    return json.loads((out / "results.json").read_text())


def test_the_planted_centroids_are_found(results):
    assert len(results["clusters"]) == 9
    for cluster in results["clusters"]:
        expected = CENTROIDS[int(cluster["name"][-1]) - 1]
        assert list(cluster["centroid"].values()) == pytest.approx(expected, abs=0.05)
    ordinary = [each for each in results["trajectories"] if OUTLIER not in each["trajectory"]]
    assert len(ordinary) == 180
    assert all(each["trajectory"].startswith(each["cluster"]) for each in ordinary)
    dbi = {(e["speed_bins"], e["clusters_per_bin"]): e["dbi"] for e in results["layouts"]}
    assert dbi[3, 3] < min(dbi[3, 2], dbi[3, 4], dbi[1, 9])


def test_the_planted_outlier_is_the_most_deviant(results):
    first, second = (each["verdict"] for each in results["most_deviant"][:2])
    assert first["trajectory"].startswith(OUTLIER)
    assert first["deviation"] > 2 * second["deviation"]


def test_every_network_learns_what_the_baselines_miss(results):
    models = results["trials"][0]["models"]
    assert len({scores["overall"]["actions"] for scores in models.values()}) == 1
    exact = {name: scores["overall"]["exact"] for name, scores in models.items()}
    assert min(exact[kind] for kind in KINDS) > max(exact["no change"], exact["usual action"]) + 0.1


def test_the_report_has_four_plots_and_keeps_ids_as_text(out):
    page = (out / "report.html").read_text()
    assert page.count("<img") == 4
    assert "&lt;b&gt;$odd$" in page
    assert OUTLIER not in page


def test_a_saved_model_judges_as_the_study_did(out, planted, results, tmp_path):
    classify(load_model(out), read_corpus([planted]), tmp_path, as_json=False)
    with (tmp_path / "classified.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["trajectory"].startswith(f"'{OUTLIER}")
    study = {each["trajectory"]: each for each in results["trajectories"]}
    for row in rows[1:]:
        assert row["cluster"] == study[row["trajectory"]]["cluster"]
        expected = study[row["trajectory"]]["deviation"]
        assert float(row["deviation"]) == pytest.approx(expected, abs=1e-3)


def test_a_damaged_model_is_refused(out, tmp_path):
    (tmp_path / "model.json").write_bytes((out / "model/model.json").read_bytes())
    (tmp_path / "weights.npz").write_bytes((out / "model/weights.npz").read_bytes()[:999])
    with pytest.raises(SafeGapError, match="run the study again"):
        load_model(tmp_path)


def test_shuffled_actions_score_at_chance():
    rng = np.random.default_rng(1)
    steps = rng.permutation(np.concatenate([weaving(rng, 10, 0, hz=1) for _ in range(60)]))
    results, _ = run_experiment(corpus_of(np.split(steps.repeat(2, axis=0), 60)), QUICK, 0)
    models = results.trials[0].models
    chance = models["usual action"]
    for kind in KINDS:
        assert models[kind].overall.exact == pytest.approx(chance.overall.exact, abs=0.04)
        assert all(models[kind].mae[name] > 0.97 * chance.mae[name] for name in ACTIONS)


def test_a_run_is_seeded_and_learns_nothing_from_the_test_part():
    rng = np.random.default_rng(2)
    corpus = corpus_of([weaving(rng, 10, CENTROIDS[n % 3]) for n in range(15)])
    plan = msgspec.structs.replace(FULL, max_epochs=2)
    results, model = run_experiment(corpus, plan, 0)
    assert [(t.step_s, t.not_run) for t in results.trials] == [(0.5, None), (1, None), (3, None)]
    assert msgspec.json.encode(run_experiment(corpus, plan, 0)[0]) == msgspec.json.encode(results)
    for index in split(corpus.trajectories, 0)[1]["test"]:
        corpus.trajectories[index].motion[:] *= 3
    changed, same = run_experiment(corpus, plan, 0)
    assert changed.trials[0].models != results.trials[0].models
    assert [trial.fits for trial in changed.trials] == [trial.fits for trial in results.trials]
    assert same.contexts == model.contexts
    np.testing.assert_equal(same.weights, model.weights)


@pytest.mark.parametrize("kind", KINDS)
def test_no_network_sees_the_future_or_its_neighbours_in_a_batch(kind):
    from fleet_app.studies.actions.networks import network

    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.1, network(kind).size).astype(np.float32)
    steps, longer = (rng.normal(size=(count, 4)).astype(np.float32) for count in (20, 30))
    other_future = np.concatenate((steps[:10], -steps[10:]))
    [alone] = network(kind).predict(weights, [steps])
    _, changed = network(kind).predict(weights, [longer, other_future])
    np.testing.assert_allclose(changed[:10], alone[:10], atol=1e-5)
    assert not np.allclose(changed[10], alone[10], atol=1e-3)


def test_the_fused_lstms_gradient_matches_finite_differences():
    from fleet_app.keras_backend import tf
    from fleet_app.studies.actions.networks import UNITS, _lstm

    rng = np.random.default_rng(0)
    inputs = tf.constant(rng.normal(size=(6, 2, 3)), tf.float32)
    kernel, nudge = tf.constant(rng.normal(0, 0.2, (2, 3 + UNITS, 4 * UNITS)), tf.float32)

    def loss(weights):
        return tf.reduce_sum(_lstm(inputs, weights, tf.zeros(4 * UNITS)) ** 2)

    with tf.GradientTape() as tape:
        tape.watch(kernel)
        value = loss(kernel)
    slope = (loss(kernel + 0.01 * nudge) - loss(kernel - 0.01 * nudge)) / 0.02
    assert np.sum(tape.gradient(value, kernel) * nudge) == pytest.approx(float(slope), rel=0.02)


def test_a_driver_stays_in_one_part_and_too_few_trajectories_are_refused():
    pieces = [replace(trajectory(str(n), steady(30)), group=str(n % 7)) for n in range(40)]
    drivers = [{pieces[index].group for index in part} for part in split(pieces, 0)[1].values()]
    assert all(drivers)
    assert sum(map(len, drivers)) == 7
    assert split([replace(each, group="one") for each in pieces], 0)[0] == "trip or track"
    with pytest.raises(SafeGapError, match="too few trajectories"):
        split(pieces[:2], 0)


def test_constant_actions_are_refused():
    with pytest.raises(SafeGapError, match="varies"):
        run_experiment(corpus_of([steady(40)] * 5), QUICK, 0)


def test_an_outlier_does_not_take_a_cluster():
    points = np.repeat([[-1.0], [0], [1]], 10, axis=0) + np.linspace(0, 0.01, 30)[:, None]
    centroids = fit_centroids(np.vstack((points, [[50]])), np.full(31, "low"), 0)
    assert [each.scaled[0] for each in centroids] == pytest.approx([-1, 0, 1], abs=0.02)


def test_exact_is_the_same_range_and_acceptable_the_next():
    actual = np.array([[0.4, np.nan, 0], [0.4, np.nan, 0], [0.4, np.nan, 0], [np.nan] * 3])
    scores = score([actual], [np.array([[-0.4, 0, 0], [0.6, 0, 0], [1.6, 0, 0], [0, 0, 0]])])
    assert msgspec.structs.astuple(scores.by_action[ACTIONS[0]]) == (3, 1 / 3, 2 / 3)
    assert ACTIONS[1] not in scores.by_action
    assert scores.overall.exact == 4 / 6
    held = no_change(np.array([[np.nan], [1], [np.nan], [2]]))
    np.testing.assert_equal(held.ravel(), [np.nan, 1, 1])


def test_steps_are_means_and_gaps_stay_unknown():
    whole = trajectory("", np.arange(61.0).repeat(4).reshape(-1, 4), hz=10)
    gapped = whole.part(np.r_[0:10, 20:61])
    np.testing.assert_equal(gapped.steps(1)[:, 1], [4.5, np.nan, 24.5, 34.5, 44.5, 54.5])
    assert whole.steps(0.5)[:2, 1].tolist() == [2, 7]
    assert whole.steps(3)[:, 1].tolist() == [14.5, 44.5]


def test_units_are_decoded_and_no_unavailable_code_is_a_reading(tmp_path):
    good = [
        "3/19/2021 0:44",
        "u",
        "7",
        "54950",
        "279469190",
        "-824576109",
        "524",
        "-2000",
        "7",
        "-31",
    ]
    codes = {3: 65535, 4: 900000001, 5: 1800000001, 6: 8191, 7: 2001, 8: 2001, 9: 32767}
    rows = [good, *([*good[:n], str(code), *good[n + 1 :]] for n, code in codes.items())]
    path, dropped = tmp_path / "m.csv", Counter()
    messages = read_messages(write_messages(path, [",".join([*r, ""]) for r in rows]), dropped)
    assert +dropped == {"with no time": 1, "with no position": 2, "with no speed": 1}
    assert messages.time_s[0] == 1616114694.95
    assert messages.places[0] == pytest.approx([27.946919, -82.4576109], abs=1e-9)
    assert messages.motion[0] == pytest.approx([10.48, -20, 0.07, -0.31])
    assert np.isnan(messages.motion[1:, 1:]).tolist() == np.eye(3, dtype=bool).tolist()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("coreData_secMark", "second", "no column coreData_secMark"),
        (",500,50,", ",10.5,50,", "line 2: coreData_speed .* raw J2735"),
        ("4/30/2020", "someday", "line 2: metadata_generatedAt"),
        (",500,50,", ",8191,50,", "80 with no speed"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, old, new, cause):
    path = write_messages(tmp_path / "m.csv", message_lines(1, steady(40)))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SafeGapError, match=cause):
        read_corpus([path])


@settings(max_examples=40)
@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(
        ["%m/%d/%Y %H:%M", "%d.%m.%y %H:%M:00", "%Y-%m-%dT%H:%M:%S.%fZ", "%d %b %Y %I:%M %p"]
    ),
    st.floats(-2, 2),
)
def test_a_time_is_read_in_any_spelling_and_across_a_minutes_end(
    tmp_path_factory, minute, spelling, lag_s
):
    sent = minute.replace(second=59, microsecond=500_000)
    heard = sent + timedelta(seconds=lag_s)
    hours = heard.hour + heard.minute / 60 + heard.second / 3600
    line = f"{heard:{spelling}},u,7,59500,1,1,1,1,1,1,{hours:.9f}"
    path = write_messages(tmp_path_factory.getbasetemp() / "time.csv", [line])
    expected_s = (sent - datetime(1970, 1, 1)).total_seconds()
    assert read_messages(path, Counter()).time_s.tolist() == [expected_s]


def test_tracks_survive_repeats_reused_ids_jumps_and_any_order(tmp_path):
    first = list(message_lines(1, steady(160)))
    lines = [
        *first,
        *(line.replace("thea1", "thea2") for line in first[:50]),
        *message_lines(1, steady(40, 20), place=(27.99, -82.4)),  # Elsewhere, at the same time.
        *message_lines(1, steady(35, 15), START + timedelta(hours=1)),
        *message_lines(1, steady(1)[:1], START + timedelta(seconds=5.25), place=(27.9, -82.45)),
        *message_lines(2, steady(25, hz=10), hz=10),
        *message_lines(3, steady(50, hz=1), hz=1),
        *message_lines(4, steady(40, 0)),
    ]
    np.random.default_rng(0).shuffle(lines)
    write_messages(tmp_path / "a.csv", lines[:400])
    write_messages(tmp_path / "b.csv", lines[400:])
    corpus = read_corpus([tmp_path])
    found = sorted((len(each.time_s), each.motion[0, 0]) for each in corpus.trajectories)
    assert found == [(70, 15), (80, 10), (80, 20), (240, 10)]
    assert {each.group for each in corpus.trajectories} == {"1"}
    assert sorted(corpus.dropped_points.values()) == [1, 50, 80, 300]


def test_where_a_vehicle_starts_from_rest_is_hidden(tmp_path):
    motion = steady(60)
    motion[:4, 0] = 0
    path = write_messages(tmp_path / "m.csv", message_lines(1, motion))
    [found] = read_corpus([path]).trajectories
    shown = found.places[~np.isnan(found.places[:, 0])]
    assert 300 <= offset_m((27.95, -82.45), shown[0])[1] < 310


def write_drive(path, turn_dps, has_position=True, fix_s=1):
    speed_mps = 12 + np.sin(np.arange(150) / 3)
    heading = np.radians(turn_dps * np.arange(150))
    north, east = (np.cumsum(speed_mps * f(heading)) / METRES_PER_DEGREE for f in (np.cos, np.sin))
    north, east = (each[::fix_s].repeat(fix_s) for each in (north, east))
    table = np.column_stack((np.arange(150), speed_mps * 3.6, north + 1, east + 10))
    names = ["time_s", "speed_kmh", "latitude", "longitude"][: 4 if has_position else 2]
    np.savetxt(path, table[:, : len(names)], "%.7f", ",", header=",".join(names), comments="")


def test_a_drives_turning_comes_from_its_positions_and_its_ends_stay_hidden(tmp_path):
    write_drive(tmp_path / "right.csv", 1)
    [found] = read_corpus([tmp_path]).trajectories
    assert np.nanmean(found.motion[:, 2:], axis=0) == pytest.approx([0.21, 1], abs=0.02)
    assert np.isnan(found.places[:20]).all()
    write_drive(tmp_path / "right.csv", 1, fix_s=5)
    [held] = read_corpus([tmp_path]).trajectories
    assert np.isnan(held.motion[:, 2:]).all()


def test_drives_leave_out_the_half_second_step_and_unknown_actions(tmp_path):
    for number in range(4):
        write_drive(tmp_path / f"{number}.csv", 0, has_position=False)
    plan = msgspec.structs.replace(FULL, max_epochs=2)
    results, _ = run_experiment(read_corpus([tmp_path]), plan, 0)
    assert "a row a second" in results.trials[0].not_run
    assert list(results.trials[2].models["attention"].by_action) == [ACTIONS[0]]
    write_report(results, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "No map" in page
    assert "yaw_rate_dps is left out" in page


def test_the_tampa_sample_gives_trajectories_whose_speeds_match_their_positions(shared_data):
    trajectories = read_corpus([shared_data / "tampa-bsm"]).trajectories
    shown = [each for each in trajectories if not np.isnan(each.places).any()]
    assert len(trajectories) >= 8
    assert shown
    for each in shown:
        moves_m = [
            np.hypot(*offset_m(*each.places[n : n + 2])) for n in range(len(each.places) - 1)
        ]
        assert sum(moves_m) == pytest.approx(np.trapezoid(each.motion[:, 0], each.time_s), rel=0.1)


def simulated_month(rng, month, count):
    """10 Hz for 30 to 120 s, with actions that wander about their cluster's centroid."""
    for number in range(count):
        noise = rng.normal(size=(rng.integers(302, 1200), 3))
        wander = lfilter([0.03], [1, -1.9, 0.91], noise, axis=0) + 0.2 * noise
        actions = CENTROIDS[rng.integers(3)] + wander * (1, 0.7, 4)
        speed_mps = rng.choice(list(SPEEDS_MPS.values())) + np.cumsum(wander[:, 0]) / 30
        motion = np.column_stack((speed_mps.clip(0), actions))
        start = datetime(2020, month, 1) + timedelta(minutes=50 * number)
        place = (27.95 + rng.normal(0, 0.02), -82.45 + rng.normal(0, 0.02))
        yield from message_lines(f"{month}{number:04}", motion, start, 10, place, rng.uniform(0, 7))


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_the_papers_4500_trajectories(tmp_path):
    rng = np.random.default_rng(0)
    files = [
        write_messages(tmp_path / f"{month}.csv", simulated_month(rng, month, 750))
        for month in range(4, 10)
    ]
    print(run := measure("study", "actions", *files, "--out", tmp_path))
    results = json.loads((tmp_path / "results.json").read_text())
    assert len(results["trajectories"]) == 4500
    assert [len(trial["fits"]) >= 27 for trial in results["trials"]] == [True] * 3
    assert run.peak_bytes < 8e9
