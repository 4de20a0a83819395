"""Replays the whole fleet under a change, and sums up the difference in alerts."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, get_args

from edge_app.core.outputs import AlertKind
from edge_app.errors import SafeGapError
from edge_app.schedule import PHASES
from fleet_app.tables.indicators import GAP_ALERTS
from fleet_app.tables.rates import LEAST_COVERAGE_KM
from fleet_app.warehouse.change import Change
from fleet_app.warehouse.comparison import Comparison, compare_trip
from fleet_app.warehouse.dispatch import Crew, run_trips
from fleet_app.warehouse.task import Failure
from fleet_app.warehouse.warehouse import Warehouse

KINDS: tuple[str, ...] = get_args(AlertKind)
COVERAGE = {**dict.fromkeys(GAP_ALERTS, "gap_km"), "speeding": "limit_km"}
COUNTS = ("before", "after", "came", "went", "marked_wrong", "marked_wrong_went")
SHOWN_CHANGES = 10
CHANGE_COLUMNS = (
    "participant",
    "trip",
    "phase",
    "time_s",
    "kind",
    "change",
    "marked_wrong",
    "reason",
)


class Tally:
    """Of one kind of alert, per km in which it could be seen; or of all, per km driven."""

    def __init__(self, kind: str | None = None) -> None:
        self._kind = kind
        self._counts = Counter[str]()
        self._km = {"before": 0.0, "after": 0.0}

    def add(self, trip: Comparison) -> None:
        lists = trip.before.alerts, trip.after.alerts, trip.came, trip.went
        wrong = ([a for a in alerts if a.marked_wrong] for alerts in (lists[0], trip.went))
        for name, alerts in zip(COUNTS, (*lists, *wrong), strict=True):
            self._counts[name] += sum(self._kind in (None, alert.kind) for alert in alerts)
        for side, run in (("before", trip.before), ("after", trip.after)):
            self._km[side] += run.km[COVERAGE.get(self._kind or "", "distance_km")]

    def figures(self) -> dict[str, Any]:
        figures: dict[str, Any] = {name: self._counts[name] for name in COUNTS}
        for side, km in self._km.items():
            rate = round(100 * figures[side] / km, 3) if km >= LEAST_COVERAGE_KM else None
            figures |= {f"{side}_km": round(km, 3), f"{side}_per_100km": rate}
        return figures


def what_if(
    warehouse: Warehouse,
    change: Change,
    crew: Crew | None = None,
    keep: Callable[[list[dict[str, Any]]], object] = len,
) -> dict[str, Any]:
    """`keep` gets each trip's alerts that came or went, as there may be too many to hold."""
    sql = "SELECT trip FROM sources WHERE state = 'ingested' AND location IS NOT NULL ORDER BY trip"
    trips = [row["trip"] for row in warehouse.registry.query(sql)]
    if not trips:
        raise SafeGapError("the store has no ingested trip to replay; run safegap fleet ingest")
    total, by_kind = Tally(), {kind: Tally(kind) for kind in KINDS}
    by_driver, by_phase = defaultdict[str, Tally](Tally), defaultdict[str | None, Tally](Tally)
    notes, failed, replayed = {*change.notes, *_left_out(warehouse)}, [], 0
    first_changes: list[dict[str, Any]] = []
    work = partial(compare_trip, change)
    with closing(run_trips(warehouse, work, trips, crew or Crew(), change.model_dir)) as outcomes:
        for task, trip in outcomes:
            if isinstance(trip, Failure):
                failed.append({"file": task.source["file"], "reason": trip.reason})
                continue
            replayed += 1
            notes.update(trip.notes)
            groups = by_driver[task.source["participant"]], by_phase[trip.phase]
            for tally in (total, *groups, *by_kind.values()):
                tally.add(trip)
            keep(changes := _changes(task.source, trip))
            first_changes = sorted(first_changes + changes, key=_order)[:SHOWN_CHANGES]
    phases = [phase for phase in (*PHASES, None) if phase in by_phase]
    return {
        "changed_keys": change.keys,
        "trips": replayed,
        "total": total.figures(),
        "by_kind": [{"kind": kind} | tally.figures() for kind, tally in by_kind.items()],
        "by_phase": [{"phase": phase} | by_phase[phase].figures() for phase in phases],
        "by_driver": [{"participant": p} | by_driver[p].figures() for p in sorted(by_driver)],
        "first_changes": first_changes,
        "notes": sorted(notes),
        "failed": sorted(failed, key=lambda problem: problem["file"]),
    }


def _changes(source: dict[str, Any], trip: Comparison) -> list[dict[str, Any]]:
    rows = [
        source | alert._asdict() | {"phase": trip.phase, "change": change}
        for change, alerts in (("came", trip.came), ("went", trip.went))
        for alert in alerts
    ]
    return sorted(({name: row[name] for name in CHANGE_COLUMNS} for row in rows), key=_order)


def _order(row: dict[str, Any]) -> tuple[str, str, float]:
    return row["participant"], row["trip"], row["time_s"]


def _left_out(warehouse: Warehouse) -> list[str]:
    rows = warehouse.registry.query(
        "SELECT CASE WHEN location IS NULL THEN 'with no raw file' ELSE state END AS why, "
        "count(*) AS n FROM sources GROUP BY why HAVING why NOT IN ('ingested', 'duplicate')"
    )
    return [f"trips left out, {row['why']}: {row['n']:,}" for row in rows]
