"""Fills a new store from simulated units, by the receiver's own way in."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from edge_app.core.outputs import Summary
from edge_app.schedule import PHASES
from edge_app.unit.trip_store import trip_name
from edge_app.upload.protocol import sha256_of
from fleet_app.progress import track
from fleet_app.receiver.registry import Registry
from fleet_app.receiver.store import Store
from fleet_app.scorecard.workers import run_all
from fleet_app.simulation.diary import Entry, fault_of, plan_trips
from fleet_app.simulation.drivers import make_driver
from fleet_app.simulation.enrolment import Unit, enrol, send_heartbeat, stamp
from fleet_app.simulation.trips import simulate_trip
from fleet_app.warehouse.dispatch import Crew
from fleet_app.warehouse.ingest import ingest_pending

FEW_TRIPS = 16  # Quicker here than by starting workers.
INTACT_BYTES = 200  # Of a damaged trip: less than its first chunk.


def fill_fleet(
    root: Path,
    drivers: int = 4,
    trips_each: int = 4,
    effect: float = 0.3,
    seed: int = 0,
    *,
    lifelike: bool = False,
    ingest: bool = True,
) -> None:
    """`effect` is the true drop in the tailgating rate, in every phase after the baseline.

    Units are car-01, car-02 and so on, of P001, P002. In a `lifelike` fleet some drive more than
    others, and some units have faults; otherwise each sends exactly `trips_each`.
    """
    now = datetime.now(UTC)
    tasks = []
    for number, unit in enumerate(enrol(root, drivers, now)):
        trips, fault = trips_each, None
        if lifelike:
            trips = max(2 * len(PHASES), round(trips * make_driver(number, seed).mileage))
            fault = fault_of(number)
        entries = plan_trips(number, trips, effect, seed, now, fault)
        tasks.append(partial(_run_unit, root, unit, entries, now))
    if drivers * trips_each > FEW_TRIPS:
        run_all(tasks, "Driving simulated units")
    else:
        for task in tasks:
            task()
    if ingest:
        ingest_pending(root, Crew(track=partial(track, doing="Ingesting trips")))


def _run_unit(root: Path, unit: Unit, entries: list[Entry], now: datetime) -> None:
    store, health = Store(root, Registry(root)), {}
    with TemporaryDirectory() as card:
        for number, entry in enumerate(entries, 1):
            path = Path(card, trip_name(unit.config.unit.id, number))
            summary = simulate_trip(path, entry.journey, unit.config)
            if entry.fate in ("sent", "damaged"):
                _send(store, unit, path, entry, summary)
            assert unit.config.trial
            utc_ns = int(entry.journey.start_utc.timestamp() * 1e9)
            health = {
                "last_ended_number": number,
                "last_trip_ended": "parked",
                "last_trip_valid_share": summary.valid_share,
                "last_trip_phase": unit.config.trial.schedule.phase_at(utc_ns),
            }
    send_heartbeat(
        store.registry,
        unit,
        now - timedelta(minutes=7 * unit.holder.placement % 180),
        last_trip_number=len(entries),
        unsent_trips=sum(entry.fate == "unsent" for entry in entries),
        private=[n for n, entry in enumerate(entries, 1) if entry.fate == "private"],
        **health,
    )


def _send(store: Store, unit: Unit, path: Path, entry: Entry, summary: Summary) -> None:
    data = path.read_bytes()
    if entry.fate == "damaged":  # On the card, so it arrives true to its hash.
        data = data[:INTACT_BYTES].ljust(len(data), b"\xff")
    facts = path.name, sha256_of(data), len(data)
    with store.locked(unit.holder.unit):
        if not store.holds(unit.holder, *facts):
            store.add(unit.holder, *facts, [data])
    parked = entry.journey.start_utc + timedelta(seconds=summary.duration_s)
    sql = "UPDATE trips SET received_utc = ? WHERE name = ?"
    store.registry.query(sql, stamp(parked), path.name)
