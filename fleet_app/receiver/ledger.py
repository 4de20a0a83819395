"""Which trips each unit has made, by its own word, set against those that arrived."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta

from fleet_app.receiver.registry import Registry, now_utc
from fleet_app.receiver.store import Rejected

TripNumber: TypeAlias = Annotated[int, Meta(ge=0, lt=10**12)]
Runs: TypeAlias = list[list[int]]  # First and last of each run: one wild number stays cheap.


class Counters(msgspec.Struct):
    """The part of a heartbeat that the ledger needs. The rest is kept as it came."""

    last_trip_number: TripNumber
    dropped_unsent: list[TripNumber] = []


def record_heartbeat(
    registry: Registry, unit: str, body: bytes, via: Literal["network", "usb"]
) -> None:
    try:
        counters = msgspec.json.decode(body, type=Counters)
        health = msgspec.json.encode(msgspec.json.decode(body)).decode()
    except (ValueError, RecursionError):
        raise Rejected(400, "that is no heartbeat; send JSON with last_trip_number") from None
    with registry.transaction() as db:
        # The highest number stands, so that a unit with a fresh card hides no gap.
        db.execute(
            "INSERT INTO heartbeats VALUES (?, ?, ?, ?, ?) ON CONFLICT (unit) DO UPDATE SET "
            "received_utc = excluded.received_utc, via = excluded.via, health = excluded.health, "
            "highest_number = max(highest_number, excluded.highest_number)",
            (unit, now_utc(), via, health, counters.last_trip_number),
        )
        db.executemany(
            "INSERT OR IGNORE INTO dropped VALUES (?, ?)",
            ((unit, number) for number in counters.dropped_unsent),
        )


def read_ledger(registry: Registry) -> list[dict[str, Any]]:
    units = registry.query("SELECT unit FROM tokens UNION SELECT unit FROM trips ORDER BY unit")
    return [_account(registry, row["unit"]) for row in units]


def _account(registry: Registry, unit: str) -> dict[str, Any]:
    trips = registry.query("SELECT number, size_bytes FROM trips WHERE unit = ?", unit)
    arrived = Counter(row["number"] for row in trips)
    reported = registry.query("SELECT number FROM dropped WHERE unit = ?", unit)
    dropped = {row["number"] for row in reported} - arrived.keys()
    heartbeat, highest = None, 0
    for row in registry.query("SELECT * FROM heartbeats WHERE unit = ?", unit):
        heartbeat = {key: row[key] for key in ("received_utc", "via")}
        heartbeat["health"], highest = json.loads(row["health"]), row["highest_number"]
    known = sorted({0, *arrived, *dropped})
    ends = [*known[1:], highest + 1]
    return {
        "unit": unit,
        "trips": len(trips),
        "size_bytes": sum(row["size_bytes"] for row in trips),
        "arrived": _runs(arrived),
        "missing": [[a + 1, b - 1] for a, b in zip(known, ends, strict=True) if b - a > 1],
        "dropped": _runs(dropped),
        "repeated": _runs(number for number, count in arrived.items() if count > 1),
        "last_heartbeat": heartbeat,
    }


def _runs(numbers: Iterable[int]) -> Runs:
    runs: Runs = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def describe_runs(runs: Runs) -> str:
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in runs) or "none"
