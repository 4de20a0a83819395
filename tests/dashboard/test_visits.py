"""Each case is filed as the receiver and the warehouse would file it, then judged."""

import json
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from dashboard.small_fleet import only_trips

from fleet_app.dashboard.context import Fleet
from fleet_app.dashboard.settings import Settings
from fleet_app.dashboard.visits import morning_list
from fleet_app.receiver.heartbeats import record_heartbeat
from fleet_app.receiver.ledger import read_ledger
from fleet_app.receiver.placements import Terms, add_terms, end_placement
from fleet_app.receiver.registry import Registry, add_placement

NOW = datetime(2026, 6, 30, 12, tzinfo=UTC)
SOUND = {"speed": 1.0, "obd": 1.0, "lidar": 0.9, "gps": 0.95}
ASLEEP = dict.fromkeys(SOUND, 0.0)


def ago(days):
    return NOW - timedelta(days)


def stamp(days):
    return f"{ago(days):%Y-%m-%dT%H:%M:%SZ}"


def drive(days, km=12.0, phase="warnings", dated=True, damage=None, **shares):
    figures = {"distance_km": km, "duration_s": 900.0, "phase": phase}
    start = {"start_utc": ago(days) if dated else None, "valid_share": SOUND | shares}
    return days, damage, figures | start


def doctor(days, result, check="lidar"):
    checks = [{"check": check, "verdict": result}]
    return {"doctor": {"result": result, "checks": checks, "utc": stamp(days)}}


USUAL = [drive(2), drive(1)]
DEAD = [drive(3), drive(2, lidar=0), drive(1, lidar=0)]
CASES = {
    "sound": ({}, "none"),
    "dead": ({"trips": DEAD}, "visit", "Sensor dead: lidar"),
    "dead then idle": ({"trips": [*DEAD, drive(0.5, km=0)]}, "visit", "Sensor dead: lidar"),
    "dead undated": (
        {"trips": [drive(day, dated=False, gps=0) for day in (4, 3, 2, 1)]},
        *("visit", "Sensor dead: GPS"),
    ),
    "patchy": (
        {"trips": [drive(2, obd=0.3), drive(1, obd=0)]},
        "visit",
        "Sensor patchy: OBD adapter",
    ),
    "recovered": ({"trips": [*DEAD, drive(0.5)]}, "none"),
    "mended": ({"trips": DEAD, "records": doctor(0.5, "PASS")}, "watch", "Sensor mended: lidar"),
    "idle": ({"trips": [*USUAL, *(drive(d, km=0, obd=0, gps=0) for d in (0.9, 0.1))]}, "none"),
    "one visit": (
        {"trips": [drive(day, lidar=0) for day in (1.04, 1.03, 1.02, 1.01, 1)]},
        *("watch", "Sensor in doubt: lidar"),
    ),
    "garage visit": ({"trips": [*USUAL, drive(0.5, km=None, **ASLEEP)]}, "none"),
    "no speed": (
        {"trips": [drive(2.5), *(drive(day, km=None, **ASLEEP) for day in (2, 1))]},
        *("ask", "No speed: cannot tell"),
    ),
    "not driven": ({"trips": [drive(9), drive(1, km=0)]}, "none", "Not driven"),
    "private": (
        {"trips": [drive(9)], "last_trip_number": 2, "private": [2]},
        *("watch", "No drive seen: cannot tell"),
    ),
    "trip under way": ({"last_trip_number": 3}, "none"),
    "stuck": ({"last_trip_number": 7, "unsent_trips": 5}, "visit", "Cannot upload"),
    "catching up": (
        {"trips": [drive(0.2)], "last_trip_number": 5, "unsent_trips": 4},
        *("watch", "Trips waiting"),
    ),
    "two stuck": ({"last_trip_number": 4, "unsent_trips": 2}, "visit", "Cannot upload"),
    "sent after its heartbeat": ({"heard": 2.5, "unsent_trips": 2}, "none"),
    "undated pass": (
        {"trips": DEAD, "records": {"doctor": {"result": "PASS"}}},
        *("visit", "Sensor dead: lidar"),
    ),
    "gone": ({"last_trip_number": 7, "unsent_trips": 0}, "watch", "Trips missing"),
    "stick": ({"trips": [drive(8)], "heard": 8, "via": "usb"}, "visit", "Cannot upload"),
    "revoked": ({"revoked": True}, "visit", "Cannot upload"),
    "silent": ({"trips": [drive(5)], "heard": 5}, "ask", "Silent: cannot tell"),
    "long silent": ({"trips": [drive(15)], "heard": 15}, "visit", "Silent: cannot tell"),
    "never": ({"trips": [], "heard": None}, "ask", "Never heard: cannot tell"),
    "doctor failed": ({"records": doctor(0.5, "FAIL")}, "visit", "Doctor failed"),
    "worked since": ({"records": doctor(5, "FAIL")}, "none"),
    "buzzer": ({"records": doctor(5, "FAIL", "buzzer")}, "visit", "Doctor failed"),
    "full": ({"free_mb": 20, "dropped_unsent": [3]}, "visit", "Card full", "Trips lost"),
    "nonsense": ({"free_mb": "x", "unsent_trips": [], "records": {"doctor": {"utc": 1}}}, "none"),
    "damaged": ({"trips": [*USUAL, drive(0.5, damage="cut")]}, "watch", "Trips set aside"),
    "all damaged": (
        {"trips": [*USUAL, *[drive(0.5, damage="cut")] * 3]},
        *("visit", "Trips set aside"),
    ),
    "old phase": (
        {"trips": [drive(1, phase="baseline")], "schedule_revision": 0},
        *("visit", "Phase not switched"),
    ),
    "no clock": (
        {"trips": [drive(1, phase="baseline", dated=False)]},
        *("visit", "Phase not switched"),
    ),
    "switches next trip": ({"terms": {"feedback": NOW.date()}}, "none"),
    "over": ({"terms": {"end": NOW.date()}}, "visit", "De-install due"),
}


def file_unit(registry, unit, trips=USUAL, heard=0.1, via="network", terms=(), **health):
    dates = {"baseline": ago(60).date(), "warnings": ago(30).date(), **dict(terms)}
    terms = Terms("van", "v1", "UTC", **dates)
    with registry.transaction() as db:
        placement = add_placement(db, unit, f"driver of {unit}")
        add_terms(db, placement, 1, terms, "roster")
        sql = "UPDATE placements SET added_utc = ?, roster_terms = ? WHERE id = ?"
        db.execute(sql, (stamp(60), msgspec.json.encode(terms).decode(), placement))
    holder = registry.holder(registry.add_token(unit))
    if heard is not None:
        said = json.dumps({"last_trip_number": len(trips)} | health).encode()
        record_heartbeat(registry, holder, said, via)
        sql = "UPDATE heartbeats SET received_utc = ? WHERE placement = ?"
        registry.query(sql, stamp(heard), placement)
    if health.get("revoked"):
        registry.revoke(unit)
    for number, (days, damage, figures) in enumerate(trips, 1):
        trip = f"{unit}-{number:06d}-0123abcd"
        row = f"{trip}.mcap", unit, placement, number, trip, 1, trip, stamp(days)
        registry.query("INSERT INTO trips VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
        if damage:
            sql = "UPDATE sources SET state = 'set aside', reason = ? WHERE trip = ?"
            registry.query(sql, damage, trip)
        else:
            yield figures | {"trip": trip, "file": row[0], "participant": f"driver of {unit}"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    registry = Registry(root := tmp_path_factory.mktemp("units"), create=True)
    site = Fleet(root, Settings())

    trips = list(file_unit(registry, "de-installed", DEAD))
    with registry.transaction() as db:
        end_placement(db, 1, "released")
    for name, (facts, *_) in CASES.items():
        trips += file_unit(registry, name, **facts)
    site.warehouse.add([only_trips(*trips)])
    return site


@pytest.fixture(scope="module")
def verdicts(site):
    return {verdict.evidence.unit: verdict for verdict in morning_list(site, NOW)}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict(verdicts, case):
    _, action, findings = verdicts[case]
    assert (action, *(finding.title for finding in findings)) == CASES[case][1:]


def test_visits_come_first_and_units_out_of_cars_are_left_out(verdicts):
    actions = [verdict.action for verdict in verdicts.values()]
    assert actions == sorted(actions, key=["visit", "ask", "watch", "none"].index)
    assert set(verdicts) == set(CASES)


def test_it_counts_missing_trips_as_the_ledger_lists_them(site, verdicts):
    for unit in read_ledger(site.registry):
        if not unit["ended_utc"]:
            listed = sum(last - first + 1 for first, last in unit["missing"])
            assert verdicts[unit["unit"]].evidence.missing == listed
