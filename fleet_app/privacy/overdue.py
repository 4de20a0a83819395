"""Which trips have outlived a retention period. It goes by batches, as it may be all of them."""

import json
from collections.abc import Container, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from fleet_app.privacy.holdings import AMONG, Holdings
from fleet_app.receiver.registry import UTC_FORMAT
from fleet_app.warehouse.warehouse import BATCH_ROWS, Warehouse

# A clock that was never set says 1970, 1980 or 2000, and an old GPS can be 19.6 years behind.
EARLIEST_TRUE_DATE = datetime(2001, 1, 1, tzinfo=UTC)
LONGEST_ON_A_CARD = timedelta(days=5 * 365)
ARRIVALS = """
SELECT trip, sources.placement, coalesce(received_utc, added_utc) AS arrived_utc
FROM sources LEFT JOIN trips ON name = file AND sources.placement IS NOT NULL
"""
TWINS = f"SELECT trip FROM sources WHERE sha256 IN (SELECT sha256 FROM sources WHERE trip {AMONG})"
DELETION_NEEDS = "trip, placement, unit, file, location, sha256"


class Dated(NamedTuple):
    trip: str
    is_import: bool
    start: datetime
    arrived: datetime

    def is_believed(self) -> bool:
        return self.is_import or self.arrived - self.start < LONGEST_ON_A_CARD


def overdue(warehouse: Warehouse, days: int, now: datetime) -> Holdings:
    """The trips that began, or arrived, more than `days` before `now`."""
    registry, sql = warehouse.registry, f"SELECT {DELETION_NEEDS} FROM sources WHERE trip {AMONG}"
    batches = _in_batches(_overdue_trips(warehouse, days, now))
    sources = [source for batch in batches for source in registry.query(sql, batch)]
    strays = registry.query(
        "SELECT name FROM copies WHERE name NOT IN (SELECT name FROM trips) "
        "GROUP BY name HAVING max(noted_utc) < ?",
        (now - timedelta(days)).strftime(UTC_FORMAT),
    )
    return Holdings(sources, strays=[row["name"] for row in strays])


def amount_overdue(warehouse: Warehouse, days: int, now: datetime) -> tuple[int, int]:
    """The number of those trips, and the bytes of their logs."""
    trips = _overdue_trips(warehouse, days, now)
    sql = f"SELECT coalesce(sum(size_bytes), 0) AS size FROM sources WHERE trip {AMONG}"
    return len(trips), sum(warehouse.registry.query(sql, b)[0]["size"] for b in _in_batches(trips))


def aged_by_arrival(warehouse: Warehouse) -> int:
    """How many trips have no date to believe. They may be far older than they count as."""
    believed = sum(dated.is_believed() for dated in _dated(warehouse))
    return int(warehouse.registry.query("SELECT count(*) AS n FROM sources")[0]["n"]) - believed


def _overdue_trips(warehouse: Warehouse, days: int, now: datetime) -> set[str]:
    registry, cutoff = warehouse.registry, now - timedelta(days)
    set_utc = registry.setting("retention_set_utc") or now.strftime(UTC_FORMAT)

    def trusted(arrived: datetime) -> datetime:
        """What arrived while this machine's clock was unset counts from when the period was set."""
        return datetime.fromisoformat(set_utc) if arrived < EARLIEST_TRUE_DATE else arrived

    with registry.transaction() as db:
        early = db.execute(f"{ARRIVALS} WHERE arrived_utc < ?", (cutoff.strftime(UTC_FORMAT),))
        due = {trip for trip, _, utc in early if trusted(datetime.fromisoformat(utc)) < cutoff}
    due.update(
        dated.trip
        for dated in _dated(warehouse, cutoff, but=due)
        if dated._replace(arrived=trusted(dated.arrived)).is_believed()
    )
    for batch in _in_batches(due):
        due.update(row["trip"] for row in registry.query(TWINS, batch))
    return due


def _dated(
    warehouse: Warehouse, before: datetime | None = None, but: Container[str] = ()
) -> Iterator[Dated]:
    """Starts are fetched as numbers, as Arrow is slow to make a datetime that has a zone."""
    sql = "SELECT trip, epoch(start_utc) AS start_s FROM trips WHERE start_utc >= $1"
    sql += " AND coalesce(start_utc < $2, true)"
    with warehouse.batches(sql, (EARLIEST_TRUE_DATE, before)) as batches:
        for batch in batches:
            pairs = zip(*batch.to_pydict().values(), strict=True)
            starts_s = {trip: start_s for trip, start_s in pairs if trip not in but}
            with warehouse.registry.transaction() as db:
                found = db.execute(f"{ARRIVALS} WHERE trip {AMONG}", (json.dumps([*starts_s]),))
                arrivals = found.fetchall()
            for trip, placement, utc in arrivals:
                start = datetime.fromtimestamp(starts_s[trip], UTC)
                yield Dated(trip, placement is None, start, datetime.fromisoformat(utc))


def _in_batches(trips: set[str]) -> Iterator[str]:
    """Of the set as it was at the first, each as a value for AMONG."""
    names = sorted(trips)
    for first in range(0, len(names), BATCH_ROWS):
        yield json.dumps(names[first : first + BATCH_ROWS])
