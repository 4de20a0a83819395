"""A very large store: the bulk tables, with a roster, a ledger and heartbeats to match."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from edge_app.schedule import PHASES
from edge_app.upload.protocol import sha256_of
from fleet_app.receiver.store import trip_key
from fleet_app.simulation.bulk import SENSORS, bulk_tables, trip_counts
from fleet_app.simulation.enrolment import enrol, send_heartbeat, stamp
from fleet_app.tables.schema import TripTables
from fleet_app.warehouse.warehouse import Warehouse

PAPER_TRIPS = 356_162  # The harsh-events paper's.


def fill_bulk_store(
    root: Path, trip_count: int = PAPER_TRIPS, drivers: int | None = None, seed: int = 0
) -> None:
    """It has no raw logs, so nothing in it can be replayed."""
    now, counts = datetime.now(UTC), trip_counts(trip_count, drivers)
    units = enrol(root, len(counts), now)
    placements = {unit.holder.unit: unit.holder.placement for unit in units}
    warehouse = Warehouse(root)

    def registered() -> Iterator[TripTables]:
        for tables in bulk_tables(trip_count, seed, drivers):
            trips = tables.trips.select(["file", "unit", "number", "start_utc"]).to_pydict()
            rows = (
                (
                    *(file, unit, placements[unit], number),
                    *(sha256_of(file.encode()), trip_key(unit, file), stamp(start_utc)),
                )
                for file, unit, number, start_utc in zip(*trips.values(), strict=True)
            )
            with warehouse.registry.transaction() as db:
                db.executemany("INSERT INTO trips VALUES (?, ?, ?, ?, ?, 0, ?, ?)", rows)
            yield tables

    warehouse.add(registered())
    warehouse.registry.query("UPDATE sources SET location = NULL")
    for unit, count in zip(units, counts, strict=True):
        send_heartbeat(
            warehouse.registry,
            unit,
            now,
            last_trip_number=count,
            last_ended_number=count,
            last_trip_ended="parked",
            last_trip_valid_share=dict.fromkeys(SENSORS, 1.0),
            last_trip_phase=PHASES[-1],
        )
