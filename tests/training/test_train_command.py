import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from edge_app.config import Config, ModelConfig
from edge_app.core.outputs import Segment
from edge_app.core.settings import Rules
from edge_app.model import load_model
from tests.drives.test_replay_trip_log import record
from tests.driving import only, run, samples

DRIVE = "time_s,speed_kmh,gap_m\n" + "".join(f"{t},60,{5 + t}\n" for t in range(41))
# 1.2 s behind at 110 km/h: safe by the rules.
MOTORWAY = "time_s,speed_kmh,gap_m\n" + "".join(f"{t},110,{36 + t % 3}\n" for t in range(41))
needs_extra = pytest.mark.skipif(not find_spec("tensorflow"), reason="needs the train extra")


@pytest.fixture(scope="module")
def trained(safegap, tmp_path_factory):
    """One run for a gentler acceleration threshold and one correction, on CSVs and a trip log."""
    folder = tmp_path_factory.mktemp("training")
    (folder / "drives" / "i24").mkdir(parents=True)
    for name in ("a.csv", "b.csv", "c.csv", "i24/d.csv"):
        (folder / "drives" / name).write_text(DRIVE)
    (folder / "drives" / "broken.csv").write_text("time_s,speed_kmh\n0,fast\n")
    (folder / "drives" / "motorway.csv").write_text(MOTORWAY)
    (folder / "drives" / "index.csv").write_text("file,group,dataset\ntrip.mcap,ann,logged\n")
    record(folder / "drives" / "trip.mcap")
    (folder / "fixes.csv").write_text("file,start_s,end_s,aggressive\nmotorway.csv,10,30,1\n")
    config = folder / "unit.toml"
    config.write_text("[rules]\naccel_mps2 = 2.0\n")
    out = folder / "model"
    options = ("--config", config, "--corrections", folder / "fixes.csv", "--json")
    result = safegap("train", folder / "drives", "--out", out, *options)
    assert result.returncode == 0, result.stderr
    return out, json.loads(result.stdout), result.stderr


def load(out):
    return load_model(Config(Rules(accel_mps2=2.0), model=ModelConfig(str(out))))


def says(model, *drive):
    return only(Segment, run(samples(6, *drive), classify=model.classify))[-1].cnn_probability


@needs_extra
def test_a_trained_model_loads_and_follows_the_configs_thresholds(trained):
    out, manifest, _ = trained

    def brisk_kmh(time_s):
        return 10 * time_s

    model = load(out)

    assert (model.sha256, model.notes) == (manifest["sha256"], [])
    assert says(model, brisk_kmh) > 0.5 > says(load_model(Config()), brisk_kmh)


@needs_extra
def test_a_corrected_label_changes_what_the_model_says_of_such_driving_only(trained):
    model = load(trained[0])

    assert says(model, 110, 37.0) > 0.5 > says(load_model(Config()), 110, 37.0)
    assert says(model, 110, 70.0) < 0.5
    assert trained[1]["figures"]["corrections"] == {"seconds": 20, "followed_share": 1.0}


@needs_extra
def test_a_trip_log_is_trained_on(trained):
    (logged,) = (part for part in trained[1]["data"] if part["dataset"] == "logged")

    assert (logged["split"], logged["drives"]) == ("train", 1)


@needs_extra
def test_a_trained_model_responds_to_every_rule(trained):
    cases = trained[1]["figures"]["by_case"]

    assert len(cases) == 6
    assert [case for case in cases if case["int8_accuracy"] < 0.9] == []


@needs_extra
def test_i24_is_scored_apart_and_credited(trained):
    out, manifest, _ = trained

    assert [p["split"] for p in manifest["data"] if p["dataset"] == "i24"] == ["evaluation_only"]
    assert "i24" in [each["drives"] for each in manifest["figures"]["agreement"]]
    assert "CIRCLES" in (out / "MODEL_CARD.md").read_text()


@needs_extra
def test_a_bad_file_is_named_and_left_out(trained):
    _, manifest, stderr = trained

    assert "broken.csv, line 2" in stderr
    assert manifest["training"]["files_left_out"] == 1


@needs_extra
def test_the_three_files_written_hold_no_path(trained):
    out = trained[0]
    written = {path.name: path.read_bytes() for path in out.iterdir()}

    assert set(written) == {"segment_cnn.tflite", "manifest.json", "MODEL_CARD.md"}
    for path in (out.parent, sys.prefix):
        assert not any(str(path).encode() in content for content in written.values())


@needs_extra
def test_a_folder_with_no_drives_is_one_line_and_writes_nothing(safegap, tmp_path):
    result = safegap("train", tmp_path, "--out", tmp_path / "model")

    assert result.returncode == 1
    assert result.stderr == f"safegap: no drives in {tmp_path}; name drive CSVs or trip logs\n"
    assert not (tmp_path / "model").exists()


def test_without_the_extra_one_line_says_how_to_install_it(tmp_path):
    code = "import sys; sys.modules['tensorflow'] = None; import edge_app.cli.main as m; m.main()"
    command = [sys.executable, "-c", code, "train", "--out", tmp_path]

    result = subprocess.run(command, capture_output=True, text=True, check=False)

    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "pip install '.[train]'" in line
