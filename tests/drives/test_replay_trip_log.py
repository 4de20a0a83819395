import json

import pytest
from msgspec.structs import replace

from edge_app.config import Config, ModelConfig
from edge_app.core.engine import Engine
from edge_app.core.outputs import Alert, Row
from edge_app.core.samples import Gap, Speed, Start
from edge_app.core.settings import Rules
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.drives.replay import replay_drive
from edge_app.drives.trip_log_writer import TripWriter
from edge_app.errors import SafeGapError
from edge_app.model import load_model

BOOTED_NS = 86 * SECOND_NS + 123
UNIT = Config(rules=Rules(speed_limit_kmh=50))
TABLES = ("rows.csv", "segments.csv", "zones.csv", "forecast.csv", "alerts.csv")


def record(path, config=UNIT, alter=lambda output: output, share=None):
    """Ten seconds at 72 km/h, closing on a slower car, with the shipped model.

    `share` cuts the log, as a power loss would, to that part of what was synced.
    """
    model = load_model(UNIT)
    start = Start(BOOTED_NS, ("obd", "lidar"))
    engine = Engine(start, config, model.classify)
    writer = TripWriter.create(path, config, model.sha256)

    def write(outputs):
        for output in filter(None, map(alter, outputs)):
            writer.write(output)

    writer.write(start)
    for n in range(101):
        t_ns = BOOTED_NS + n * 100 * MILLISECOND_NS
        for sample in (Speed(t_ns, "obd", 72), Gap(t_ns, "lidar", 39 - n if n < 35 else None)):
            writer.write(sample)
            write(engine.step(sample))
        if n % 10 == 5:
            writer.sync()
    synced = path.read_bytes()
    write(engine.finish())
    writer.seal()
    if share:
        path.write_bytes(synced[: int(len(synced) * share)])
    return path


def faster_third_row(output):
    is_third = isinstance(output, Row) and output.time_s == 3
    return replace(output, speed_kmh=99.0) if is_third else output


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_a_replay_uses_the_units_config_and_writes_what_the_live_run_did(safegap, tmp_path):
    record(tmp_path / "trip.MCAP")

    result = safegap("replay", ".", "--out", "again", cwd=tmp_path)
    safegap("replay", ".", "--out", "live", "--recorded", cwd=tmp_path)

    assert "Same as the live run: 1 of 1 trip log" in result.stdout
    assert summary(tmp_path / "again/trip")["matches_live_run"] is True
    for name in TABLES:
        again = (tmp_path / "again/trip" / name).read_text()
        assert again.count("\n") > 1
        assert again == (tmp_path / "live/trip" / name).read_text()


def test_a_given_config_wins_and_nothing_is_compared(tmp_path):
    replay_drive(record(tmp_path / "trip.mcap"), tmp_path, Config(rules=Rules(speed_limit_kmh=90)))

    assert "matches_live_run" not in summary(tmp_path)
    assert summary(tmp_path)["aggressive_rows"] == 2  # Gaps of 19 m and 9 m; no speeding.


@pytest.mark.parametrize("share", [None, 0.8])
@pytest.mark.parametrize(
    ("alter", "expected"),
    [
        (faster_third_row, "at 3.0 s, rows differ in speed_kmh"),
        (lambda output: None if isinstance(output, Alert) else output, "alerts"),
    ],
)
def test_a_difference_from_the_live_run_is_placed(tmp_path, alter, expected, share):
    replayed = replay_drive(record(tmp_path / "trip.mcap", alter=alter, share=share), tmp_path)

    assert summary(tmp_path)["matches_live_run"] is False
    assert expected in replayed.notes[-1]


def test_recorded_gives_the_record_and_not_the_engines_view(tmp_path):
    replay_drive(record(tmp_path / "trip.mcap", alter=faster_third_row), tmp_path, recorded=True)

    assert "\n3,99," in (tmp_path / "rows.csv").read_text()


@pytest.mark.parametrize("share", [0.7, 0.85, 1])
def test_an_unsealed_log_matches_as_far_as_it_goes(tmp_path, share):
    log = record(tmp_path / "trip.mcap", share=share)

    again = replay_drive(log, tmp_path / "again")
    live = replay_drive(log, tmp_path / "live", recorded=True)

    assert again.matches_live_run is True
    assert "unsealed" in summary(tmp_path / "again")["notes"][0]
    assert live.files["rows.csv"] == again.files["rows.csv"]
    assert 1 < live.summary.duration_s == again.summary.duration_s < 10
    assert live.summary.distance_km == pytest.approx(again.summary.distance_km, abs=0.04)
    assert live.summary.alerts_sounded == again.summary.alerts_sounded
    assert live.summary.valid_share == again.summary.valid_share


def test_the_shipped_model_stands_in_for_one_left_on_the_unit(tmp_path):
    config = replace(UNIT, model=ModelConfig(str(tmp_path / "absent")))

    replayed = replay_drive(record(tmp_path / "trip.mcap", config), tmp_path)

    assert "using the shipped one" in replayed.model_notes[0]
    assert summary(tmp_path)["model_sha256"] == load_model(UNIT).sha256


def test_a_csv_has_no_live_run_to_show(tmp_path):
    (tmp_path / "a.csv").write_text("time_s,speed_kmh\n0,1\n")

    with pytest.raises(SafeGapError, match="drop --recorded"):
        replay_drive(tmp_path / "a.csv", tmp_path / "a", recorded=True)
