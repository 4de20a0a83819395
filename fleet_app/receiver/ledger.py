"""Which trips each unit has made, by its own word, set against those that arrived."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

from fleet_app.receiver.gone import ERASED, EXPIRED
from fleet_app.receiver.registry import Registry

Runs: TypeAlias = list[list[int]]  # First and last of each run: one wild number stays cheap.
WITHHELD = ("private", "dropped", "discarded", EXPIRED, ERASED)


def read_ledger(registry: Registry) -> list[dict[str, Any]]:
    """A row for each placement, so a unit that has served two participants has two."""
    placements = registry.query("SELECT * FROM placements ORDER BY unit, id")
    return [_account(registry, placement) for placement in placements]


def _account(registry: Registry, placement: dict[str, Any]) -> dict[str, Any]:
    def rows(table: str, columns: str) -> list[dict[str, Any]]:
        return registry.query(f"SELECT {columns} FROM {table} WHERE placement = ?", placement["id"])

    trips = rows("trips", "number, size_bytes")
    arrived = Counter(row["number"] for row in trips)
    withheld = {r["number"]: r["why"] for r in rows("withheld", "*") if r["number"] not in arrived}
    heartbeat, highest = None, 0
    for row in rows("heartbeats", "*"):
        heartbeat = {key: row[key] for key in ("received_utc", "via")}
        heartbeat["health"], highest = json.loads(row["health"]), row["highest_number"]
    known = sorted({0, *arrived, *withheld})
    ends = [*known[1:], highest + 1]
    return {
        **{key: placement[key] for key in ("unit", "participant", "ended_utc", "ended_how")},
        "trips": len(trips),
        "size_bytes": sum(row["size_bytes"] for row in trips),
        "arrived": _runs(arrived),
        "missing": [[a + 1, b - 1] for a, b in zip(known, ends, strict=True) if b - a > 1],
        **{why: _runs(n for n in withheld if withheld[n] == why) for why in WITHHELD},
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
