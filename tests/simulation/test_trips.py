"""Simulated trips are real logs, and what is planted in them is what the tables measure."""

from collections import Counter
from math import hypot

import numpy as np
import pyarrow as pa
import pytest

from edge_app.core.geometry import offset_m
from edge_app.drives.files import read_drive
from edge_app.drives.replay import replay_in_memory
from fleet_app.simulation import town, trips
from fleet_app.simulation.drivers import Driver, choose_ends, make_driver
from fleet_app.simulation.motion import drive_route
from fleet_app.simulation.trips import Journey, simulate_trip
from fleet_app.tables.derive import derive_tables

UNCHANGED = ["distance_km", "speeding_km", "harsh_brakings", "harsh_accelerations"]


def tables_of(path, journey):
    simulate_trip(path, journey)
    tables = derive_tables(read_drive(path), path)
    path.unlink()
    return tables


def fleet_of(folder, count, effect):
    journeys = (Journey(make_driver(n, 5), n, effect=effect) for n in range(count))
    return pa.concat_tables(tables_of(folder / "trip.mcap", j).trips for j in journeys)


def test_a_log_replays_to_the_same_alerts_and_presses(tmp_path, monkeypatch):
    monkeypatch.setattr(trips, "WRONG_SHARE", 1.0)
    path = tmp_path / "trip.mcap"
    summary = simulate_trip(path, Journey(Driver(close_share=1, close_headway_s=0.4, pace=1.15)))
    replayed = replay_in_memory(path, None, recorded=False)
    assert sum(summary.alerts_marked_wrong.values()) > 0
    assert (replayed.matches_live_run, replayed.notes, replayed.summary) == (True, [], summary)


def test_the_whole_effect_ends_all_tailgating_and_changes_neither_coverage_nor_speed(tmp_path):
    before, after = (fleet_of(tmp_path, 8, effect) for effect in (0.0, 1.0))
    assert sum(before["tailgating_km"].to_pylist()) > 1
    assert sum(after["tailgating_km"].to_pylist()) == 0
    assert after.select(UNCHANGED) == before.select(UNCHANGED)
    assert after["gap_km"].to_pylist() == pytest.approx(before["gap_km"].to_pylist(), rel=0.01)


def test_a_dead_lidar_gives_unknown_tailgating(tmp_path):
    (trip,) = tables_of(tmp_path / "trip.mcap", Journey(has_dead_lidar=True)).trips.to_pylist()
    assert (trip["gap_km"], trip["tailgating_km"]) == (0, None)
    assert trip["distance_km"] > 1


def test_emergency_stops_gather_at_the_hotspots_and_spare_the_bypass():
    rng, stops, passes = np.random.default_rng(0), Counter(), Counter()
    for number in range(200):
        driver = make_driver(number, 0)
        route = town.route(*choose_ends(driver, rng))
        motion = drive_route(route, driver, rng)
        passes.update(route.junctions)
        junctions_m = route.along_m[:: town.POINTS_PER_ROAD]
        for step in motion.hazards:
            stops[route.junctions[np.abs(junctions_m - motion.along_m[step]).argmin()]] += 1
    assert {junction for junction, _ in stops.most_common(3)} == set(town.HOTSPOTS)
    assert max(count for (ring, _), count in passes.items() if ring == town.BYPASS) >= 20
    assert not [ring for ring, _ in stops if ring == town.BYPASS]


def test_the_speed_agrees_with_the_positions(tmp_path):
    tables = tables_of(tmp_path / "trip.mcap", Journey(seed=3))
    places = list(
        zip(*tables.rows.select(["latitude", "longitude"]).to_pydict().values(), strict=True)
    )
    by_gps_m = sum(hypot(*offset_m(a, b)) for a, b in zip(places[::3], places[3::3], strict=False))
    assert by_gps_m / 1000 == pytest.approx(tables.trips["distance_km"][0].as_py(), rel=0.04)


@pytest.mark.soak
def test_the_planted_effect_is_the_measured_drop(tmp_path):
    before, after = (fleet_of(tmp_path, 1000, effect) for effect in (0.0, 0.3))
    (close_0, seen_0), (close_1, seen_1) = (
        (fleet["tailgating_km"].to_numpy(), fleet["gap_km"].to_numpy()) for fleet in (before, after)
    )
    kept = close_1.sum() / seen_1.sum() / (close_0.sum() / seen_0.sum())
    error = np.sqrt(((close_1 - kept * close_0) ** 2).sum()) / close_0.sum()
    print(f"drop {1 - kept:.4f} +- {error:.4f}; covered {seen_0.sum():.1f}, {seen_1.sum():.1f} km")
    assert 1 - kept == pytest.approx(0.3, abs=0.03)
