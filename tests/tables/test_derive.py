import re
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from driving import BLIND, samples
from msgspec.structs import replace

from edge_app.config import Config, TrialConfig, UnitConfig
from edge_app.core.engine import Engine
from edge_app.core.geometry import moved, offset_m
from edge_app.core.samples import Clock, Gap, Position, Press, Start
from edge_app.drives.drive import Drive
from edge_app.drives.trip_log import read_trip_log
from edge_app.drives.trip_log_writer import TripWriter
from edge_app.schedule import Schedule
from fleet_app.tables.derive import derive_tables
from fleet_app.tables.schema import SCHEMAS

HOME = (48.1, 11.6)
TRIAL = TrialConfig("P07", Schedule(date(2027, 3, 1), timezone="Europe/Athens"), "V07", "v2")


def derive(drive, config=None):
    return derive_tables(Drive(Start(0), drive), Path("drive.csv"), config)


def trip_of(drive):
    return derive(drive).trips.to_pylist()[0]


def braking_kmh(time_s):
    """72 km/h, but for a stop at 5 m/s2 after 100 s, and a gentle start."""
    return max(72 - 18 * max(0, time_s - 100), min(72, 3.6 * (time_s - 104)), 0)


def with_positions(drive, place_at):
    for sample in drive:
        if type(sample) is Gap and sample.t_ns % 10**9 == 0:
            yield Position(sample.t_ns, "gps", *place_at(sample.t_ns / 1e9), 2 * 10**9)
        yield sample


def test_rates_are_per_kilometre_that_the_sensor_covered():
    trip = trip_of(samples(300, 72, lambda t: 12 if t <= 50 else 60 if t <= 100 else BLIND))

    assert trip["distance_km"] == pytest.approx(6)
    assert (trip["gap_km"], trip["tailgating_km"]) == pytest.approx((2, 1))
    assert trip["tailgating_km_per_100km"] == pytest.approx(50)
    assert trip["tailgating_score"] == pytest.approx(25)
    assert (trip["speeding_s"], trip["speeding_score"], trip["harsh_cornerings"]) == (None,) * 3
    assert trip["total_score"] == pytest.approx((25 + 100 + 100) / 3)


@pytest.mark.parametrize(("speed_kmh", "covered_km"), [(70, 70 / 60), (74, 0)])
def test_an_empty_road_counts_only_where_the_lidar_reaches_two_seconds(speed_kmh, covered_km):
    drive = (replace(s, reach_m=40) if type(s) is Gap else s for s in samples(60, speed_kmh))

    assert trip_of(drive)["gap_km"] == pytest.approx(covered_km)


def test_one_hard_stop_makes_a_short_trip_dangerous_and_a_long_one_not():
    short, long = (derive(samples(seconds, braking_kmh)) for seconds in (110, 300))

    trips = short.trips.to_pylist()[0], long.trips.to_pylist()[0]
    assert [trip["harsh_brakings"] for trip in trips] == [1, 1]
    assert trips[0]["harsh_brakings_per_100km"] == pytest.approx(100 / 2.06, rel=0.01)
    assert [trip["dangerous_brakings"] for trip in trips] == [True, False]
    assert long.intervals["harsh_brakings_high"].to_pylist() == [0, 0, 0, 1, 0, 0, 0, 0, 0, 0]


def test_a_slow_log_has_unknown_harsh_events_not_none():
    tables = derive(samples(300, braking_kmh, rate_hz=0.2))

    trip = tables.trips.to_pylist()[0]
    assert (trip["harsh_brakings"], trip["dangerous_brakings"], trip["braking_score"]) == (
        None,
    ) * 3
    assert set(tables.intervals["harsh_brakings_low"].to_pylist()) == {None}
    assert trip["distance_km"] > 5


def test_speeding_has_the_chimes_tolerance():
    trip = trip_of(samples(300, lambda t: 50 + 5 * (t > 100) + 15 * (t > 200), speed_limit_kmh=50))

    assert (trip["speeding_s"], trip["speeding_excess_kmh"]) == (100, 20)
    assert (trip["over_limit_kmh"], trip["speeding_share"]) == pytest.approx((12.5, 1 / 3))


@pytest.mark.parametrize("seconds", [0, 0.5])
def test_a_drive_with_no_whole_second_has_a_trip_and_nothing_known(seconds):
    tables = derive(samples(seconds, 50))

    assert (len(tables.rows), tables.trips["total_score"].to_pylist()) == (0, [None])


def test_a_trips_ends_are_hidden_also_when_it_passes_them_again():
    def place_at(time_s):  # 1 km east, then back past home, to 1 km west.
        return moved(HOME, 1000 - abs(1000 - 10 * time_s), 0)

    rows = derive(with_positions(samples(300, 36), place_at)).rows.to_pylist()

    shown = [r for r in rows if not r["near_end"]]
    east_m = [offset_m(HOME, (row["latitude"], row["longitude"]))[0] for row in shown]
    assert len(shown) > 170
    assert min(map(abs, east_m)) >= 299.9
    assert min(east_m) > -700.1


def write_log(path, drive, phase, sealed=True):
    config, start = Config(unit=UnitConfig("car-7"), trial=TRIAL), Start(0, phase=phase)
    writer, engine = TripWriter.create(path, config, None), Engine(start, config, None)
    night_ns = int(datetime(2027, 3, 2, 2, 59, tzinfo=UTC).timestamp()) * 10**9  # 04:59 in Athens.
    writer.write(start, Clock(0, "gps", night_ns))
    for number, sample in enumerate(drive):
        writer.write(sample, *engine.step(sample))
        if number % 700 == 0:
            writer.sync()
    writer.write(*(engine.finish() if sealed else ()))
    writer.seal()
    return path


@pytest.mark.parametrize("sealed", [True, False])
def test_a_baseline_log_gives_its_alerts_with_the_seconds_around_them(tmp_path, sealed):
    drive = samples(120, 90, lambda t: 12 if 70 < t < 80 else 70)
    path = write_log(tmp_path / "car-7-000004-0123abcd.mcap", drive, "baseline", sealed)

    tables = derive_tables(read_trip_log(path), path)

    trip, (alert,) = tables.trips.to_pylist()[0], tables.alerts.to_pylist()
    assert (trip["participant"], trip["phase"], trip["number"]) == ("P07", "baseline", 4)
    assert (trip["alerts_due"], trip["alerts_sounded"], trip["gap_alerts"]) == (1, 0, 1)
    assert trip["night_km"] == pytest.approx(1.5, abs=0.03)
    assert (alert["kind"], alert["silenced"], alert["gap_m"]) == ("headway", True, 12)
    moments = tables.moments.to_pydict()
    assert [moments["time_s"][i] - alert["time_s"] for i in (0, -1)] == pytest.approx([-15, 5])
    assert moments["gap_m"] == [12 if 70.05 < t < 79.95 else 70 for t in moments["time_s"]]


def test_a_muted_alert_is_still_due_and_can_be_marked_wrong():
    drive = [Press(0, "mute"), *samples(20, 90, 12), Press(20 * 10**9, "wrong")]

    (alert,) = derive(drive).alerts.to_pylist()

    assert (alert["due"], alert["sounded"], alert["marked_wrong"]) == (True, False, True)


def test_the_manual_explains_every_column():
    manual = (Path(__file__).parents[2] / "docs/tables.md").read_text()

    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", manual))))
    assert {name for schema in SCHEMAS.values() for name in schema.names} - named == set()
