"""From a drive, through the engine, to its passes."""

import numpy as np
import pytest
from report.logs import ORIGIN, tables_of, write_log

from edge_app.core.geometry import moved, offset_m
from fleet_app.tables.passes import CELL_M, cell_of, middle_of


@pytest.mark.parametrize("latitude", [0.0, -33.9, 51.0, 78.2])
def test_a_square_is_250_m_wide_anywhere(latitude):
    for longitude in np.random.default_rng(0).uniform(-180, 180, 50):
        middle = middle_of(cell := int(cell_of(latitude, longitude)))
        assert max(map(abs, offset_m(middle, (latitude, longitude)))) <= CELL_M / 2 + 0.1
        assert cell_of(*moved(middle, 120, -120)) == cell != cell_of(*moved(middle, 130, 0))


def test_a_pass_says_what_happened_and_what_could_not_be_seen(tmp_path):
    tables = tables_of(write_log(tmp_path / "a.csv", 150, close_s=[70]))
    passes, [alert] = tables.passes.to_pylist(), tables.alerts.to_pylist()[:1]
    assert len(passes) in (10, 11)  # 3 km, less the ends.
    assert [p["next_cell"] for p in passes] == [*(p["cell"] for p in passes[1:]), None]
    alerted = [p["cell"] for p in passes if p["gap_alert"]]
    assert cell_of(alert["latitude"], alert["longitude"]) in alerted
    assert {p["gap_alert"] for p in passes} == {p["tailgating"] for p in passes} == {True, False}
    assert {p["harsh_braking"] for p in passes} == {False}
    assert {p[kind] for p in passes for kind in ("speeding", "lane_alert")} == {None}
    assert all(300 < offset_m(ORIGIN, (p["latitude"], p["longitude"]))[1] < 2700 for p in passes)


def test_without_a_gap_sensor_a_pass_is_not_counted_as_quiet(tmp_path):
    passes = tables_of(write_log(tmp_path / "a.csv", 60, without=["gap_m"])).passes
    assert passes["gap_alert"].null_count == passes["tailgating"].null_count == len(passes) > 0


def test_a_second_lap_is_a_second_pass_but_a_wait_on_an_edge_is_not(tmp_path):
    def north_m(time_s):
        laps = np.interp(time_s, [0, 50, 80, 170, 300], [0, 1000, 1000, 2800, 200])
        return laps + (150 * (-1) ** int(time_s) if 50 < time_s < 80 else 0)

    tables = tables_of(write_log(tmp_path / "a.csv", 300, north_m=north_m))
    waited_at = cell_of(*moved(ORIGIN, 0, 1150))
    assert tables.passes["cell"].to_pylist().count(waited_at) == 2
