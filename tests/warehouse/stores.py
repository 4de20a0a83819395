"""Small stores, and the trips that go into them."""

import gc
import os
import signal
from multiprocessing.queues import SimpleQueue

import pyarrow as pa

from edge_app.unit.trip_store import trip_name
from edge_app.upload.protocol import sha256_of
from fleet_app.receiver.registry import Registry
from fleet_app.receiver.store import Store
from fleet_app.tables.schema import SCHEMAS, TripTables


def upload(root, data, number, unit="car-1", participant="P1", name=None):
    """By the receiver's own way in. Gives the trip's name."""
    registry = Registry(root, create=True)
    if not registry.holders(unit):
        registry.add_token(unit)
        registry.query("UPDATE placements SET participant = ? WHERE unit = ?", participant, unit)
    name = name or trip_name(unit, number)
    Store(root, registry).add(registry.holders(unit)[0], name, sha256_of(data), len(data), [data])
    return name.removesuffix(".mcap")


def made_up(trip, participant="P1", seconds=3):
    """The first row is near an end."""
    owner = {"trip": trip, "participant": participant, "latitude": 50.0, "longitude": 5.0}
    rows = [owner | {"time_s": n, "near_end": n == 0} for n in range(seconds)]
    return TripTables(
        **{
            name: pa.Table.from_pylist(rows if name == "rows" else rows[:1], schema)
            for name, schema in SCHEMAS.items()
        }
    )


def write_drive(path, seconds=40, speed_kmh=72, gap_m=10):
    """By default it follows 0.5 s behind, which earns one headway chime."""
    lines = (f"{n / 10},{speed_kmh},{gap_m}\n" for n in range(10 * seconds + 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("time_s,speed_kmh,gap_m\n" + "".join(lines))
    return path


def trips_of(warehouse):
    return [row["trip"] for row in warehouse.query("SELECT trip FROM trips ORDER BY trip")]


def contents(warehouse):
    return {
        name: warehouse.query(f'FROM "{name}" ORDER BY ALL', show_ends=True) for name in SCHEMAS
    }


def stop_on_second(trip):
    """Work that is stopped half-way through sending its result."""
    if "-000002-" in trip.path.name:
        (results,) = (each for each in gc.get_objects() if type(each) is SimpleQueue)
        os.write(results._writer.fileno(), (10**6).to_bytes(4, "big"))
        os.kill(os.getpid(), signal.SIGSTOP)
    return trip.path.name


def die_on_second(trip):
    """Work that ends as it would for lack of memory."""
    if "-000002-" in trip.path.name:
        os.kill(os.getpid(), signal.SIGKILL)
    return trip.path.name
