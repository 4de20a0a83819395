import json
import re
from random import Random

import numpy as np
import pytest

from edge_app.config import Config
from fleet_app.studies.drives import read_drives
from fleet_app.studies.profiling.segments import cut_segments, scaled
from fleet_app.studies.scaling import MinMax

ODD_NAME = "<b>Tom & Jo.csv"


def write_drive(path, readings):
    """One (speed, gap) a second, from second 0."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        f"{n / 10},{s},{g}" for n in range(10 * len(readings) - 9) for s, g in [readings[n // 10]]
    ]
    path.write_text("\n".join(["time_s,speed_kmh,gap_m", *lines, ""]))


def following(speed_kmh, seconds=400):
    """Spells of tailgating and of keeping well back."""
    rng = Random(speed_kmh)
    gaps_m = [rng.uniform(*rng.choice([(4, 9), (30, 50)])) for _ in range(seconds // 10)]
    return [(speed_kmh, round(gap_m, 2)) for gap_m in gaps_m for _ in range(10)]


def segments_of(tmp_path, readings, segment_s):
    write_drive(tmp_path / "drive.csv", readings)
    return cut_segments(read_drives([tmp_path], tmp_path / "out", Config()).drives, segment_s)


@pytest.fixture(scope="module")
def study(safegap):
    def run(drives, out, *options):
        return safegap("study", "profiling", drives, "--out", out, "--quick", *options)

    return run


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    """Each driver has two files, and is named for a speed that no other driver holds."""
    folder = tmp_path_factory.mktemp("drives")
    index = ["file,group"]
    for speed_kmh in range(50, 75, 5):
        for name in (f"{speed_kmh}.csv", ODD_NAME if speed_kmh == 50 else f"{speed_kmh}b.csv"):
            write_drive(folder / name, following(speed_kmh))
            index.append(f"{name},{speed_kmh}")
    (folder / "index.csv").write_text("\n".join(index))
    write_drive(folder / "i24" / "commute.csv", following(90))
    (folder / "broken.csv").write_text("time_s,speed_kmh,gap_m\n0,fast,1\n")
    return folder


@pytest.fixture(scope="module")
def out(study, drives, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    result = study(drives, folder)
    assert result.returncode == 0, result.stderr
    assert "by driver: DNN" in result.stdout
    return folder


@pytest.fixture(scope="module")
def results(out):
    return json.loads((out / "results.json").read_text())


def test_every_network_learns_planted_tailgating_under_both_splits(results):
    assert results["format_version"] == 1
    assert [trial["split"] for trial in results["trials"]] == ["stratified", "by_driver"]
    for trial in results["trials"]:
        accuracy = {name: fit["test"]["accuracy"] for name, fit in trial["models"].items()}
        assert accuracy.pop("majority") < 0.7
        assert list(accuracy) == ["DNN", "RNN", "CNN"]
        assert min(accuracy.values()) > 0.85


def test_the_scaler_never_sees_test_data(results):
    trained_kmh = [int(name) for name, part in results["driver_split"].items() if part == "train"]
    seen_kmh = results["trials"][1]["training_ranges"]["speed_kmh"]

    assert seen_kmh == [min(trained_kmh), max(trained_kmh)]
    assert seen_kmh != [50, 70], "this seed must hold out the slowest or the fastest driver"


def test_a_set_for_evaluation_only_is_scored_but_in_no_split(results):
    assert list(results["driver_split"]) == ["50", "55", "60", "65", "70"]
    for trial in results["trials"]:
        assert trial["training_ranges"]["speed_kmh"][1] < 90
        assert trial["models"]["CNN"]["evaluation_only"]["true_positives"] > 0


def test_the_report_stands_alone_and_shows_file_names_as_text(out, drives):
    page = (out / "report.html").read_text()

    assert "&lt;b&gt;Tom &amp; Jo.csv" in page
    assert ODD_NAME not in page
    assert "broken.csv" in page
    assert str(drives) not in page
    assert "CIRCLES" in page
    assert set(re.findall(r'(?:src|href)="(#|\w*:?)', page)) == {"#", "data:"}


def test_the_same_seed_gives_the_same_results(study, drives, out, tmp_path):
    again = study(drives, tmp_path, "--json")

    assert again.stdout == (out / "results.json").read_text()
    assert (tmp_path / "report.html").read_text() == (out / "report.html").read_text()


def test_one_driver_is_a_stated_gap_in_the_split_by_driver(study, drives, tmp_path):
    stratified, by_driver = json.loads(study(drives / "55.csv", tmp_path, "--json").stdout)[
        "trials"
    ]

    assert stratified["models"]
    assert not by_driver["models"]
    assert "Not run: it needs 3 drivers, and has 1" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "readings", "message"),
    [
        ("calm.csv", [(50, 40)] * 200, "0 aggressive segments"),
        ("short.csv", [(50, 4)] * 2, "too little data"),
        ("i24/commute.csv", following(90), "not trained on"),
        ("notes.md", [], "no drive to study"),
    ],
)
def test_unusable_data_is_an_error_and_no_result(study, tmp_path, name, readings, message):
    write_drive(tmp_path / "in" / name, readings)

    result = study(tmp_path / "in", tmp_path / "out")

    assert result.returncode == 1
    assert message in result.stderr.splitlines()[-1]
    assert not list((tmp_path / "out").iterdir())


def test_segments_hold_the_five_inputs_and_a_tie_is_aggressive(tmp_path):
    segments = segments_of(tmp_path, [(36, 20), (45, 20), (36, 5), (36, 20), (36, 20)], 2)

    assert segments.inputs[0].tolist() == [[45, 2.5, 0, 20, 0], [36, 0, -2.5, 5, 0]]
    assert segments.aggressive.tolist() == [True, False]


def test_no_target_reads_as_the_farthest_gap_and_no_speed_is_left_out(tmp_path):
    readings = [(50, 10), (50, 10), (50, 40), *[(50, "")] * 3, *[("", 20)] * 8]

    segments = segments_of(tmp_path, readings, 1)

    gaps = scaled(segments.inputs, MinMax.fit(segments.inputs))[:, 0, 3]
    assert gaps[[0, 1, 4]] == pytest.approx([0, 1, 1])
    assert segments.left_out > 0
    assert np.all(segments.inputs[:, 0, 0] == 50)
