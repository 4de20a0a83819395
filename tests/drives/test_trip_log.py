import json

import pytest
from mcap.reader import make_reader

from edge_app.config import Config
from edge_app.core.outputs import Alert
from edge_app.core.samples import Gap, Start
from edge_app.core.settings import Rules
from edge_app.drives import trip_log
from edge_app.drives.trip_log import TripWriter, read_trip_log
from edge_app.errors import SafeGapError

CONFIG = Config(rules=Rules(speed_limit_kmh=80.0))
GAPS = [Gap(n, "lidar", n / 10) for n in range(1, 31)]
ALERT = Alert(31, "collision", True, "why")


def write(path):
    writer = TripWriter(path, CONFIG, "hash")
    for record in [Start(0, ("lidar",)), *GAPS, ALERT]:
        writer.write(record)
        if record.t_ns % 10 == 0:
            writer.sync()
    writer.seal()
    return path


def test_a_log_gives_back_its_config_inputs_and_outputs(tmp_path):
    drive = read_trip_log(write(tmp_path / "trip.mcap"))

    assert list(drive.samples) == GAPS
    assert (drive.start.sensors, drive.config, drive.recorded) == (("lidar",), CONFIG, [ALERT])
    assert drive.notes == []


def test_any_mcap_reader_gets_json_that_its_schema_describes(tmp_path):
    with write(tmp_path / "trip.mcap").open("rb") as file:
        [(schema, _, message)] = make_reader(file).iter_messages(topics=["/output/Alert"])

    assert json.loads(message.data).keys() == json.loads(schema.data)["properties"].keys()


def test_a_log_cut_anywhere_gives_its_whole_chunks_or_a_clear_error(tmp_path):
    whole = write(tmp_path / "trip.mcap").read_bytes()
    cut_path, counts = tmp_path / "cut.mcap", []
    for length in range(0, len(whole), 7):
        cut_path.write_bytes(whole[:length])
        try:
            drive = read_trip_log(cut_path)
        except SafeGapError:
            assert not counts
            continue
        samples = list(drive.samples)
        assert samples == GAPS[: len(samples)]
        assert drive.notes
        counts.append(len(samples))

    assert counts == sorted(counts)
    assert set(counts) == {0, 10, 20, 30}


def test_a_log_from_a_later_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(trip_log, "FORMAT_VERSION", 99)
        path = write(tmp_path / "trip.mcap")

    with pytest.raises(SafeGapError, match="format 99; upgrade"):
        read_trip_log(path)
