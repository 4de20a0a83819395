"""Whole simulated stores."""

from datetime import UTC, datetime, timedelta

import pytest

from edge_app.errors import SafeGapError
from edge_app.schedule import PHASES
from fleet_app.receiver.installs import read_installs
from fleet_app.receiver.ledger import read_ledger
from fleet_app.simulation.bulk_store import fill_bulk_store
from fleet_app.simulation.diary import plan_trips
from fleet_app.simulation.enrolment import PHASE_DAYS, first_day
from fleet_app.simulation.fill import fill_fleet
from fleet_app.tables.schema import SCHEMAS
from fleet_app.warehouse.warehouse import Warehouse


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    root = tmp_path_factory.mktemp("fleet")
    fill_fleet(root, drivers=12, trips_each=1, lifelike=True)
    return Warehouse(root)


def test_every_unit_drives_in_the_first_phases_and_the_baseline_is_silent(fleet):
    phases = fleet.query(
        "SELECT phase, count(DISTINCT participant) AS drivers, sum(alerts_due) AS due, "
        "sum(alerts_sounded) AS sounded FROM trips GROUP BY phase ORDER BY min(start_utc)"
    )
    assert tuple(row["phase"] for row in phases) == PHASES
    assert [row["drivers"] for row in phases[:3]] == [12] * 3
    assert phases[0]["due"] > phases[0]["sounded"] == 0 < phases[1]["sounded"]
    installs = {(row["doctor"], row["consent"]) for row in read_installs(fleet.registry)}
    assert installs == {("PASS", "v1")}


def test_each_fault_shows_as_it_would_in_a_real_fleet(fleet):
    ledger = {row["unit"]: row for row in read_ledger(fleet.registry)}
    health = {unit: row["last_heartbeat"]["health"] for unit, row in ledger.items()}
    assert [u for u in health if health[u]["last_trip_valid_share"]["lidar"] == 0] == ["car-02"]
    assert [u for u in health if health[u]["unsent_trips"]] == ["car-04"]
    assert [u for u in ledger if ledger[u]["missing"]] == ["car-04", "car-08"]
    assert [row["unit"] for row in fleet.set_aside()] == ["car-10"]
    assert [u for u in ledger if ledger[u]["private"]] == ["car-12"]
    quiet = fleet.query(
        "SELECT unit FROM trips GROUP BY unit HAVING max(start_utc) < ? ORDER BY unit",
        [datetime.now(UTC) - timedelta(7)],
    )
    assert [row["unit"] for row in quiet] == ["car-04", "car-06"]


@pytest.mark.parametrize("now", ["2027-01-02T00:01Z", "2027-04-03T23:59Z", "2027-11-05T12:00Z"])
def test_the_effect_begins_with_the_warnings_and_no_trip_is_in_the_future(now):
    now = datetime.fromisoformat(now)
    for number in range(10):
        journeys = [entry.journey for entry in plan_trips(number, 60, 0.3, 0, now, None)]
        assert now - timedelta(3) < journeys[-1].start_utc < now
        for journey in journeys:
            has_begun = journey.start_utc.date() >= first_day(now) + timedelta(PHASE_DAYS)
            assert journey.effect == (0.3 if has_begun else 0)


def test_a_folder_in_use_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SafeGapError, match="not empty"):
        fill_fleet(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_bulk_store_has_every_table_and_agrees_with_itself(tmp_path):
    fill_bulk_store(tmp_path, 1001, drivers=7)
    store = Warehouse(tmp_path)
    assert all(store.query(f"SELECT 1 FROM {name} LIMIT 1") for name in SCHEMAS)
    (sums,) = store.query(
        "SELECT count(*) AS trips, count(DISTINCT (participant, phase)) AS spells, "
        "sum(alerts_due) - (SELECT count(*) FROM alerts) AS alerts, "
        "sum(harsh_brakings) - (SELECT count(*) FROM events WHERE kind = 'braking') AS brakings "
        "FROM trips"
    )
    assert sums == {"trips": 1001, "spells": 28, "alerts": 0, "brakings": 0}
    assert [row["missing"] for row in read_ledger(store.registry)] == [[]] * 7
    assert store.waiting() == 0
