import json
from math import cos, hypot, sin, tau

import pytest
from driving import only
from hypothesis import given
from hypothesis import strategies as st
from live import following, live_unit

from edge_app.config import Config, PrivacyConfig
from edge_app.core.geometry import moved, offset_m
from edge_app.core.outputs import Health, Private, Summary
from edge_app.core.power.trips import Trips
from edge_app.core.private_zones import PrivateZone, PrivateZones
from edge_app.core.samples import Position, Speed, Start, Tick
from edge_app.drives.trip_log_writer import make_header
from edge_app.unit.trip_store import read_health

HOME = PrivateZone(48.123457, 11.654321, 200)


@given(
    st.builds(PrivateZone, st.floats(-70, 70), st.floats(-180, 180), st.floats(50, 5000)),
    st.floats(0, 1),
    st.floats(0, tau),
)
def test_all_of_a_zone_is_hidden_and_nothing_beyond_twice_its_radius(zone, share, angle):
    def hides(distance_m):
        place = moved(
            (zone.latitude, zone.longitude), distance_m * cos(angle), distance_m * sin(angle)
        )
        return PrivateZones([zone]).hide(Position(0, "gps", *place))

    assert hides(share * zone.radius_m)
    assert not hides((2.01 + share) * zone.radius_m)


def test_a_drive_through_a_zone_logs_neither_its_positions_nor_the_zone():
    config, records = Config(privacy=PrivacyConfig((HOME,))), []
    centre = HOME.latitude, HOME.longitude
    trips = Trips(Start(0, ("gps",)), config, config.power, None, records, config.privacy.zones)
    for second in range(100):
        t_ns, place = second * 10**9, moved(centre, 20 * (second - 50), 30)
        for sample in Position(t_ns, "gps", *place), Speed(t_ns, "gps", 72, 2 * 10**9), Tick(t_ns):
            trips.step(sample)

    away_m = [hypot(*offset_m(centre, (p.latitude, p.longitude))) for p in only(Position, records)]
    assert len(away_m) > 60
    assert min(away_m) > HOME.radius_m
    assert len(only(Speed, records)) == 100
    assert only(Health, records)[-1].ok
    assert len(only(Health, records)) <= 2
    assert "48.12" not in make_header(0, config, None).config


@pytest.mark.parametrize("kill_recorder", [False, True])
def test_a_long_press_leaves_only_the_trips_number(tmp_path, kill_recorder):
    ignition, log = tmp_path / "ignition", tmp_path / "log"
    ignition.write_text("1")
    power = {"ignition_file": "ignition", "off_request": "off"}
    with live_unit(tmp_path, following(0, 5), ["obd", "range"], power=power) as unit:
        unit.wait_for(lambda: unit.is_ok("buttons", "obd") and unit.now.time_s > 2)
        unit.wait_for(unit.trip_logs)
        if kill_recorder:
            unit.child("recorder").suspend()
        unit.rig.press("private")
        unit.wait_for(lambda: unit.now.light == "private")
        if kill_recorder:
            unit.child("recorder").kill()
        unit.wait_for(lambda: read_health(log)["private"] and unit.now.light != "private")
        ignition.write_text("0")
        unit.wait_for(lambda: only(Summary, unit.events))
        ended_ns = unit.now.t_ns
        ignition.write_text("1")
        unit.wait_for(lambda: unit.now.t_ns > ended_ns and unit.now.time_s > 1)

    assert len(only(Private, unit.events)) == 1
    assert [path.name[:11] for path in (log / "trips").iterdir()] == ["unit-000002"]
    ledger = json.loads((log / "trips.json").read_text())
    assert (ledger["private"], [trip["number"] for trip in ledger["recent_trips"]]) == ([1], [2])
