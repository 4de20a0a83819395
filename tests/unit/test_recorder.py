import errno
import gc
import os
import shutil
import subprocess
import time

import pytest
from mcap.reader import make_reader
from recording import TICK_NS, Feed, config_in, make_image, mounted, read_whole, summary_at

from edge_app.core.power.model import PowerModel
from edge_app.core.samples import Battery, Gap, Ignition, Speed, Start
from edge_app.core.settings import Power
from edge_app.core.units import SECOND_NS
from edge_app.drives import trip_log_writer
from edge_app.drives.trip_log_chunks import whole_chunks
from edge_app.errors import SafeGapError
from edge_app.unit import recorder, recorder_link, recovery
from edge_app.unit.recorder_link import RecorderLink
from edge_app.unit.recovery import recover
from edge_app.unit.trip_store import numbered_trips, parse_trip_name, read_health, sealed_trips


def abandon(feed):
    """As a kill does: the file is closed, and nothing more is written."""
    feed.recorder._housekeeper.close()
    del feed.recorder
    gc.collect()


@pytest.fixture
def unsealed(tmp_path):
    feed = Feed(tmp_path)
    feed.drive(20)
    abandon(feed)
    [(_, trip)] = numbered_trips(tmp_path)
    return trip, feed.gaps[:16]


def state_after(*samples):
    model = PowerModel(0, ("obd",), Power())
    for sample in samples:
        model.add(sample)
    return model.state(3600 * SECOND_NS)


@pytest.mark.parametrize(
    ("last", "how"),
    [
        ([], "stopped"),
        ([state_after(Speed(0, "obd", 0))], "parked"),
        (
            [state_after(*(Ignition(s * SECOND_NS, "ignition", False) for s in (1, 3600)))],
            "ignition",
        ),
        ([state_after(Battery(0, 10), Battery(99 * SECOND_NS, 10))], "battery"),
    ],
)
def test_the_log_and_the_health_say_how_a_trip_ended(tmp_path, last, how):
    Feed(tmp_path).finish(*last)

    [trip] = sealed_trips(tmp_path)
    health = read_health(tmp_path)
    assert read_whole(trip)[1]["ended"] == health["last_trip_ended"] == how
    assert health["last_trip_valid_share"] == {"lidar": 0.5}


def test_numbers_go_on_after_every_trip_is_deleted(tmp_path):
    Feed(tmp_path).finish()
    shutil.rmtree(tmp_path / "trips")
    Feed(tmp_path).finish()

    assert [parse_trip_name(t.name)[:2] for t in sealed_trips(tmp_path)] == [("car-7", 2)]


def test_a_synchronised_system_clock_dates_a_trip_with_no_gps(tmp_path, monkeypatch):
    feed = Feed(tmp_path)
    monkeypatch.setattr(recorder, "system_utc_offset_ns", lambda: 86_400 * SECOND_NS)
    feed.recorder._clock_due_ns = 0  # This machine's own clock may just have been noted.
    feed.drive(1300)
    feed.finish()

    assert read_whole(sealed_trips(tmp_path)[0])[1]["start_utc"].startswith("1970-01-02T00:00:00")


@pytest.mark.parametrize(("rebooted", "how"), [(True, "power cut"), (False, "recorder died")])
def test_the_next_start_seals_what_was_left_open(tmp_path, unsealed, monkeypatch, rebooted, how):
    trip, gaps = unsealed
    if rebooted:
        monkeypatch.setattr(recovery, "boot_id", lambda: "another boot")
    assert sealed_trips(tmp_path) == []

    Feed(tmp_path, SECOND_NS).finish()

    samples, facts = read_whole(trip)
    assert (samples, facts["ended"]) == (gaps, how)
    assert len(sealed_trips(tmp_path)) == 2
    assert read_health(tmp_path)["last_trip_ended"] == "stopped"


def test_a_cut_at_any_byte_of_a_recovery_is_recovered_in_turn(tmp_path, unsealed):
    trip, gaps = unsealed
    size_before = trip.stat().st_size
    recover(trip)
    recovered = trip.read_bytes()

    for size in range(size_before, len(recovered)):
        trip.write_bytes(recovered[:size])
        recover(trip)
        samples, facts = read_whole(trip)
        assert (samples, facts["ended"], sealed_trips(tmp_path)) == (gaps, "recorder died", [trip])


@pytest.mark.parametrize("damaged_chunk", [0, 1])
def test_recovery_keeps_what_it_cannot_read(tmp_path, unsealed, damaged_chunk):
    trip, _ = unsealed
    with trip.open("rb") as file:
        ends = [0, *(chunk.end_offset for chunk in whole_chunks(file))]
    damaged = bytearray(trip.read_bytes())
    damaged[ends[damaged_chunk + 1] - 20] ^= 1
    trip.write_bytes(damaged)

    recover(trip)

    with trip.open("rb") as file:
        [kept] = make_reader(file).iter_attachments()
    assert kept.data == damaged[ends[damaged_chunk] :]
    assert sealed_trips(tmp_path) == [trip]


def test_recovery_leaves_a_later_format_and_a_trip_in_use_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(trip_log_writer, "FORMAT_VERSION", 99)
    feed = Feed(tmp_path)
    [(_, trip)] = numbered_trips(tmp_path)
    before = trip.read_bytes()

    with pytest.raises(BlockingIOError):
        recover(trip)
    abandon(feed)
    with pytest.raises(SafeGapError, match="upgrade"):
        recover(trip)
    assert trip.read_bytes() == before


def assert_all_is_written_or_counted(log_dir, feed):
    [trip] = sealed_trips(log_dir)
    samples, facts = read_whole(trip)
    assert samples == [gap for gap in feed.gaps if gap in samples]
    assert samples[-8:] == feed.gaps[-8:]
    assert facts["records_not_written"] == len(feed.gaps) - len(samples) > 0
    assert facts["records_not_written"] == read_health(log_dir)["records_not_written"]
    assert facts["ended"] == "stopped"


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("from_the_start", [False, True])
def test_logging_resumes_once_the_disk_takes_writes(tmp_path, monkeypatch, code, from_the_start):
    def fail(fd):
        raise OSError(code, os.strerror(code))

    feed = None if from_the_start else Feed(tmp_path)
    with monkeypatch.context() as broken:
        broken.setattr(os, "fsync", fail)
        feed = feed or Feed(tmp_path)
        feed.drive(30)
    assert os.strerror(code) in feed.reports[-1].problem
    feed.drive(20)
    feed.finish()

    assert feed.reports[-1].problem is None
    assert_all_is_written_or_counted(tmp_path, feed)
    assert read_health(tmp_path)["last_trip_number"] == 1


@pytest.mark.soak
def test_logging_resumes_on_a_real_disk_that_was_full(tmp_path):
    with mounted(make_image(tmp_path / "disk.img", 32), tmp_path / "disk") as disk:
        feed = Feed(disk)
        subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k"], capture_output=True)
        feed.drive(2000)
        assert "No space" in feed.reports[-1].problem
        (disk / "filler").unlink()
        os.sync()
        feed.drive(20)
        feed.finish()

        assert_all_is_written_or_counted(disk, feed)


def test_a_restarted_recorder_goes_on_in_the_same_file(tmp_path):
    feed = Feed(tmp_path)
    feed.drive(20)
    abandon(feed)
    feed.restart()
    feed.drive(20)
    feed.finish()

    assert_all_is_written_or_counted(tmp_path, feed)


def test_what_overflows_the_backlog_is_counted_and_the_summary_is_kept(tmp_path, monkeypatch):
    link, now_ns = RecorderLink(config_in(tmp_path), None), time.monotonic_ns()
    with monkeypatch.context() as stalled:
        stalled.setattr(recorder_link, "MAX_BACKLOG_BYTES", 0)
        link.records += [
            Start(now_ns),
            Gap(now_ns + 1, "lidar", 5.0),
            Gap(now_ns + 2, "lidar", 6.0),
        ]
        link.flush(now_ns)
        assert link.state(now_ns).not_written == 3
        link.records.append(summary_at(now_ns + TICK_NS))
        link.flush(now_ns + TICK_NS)

    assert link.close().problem is None
    samples, facts = read_whole(sealed_trips(tmp_path)[0])
    assert (samples, facts["records_not_written"], facts["ended"]) == ([], 2, "stopped")
