"""The shipped model against its targets, worked out afresh from what `safegap replay` writes."""

import csv
import json
from statistics import fmean

import pytest

from edge_app.model import MANIFEST_FILE, MODEL_FILE, shipped_model_dir
from fleet_app.training.splits import assign_splits, find_origins

HELD_OUT, ORDINARY = ("hundred-car", "ngsim", "openacc"), ("ngsim", "openacc")
FIGURES = json.loads((shipped_model_dir() / MANIFEST_FILE).read_text())["figures"]


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def unseen(shared_data, safegap, tmp_path_factory):
    """The dataset, file and result folder of each drive that was never trained on."""
    out = tmp_path_factory.mktemp("unseen")
    paths = sorted((shared_data / "drives").glob("*/*.csv"))
    origins = find_origins(paths)
    splits = assign_splits(origins)
    drives = [
        (origin.dataset, path, out / path.stem)
        for origin, path in zip(origins, paths, strict=True)
        if splits[origin] in ("test", "evaluation_only")
    ]
    result = safegap("replay", *(path for _, path, _ in drives), "--out", out)
    assert result.returncode == 0, result.stderr
    return drives


def forecast_gain(unseen, datasets):
    """Over the better of no change and constant speed, whose window was chosen in training."""
    window_s = FIGURES["forecast"][0]["rate_window_s"]
    errors = []
    for _, path, folder in (drive for drive in unseen if drive[0] in datasets):
        recorded = table(path)
        first_s = float(recorded[0]["time_s"])
        gaps_m = {
            round(float(r["time_s"]) - first_s, 1): float(r["gap_m"] or "nan") for r in recorded
        }
        speeds_kmh = {
            int(r["time_s"]): float(r["speed_kmh"] or 0) for r in table(folder / "rows.csv")
        }
        lines = {int(line["time_s"]): line for line in table(folder / "forecast.csv")}
        for time_s in (each for each in lines if each + 2 in lines and speeds_kmh[each] > 15):
            now_s, then_s = (float(lines[t]["headway_s"]) for t in (time_s, time_s + 2))
            if now_s < 4 and then_s < 6:
                now_m, before_m = (
                    gaps_m.get(round(t, 1), float("nan")) for t in (time_s, time_s - window_s)
                )
                rate_mps = (now_m - before_m) / window_s
                rate_mps = rate_mps if abs(rate_mps) < 10 else 0.0
                constant_s = max(0.0, now_s + 2 * rate_mps * 3.6 / speeds_kmh[time_s])
                guesses_s = (float(lines[time_s]["headway_in_2s"]), now_s, constant_s)
                errors.append([abs(guess_s - then_s) for guess_s in guesses_s])
    model_s, *baselines_s = map(fmean, zip(*errors, strict=True))
    return 1 - model_s / min(baselines_s)


def test_the_model_is_64_kb_or_less():
    assert (shipped_model_dir() / MODEL_FILE).stat().st_size <= 64_000


@pytest.mark.parametrize(("name", "datasets"), [("held-out groups", HELD_OUT), ("i24", ("i24",))])
def test_two_second_segments_agree_with_the_rules(unseen, name, datasets):
    pairs = [
        (segment["aggressive"] == "1", float(segment["cnn_probability"]) >= 0.5)
        for dataset, _, folder in unseen
        for segment in table(folder / "segments.csv")
        if dataset in datasets and segment["aggressive"]
    ]
    found, wrong = pairs.count((True, True)), sum(truth != said for truth, said in pairs)
    accuracy = 1 - wrong / len(pairs)
    (in_card,) = (row for row in FIGURES["agreement"] if row["drives"] == name)

    assert accuracy >= 0.981
    assert 2 * found / (2 * found + wrong) >= 0.95
    assert in_card["float_accuracy"] - accuracy < 0.003


def test_the_forecast_beats_both_baselines_by_a_quarter_on_held_out_groups(unseen):
    assert forecast_gain(unseen, ORDINARY) >= 0.25


def test_the_forecast_is_no_worse_than_either_baseline_on_i24(unseen):
    assert forecast_gain(unseen, ("i24",)) >= 0
