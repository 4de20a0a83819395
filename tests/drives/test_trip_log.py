import json
from contextlib import suppress
from random import Random

import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from edge_app.config import Config
from edge_app.core import samples as s
from edge_app.core.outputs import Alert
from edge_app.core.samples import Clock, Gap, Start
from edge_app.core.settings import Rules
from edge_app.core.units import SECOND_NS
from edge_app.drives import trip_log_writer
from edge_app.drives.drive import NotADriveError
from edge_app.drives.replay import replay_drive
from edge_app.drives.trip_log import read_trip_log
from edge_app.drives.trip_log_columns import KINDS
from edge_app.drives.trip_log_records import SystemClock
from edge_app.drives.trip_log_writer import TripWriter
from edge_app.errors import SafeGapError

CONFIG = Config(rules=Rules(speed_limit_kmh=80.0))
START = Start(0, ("lidar",))
ALERT = Alert(31, "collision", True, "why")
NOON_NS = 1_800_014_400 * SECOND_NS  # 2027-01-15 12:00 UTC.
EVERY_KIND = [
    s.Tick(5),
    s.Speed(4, "obd", 0.1 + 0.2, 7),
    s.Gap(9, "lidar", None, False),
    s.Speed(9, "gps", 3.0),
    s.Gap(10, "ultrasonic_a", 1.5, reach_m=4.0, strength=0),
    s.Signal(11, "brake", 1.0),
    s.Position(12, "gps", 48.123456789, -1.5),
    s.Clock(13, "gps", NOON_NS + 1),
    s.SpeedLimit(14, "map", None, 3, True),
    s.ImuBurst(15, "imu", ((1, -2, 3, -32768, 5, 32767),)),
    s.Camera(16),
    s.CarSignals(17, wipers=False),
    s.Sign(18, 1, 2, 3, 4.0, 5.0, 6.0),
    s.Obstacles(19, (s.Obstacle(1, "car", "moving", 30.0, None, -1.0, True),)),
    s.Ignition(20, "ignition", False),
    s.Battery(21, 12.6),
    s.Press(22, "mute"),
    s.Buttons(23, ("wrong",)),
    s.LinkErrors(24, "lidar", 0),
    s.Note(25, "gps", "é\n"),
]


def write(path, *chunks):
    """Gives the offset at which each chunk ends."""
    writer, ends = TripWriter.create(path, CONFIG, "hash"), []
    writer.write(START)
    for records in chunks:
        writer.write(*records)
        writer.sync()
        ends.append(path.stat().st_size)
    writer.seal()
    return ends


def test_a_log_gives_back_its_config_outputs_and_every_kind_of_sample(tmp_path):
    write(tmp_path / "trip.mcap", EVERY_KIND, [ALERT])

    drive = read_trip_log(tmp_path / "trip.mcap")

    assert {type(sample) for sample in EVERY_KIND} == set(KINDS.values())
    assert list(drive.samples) == EVERY_KIND
    assert (drive.start, drive.config, drive.recorded, drive.notes) == (START, CONFIG, [ALERT], [])


def test_any_mcap_reader_gets_json_that_its_schema_describes(tmp_path):
    write(tmp_path / "trip.mcap", EVERY_KIND, [ALERT])

    with (tmp_path / "trip.mcap").open("rb") as file:
        messages = list(make_reader(file, validate_crcs=True).iter_messages())

    by_topic = {channel.topic: json.loads(message.data) for _, channel, message in messages}
    assert by_topic.keys() == {"/log/Header", "/input/Start", "/input/Samples", "/output/Alert"}
    assert by_topic["/input/Samples"]["Gap"]["gap_m"] == [None, 1.5]
    assert by_topic["/log/Header"]["model_sha256"] == "hash"
    for schema, channel, _ in messages:
        assert by_topic[channel.topic].keys() <= json.loads(schema.data)["properties"].keys()


def cut(whole, at):
    return [whole[:at]]


def zero_filled(whole, at):
    return [whole[:at] + bytes(len(whole) - at)]


def one_bit_flipped(whole, at, bits=None):
    return [whole[:at] + bytes([whole[at] ^ 1 << n]) + whole[at + 1 :] for n in bits or [at % 8]]


def each_bit_flipped(whole, at):
    return one_bit_flipped(whole, at, range(8))


@pytest.mark.parametrize(
    ("damage", "chunk_count"),
    [
        *((damage, 3) for damage in (cut, zero_filled, one_bit_flipped)),
        *(
            pytest.param(damage, 20, marks=pytest.mark.soak)
            for damage in (cut, zero_filled, each_bit_flipped)
        ),
    ],
)
def test_damage_at_any_byte_gives_the_chunks_before_it_and_nothing_wrong(
    tmp_path, damage, chunk_count
):
    noise, path = Random(0), tmp_path / "trip.mcap"
    gaps = [Gap(n, "lidar", noise.randrange(4000) / 100) for n in range(10 * chunk_count)]
    ends = write(path, *(gaps[n : n + 10] for n in range(0, len(gaps), 10)))
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in damage(whole, at):
            path.unlink()  # ext4 syncs a file that is overwritten, which is slow.
            path.write_bytes(damaged)
            samples = []
            with suppress(SafeGapError):
                drive = read_trip_log(path)
                samples = list(drive.samples)
                assert (drive.start, drive.config, drive.recorded) == (START, CONFIG, [])
                assert drive.notes or samples == gaps
            assert samples == gaps[: len(samples)]
            assert len(samples) >= 10 * sum(end <= at for end in ends)


def test_a_log_from_a_later_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    monkeypatch.setattr(trip_log_writer, "FORMAT_VERSION", 99)
    write(tmp_path / "trip.mcap")

    with pytest.raises(SafeGapError, match="format 99; upgrade"):
        read_trip_log(tmp_path / "trip.mcap")


def test_another_programs_mcap_is_no_drive(tmp_path):
    with (tmp_path / "robot.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start("ros2")
        writer.finish()

    with pytest.raises(NotADriveError):
        read_trip_log(tmp_path / "robot.mcap")


def clock(second, error_s=0):
    return Clock(second * SECOND_NS, "gps", NOON_NS + (second + error_s) * SECOND_NS)


STEPPED = SystemClock(9 * SECOND_NS, NOON_NS + 69 * SECOND_NS)


@pytest.mark.parametrize(
    ("late", "start_utc", "source"),
    [
        ([], None, None),
        ([STEPPED], "2027-01-15T12:01:00.000+00:00", "system clock"),
        ([clock(7, -600), clock(8), clock(9), STEPPED], "2027-01-15T12:00:00.000+00:00", "gps"),
    ],
)
def test_a_time_learnt_late_dates_the_whole_trip(tmp_path, late, start_utc, source):
    write(tmp_path / "trip.mcap", [Gap(1, "lidar", 9.0)], late)

    replay_drive(tmp_path / "trip.mcap", tmp_path)

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["start_utc"], summary["utc_source"]) == (start_utc, source)
