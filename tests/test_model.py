import json
import shutil
import subprocess
import sys
from hashlib import sha256
from math import inf, nan, sin

import pytest
from ai_edge_litert.interpreter import Interpreter
from msgspec.structs import replace

from edge_app.config import Config, ModelConfig
from edge_app.core.engine import run_drive
from edge_app.core.observer import Observer
from edge_app.core.outputs import Display, Forecast, Row, Segment
from edge_app.core.samples import Gap, Signal, Speed, Start
from edge_app.core.settings import Rules
from edge_app.core.units import SECOND_NS
from edge_app.errors import SafeGapError
from edge_app.model import MANIFEST_FILE, MODEL_FILE, load_model, shipped_model_dir
from tests.driving import only, run, samples

LEAD_IN_S = 40  # Warms up the steering score, and is a whole number of every segment below.
NOT_FITTED = object()


@pytest.fixture(scope="module")
def model():
    return load_model(Config())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(shipped_model_dir(), tmp_path / "model")


def drive(model, segment_s=2, *, kmh, gains_kmh=0, gap_m=None, limit_kmh=None, swerve_dps=None):
    """The rows and the segment that follow a lead-in at a steady speed."""
    readings = []
    for time_s in range(LEAD_IN_S + segment_s + 1):
        t_ns, into_s = time_s * SECOND_NS, max(0, time_s - LEAD_IN_S)
        readings.append(Speed(t_ns, "file", kmh + gains_kmh * into_s))
        if swerve_dps is not None:
            readings.append(Signal(t_ns, "yaw_rate_dps", swerve_dps if into_s else 0.0))
        if gap_m is not NOT_FITTED:
            readings.append(Gap(t_ns, "file", gap_m))
    config = Config(Rules(speed_limit_kmh=limit_kmh, segment_s=segment_s))
    outputs = list(run_drive(Start(0), readings, config, model.classify))
    rows = [output for output in outputs if isinstance(output, Row)]
    return rows[-segment_s:], [output for output in outputs if isinstance(output, Segment)][-1]


def refusal(folder):
    with pytest.raises(SafeGapError) as caught:
        load_model(Config(model=ModelConfig(str(folder))))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def edit_manifest(folder, **changes):
    path = folder / MANIFEST_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_shipped_model_holds_only_integer_tensors():
    interpreter = Interpreter(str(shipped_model_dir() / MODEL_FILE))
    ends = interpreter.get_input_details() + interpreter.get_output_details()

    assert [end["dtype"].__name__ for end in ends] == ["int8"] * 3
    assert {t["dtype"].__name__ for t in interpreter.get_tensor_details()} <= {"int8", "int32"}


def test_the_shipped_model_learnt_only_from_data_that_may_train_it():
    data = json.loads((shipped_model_dir() / MANIFEST_FILE).read_text())["data"]

    learnt_from = {part["dataset"] for part in data if part["split"] in ("train", "validation")}

    assert learnt_from == {"hundred-car", "ngsim", "openacc", "synthetic"}


@pytest.mark.parametrize("segment_s", [1, 2, 5, 10])
@pytest.mark.parametrize(
    ("aggressive", "scene"),
    [
        pytest.param(True, {"kmh": 95, "limit_kmh": 80}, id="speeding"),
        pytest.param(True, {"kmh": 40, "limit_kmh": 30, "gap_m": NOT_FITTED}, id="speeding, blind"),
        pytest.param(True, {"kmh": 90, "gap_m": 12.0}, id="tailgating"),
        pytest.param(True, {"kmh": 10, "gains_kmh": 16}, id="harsh acceleration"),
        pytest.param(True, {"kmh": 220, "gains_kmh": -22}, id="harsh braking"),
        pytest.param(True, {"kmh": 50, "swerve_dps": 15.0}, id="swerve left"),
        pytest.param(True, {"kmh": 50, "swerve_dps": -15.0}, id="swerve right"),
        pytest.param(False, {"kmh": 130}, id="empty road"),
        pytest.param(False, {"kmh": 80, "limit_kmh": 80}, id="at the limit"),
        pytest.param(False, {"kmh": 90, "gap_m": 38.0}, id="following well back"),
        pytest.param(False, {"kmh": 10, "gap_m": 1.5}, id="crawl"),
        pytest.param(False, {"kmh": 0, "gap_m": 1.0}, id="standstill"),
        pytest.param(False, {"kmh": 150, "gains_kmh": -14}, id="firm braking"),
        pytest.param(False, {"kmh": 50, "swerve_dps": 0.0}, id="straight with a gyro"),
        pytest.param(False, {"kmh": 50, "gap_m": NOT_FITTED}, id="speed alone"),
    ],
)
def test_the_shipped_model_agrees_with_the_rules_on_clear_cases(
    model, segment_s, aggressive, scene
):
    _, segment = drive(model, segment_s, **scene)

    assert segment.aggressive is aggressive
    assert segment.cnn_probability == pytest.approx(float(aggressive), abs=0.2)


@pytest.mark.parametrize("bad", [nan, inf, -inf])
def test_a_reading_that_is_no_number_hides_no_other_rule(model, bad):
    def probability(kmh):
        broken = dict.fromkeys(("accel_mps2", "steering_z", "gap_m", "headway_s"), bad)
        observer = Observer(0, 2, model.classify)
        rows, _ = drive(model, kmh=kmh, limit_kmh=80)
        return [observer.add_row(replace(row, **broken), None)[0] for row in rows][-1]

    assert probability(95) > 0.8
    assert probability(70) < 0.2


def test_a_drive_cut_short_gives_the_same_outputs_up_to_the_cut(model):
    def outputs(seconds):
        wavy = samples(
            seconds, lambda t: round(60 + 9 * sin(t / 3)), lambda t: 30 + 16 * sin(t / 4)
        )
        return [o for o in run(wavy, classify=model.classify) if o.t_ns < 40.5 * SECOND_NS]

    cut = outputs(40.5)

    assert cut == outputs(80)
    assert len(only(Forecast, cut)) == 40


@pytest.mark.parametrize("rate_hz", [1, 10, 100])
def test_amber_lights_before_the_dangerous_zone_and_does_not_flicker(model, rate_hz):
    # At 72 km/h the zone begins at 40 m, which is 10 s in.
    closing = samples(12, 72, lambda t: 70 - 3 * t, rate_hz)

    shown = [d for d in only(Display, run(closing, classify=model.classify)) if d.light != "blind"]

    assert [display.light for display in shown] == ["green", "amber"]
    assert 7 <= shown[1].t_ns / SECOND_NS < 10


def test_steady_following_just_outside_the_zone_stays_green(model):
    outputs = run(samples(60, 54, 30.3), classify=model.classify)

    assert [d.light for d in only(Display, outputs) if d.light != "blind"] == ["green"]


@pytest.mark.parametrize(("gap_m", "aggressive"), [(12.0, True), (45.0, False)])
def test_a_segment_without_speed_is_still_classified(model, gap_m, aggressive):
    outputs = run(samples(12, lambda t: 90 if t < 10.2 else None, gap_m), classify=model.classify)

    segment = only(Segment, outputs)[-1]
    assert segment.aggressive is None
    assert (segment.cnn_probability >= 0.5) is aggressive


@pytest.mark.parametrize(
    ("aggressive", "scene"),
    [
        (True, {"kmh": 2500, "limit_kmh": 80}),
        (True, {"kmh": 0, "gains_kmh": 400}),
        (True, {"kmh": 900, "gains_kmh": -400}),
        (True, {"kmh": 50, "swerve_dps": 5000.0}),
        (False, {"kmh": 50, "gap_m": 5000.0, "limit_kmh": 1300}),
    ],
)
def test_ten_times_the_range_saturates_and_does_not_wrap(model, aggressive, scene):
    _, segment = drive(model, **scene)

    assert segment.cnn_probability == pytest.approx(float(aggressive), abs=0.2)


def test_loading_and_classifying_print_nothing():
    code = (
        "from edge_app.config import Config; from edge_app.model import load_model; import sys\n"
        "assert not {'numpy', 'ai_edge_litert'} & set(sys.modules)\n"
        "load_model(Config())"
    )

    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)

    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_other_label_thresholds_are_noted_but_a_speed_limit_is_not():
    assert load_model(Config(Rules(speed_limit_kmh=50, segment_s=5))).notes == []

    (note,) = load_model(Config(Rules(accel_mps2=2.5))).notes

    assert "rules.accel_mps2 = 3.5, not 2.5" in note


@pytest.mark.parametrize("name", [MODEL_FILE, MANIFEST_FILE])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()

    assert f"cannot read {folder / name}" in refusal(folder)


def test_a_model_cut_short_is_refused(folder):
    (folder / MODEL_FILE).write_bytes((folder / MODEL_FILE).read_bytes()[:-1])

    assert "hash" in refusal(folder)


def test_a_file_that_is_no_model_is_refused_though_its_hash_matches(folder):
    (folder / MODEL_FILE).write_bytes(b"not a model")
    edit_manifest(folder, sha256=sha256(b"not a model").hexdigest())

    assert "cannot run the model" in refusal(folder)


def test_a_model_for_other_scaling_is_refused(folder):
    schema = json.loads((folder / MANIFEST_FILE).read_text())["features"]
    schema["segment"]["signals"][0]["centre"] += 1
    edit_manifest(folder, features=schema)

    assert "feature schema" in refusal(folder)


def test_another_manifest_version_is_refused(folder):
    (folder / MANIFEST_FILE).write_text('{"format_version": 2}')

    assert "format version 2" in refusal(folder)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"\xff": 1}', b'{"format_version": 1}'])
def test_a_damaged_manifest_is_refused(folder, content):
    (folder / MANIFEST_FILE).write_bytes(content)

    assert "damaged" in refusal(folder)


def test_a_runtime_that_will_not_import_is_one_line(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)

    assert "ai_edge_litert cannot run" in refusal(folder)


def test_the_forecast_does_not_count_on_a_driver_who_is_not_braking():
    approach = samples(4, 72, lambda time_s: 130.3 - 20 * time_s)

    outputs = run(approach, classify=load_model(Config()).classify)

    last = only(Forecast, outputs)[-1]
    assert last.headway_in_2s == pytest.approx(last.headway_s - 2, abs=0.1)
