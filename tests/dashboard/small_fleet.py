"""A store with a few hundred drawn trips, and one real one whose names are all awkward."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from edge_app.drives.files import read_drive
from fleet_app.receiver.heartbeats import record_heartbeat
from fleet_app.receiver.registry import Registry, add_placement
from fleet_app.simulation.bulk import bulk_tables
from fleet_app.tables.derive import derive_tables
from fleet_app.tables.schema import SCHEMAS, TripTables
from fleet_app.warehouse.warehouse import Warehouse

SCRIPT, FORMULA = "<script>alert(1)</script>\"'&id=x #%{y}", "=1+1"
ODD_TRIP = f"../{SCRIPT}\r\nX: é"
DRAWN_TRIPS = 120


def with_values(table, **values):
    rows = [row | values for row in table.to_pylist()]
    return pa.Table.from_pylist(rows, table.schema)


def only_trips(*rows):
    tables = {name: schema.empty_table() for name, schema in SCHEMAS.items()}
    return TripTables(**tables | {"trips": pa.Table.from_pylist(list(rows), SCHEMAS["trips"])})


def near_crash(trip, participant):
    """At 72 km/h, the gap closes from 25 s on. Its driver marks each alert as wrong."""
    rows = (f"{n / 10},72,{min(60, 60 - (n - 250)):.1f}" for n in range(305))
    with TemporaryDirectory() as folder:
        (path := Path(folder, "drive.csv")).write_text("\n".join(["time_s,speed_kmh,gap_m", *rows]))
        labels = {"trip": trip, "participant": participant}
        tables = derive_tables(read_drive(path), path, labels=labels)
    alerts = [alert | {"marked_wrong": alert["sounded"]} for alert in tables.alerts.to_pylist()]
    marked = sum(alert["marked_wrong"] for alert in alerts)
    return tables._replace(
        trips=with_values(tables.trips, alerts_marked_wrong=marked),
        alerts=pa.Table.from_pylist(alerts, SCHEMAS["alerts"]),
    )


def fill_small_fleet(root):
    registry = Registry(root, create=True)
    with registry.transaction() as db:
        add_placement(db, "car-1", SCRIPT)
    doctor = {"result": "FAIL", "checks": [{"check": SCRIPT, "verdict": "FAIL"}]}
    health = {"last_trip_number": 0, "records": {"doctor": doctor}}
    holder = registry.holder(registry.add_token("car-1"))
    record_heartbeat(registry, holder, json.dumps(health).encode(), "network")
    unknown = only_trips({"trip": "bare", "participant": "unknown"})
    odd = near_crash(ODD_TRIP, SCRIPT), near_crash(FORMULA, FORMULA)
    Warehouse(root).add([*bulk_tables(DRAWN_TRIPS), *odd, unknown])
