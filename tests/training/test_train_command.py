import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from edge_app.config import Config, ModelConfig
from edge_app.core.outputs import Row
from edge_app.core.settings import Rules
from edge_app.model import load_model

DRIVE = "time_s,speed_kmh,gap_m\n" + "".join(f"{t},60,{5 + t}\n" for t in range(41))
needs_extra = pytest.mark.skipif(not find_spec("tensorflow"), reason="needs the train extra")


@pytest.fixture(scope="module")
def trained(safegap, tmp_path_factory):
    """One run for a gentler acceleration threshold, on a few files beside the synthetic drives."""
    folder = tmp_path_factory.mktemp("training")
    (folder / "drives" / "i24").mkdir(parents=True)
    for name in ("a.csv", "b.csv", "c.csv", "i24/d.csv"):
        (folder / "drives" / name).write_text(DRIVE)
    (folder / "drives" / "broken.csv").write_text("time_s,speed_kmh\n0,fast\n")
    config = folder / "unit.toml"
    config.write_text("[rules]\naccel_mps2 = 2.0\n")
    out = folder / "model"
    result = safegap("train", folder / "drives", "--out", out, "--config", config, "--json")
    assert result.returncode == 0, result.stderr
    return out, json.loads(result.stdout), result.stderr


@needs_extra
def test_a_trained_model_loads_and_follows_the_configs_thresholds(trained):
    out, manifest, _ = trained
    brisk = [Row(0, 1, 50.0, None, True, 2.8, *[None] * 11)] * 2

    model = load_model(Config(Rules(accel_mps2=2.0), model=ModelConfig(str(out))))

    assert (model.sha256, model.notes) == (manifest["sha256"], [])
    assert model.classify(brisk) > 0.5 > load_model(Config()).classify(brisk)


@needs_extra
def test_a_trained_model_responds_to_every_rule(trained):
    cases = trained[1]["figures"]["by_case"]

    assert len(cases) == 7
    assert [case for case in cases if case["int8_accuracy"] < 0.9] == []


@needs_extra
def test_i24_is_scored_apart_and_credited(trained):
    out, manifest, _ = trained

    assert [p["split"] for p in manifest["data"] if p["dataset"] == "i24"] == ["evaluation_only"]
    assert "i24, as recorded" in [each["drives"] for each in manifest["figures"]["agreement"]]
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
