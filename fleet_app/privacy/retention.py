"""Deletes the trips that have outlived the store's retention period."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread

from fleet_app.privacy.deletion import delete_trips, deleting, scrub
from fleet_app.privacy.holdings import AMONG, Holdings
from fleet_app.receiver.gone import EXPIRED
from fleet_app.receiver.registry import UTC_FORMAT, Registry
from fleet_app.warehouse.warehouse import Warehouse

EXPIRE_EVERY_S = 3600.0
STOP_WAITS_S = 5.0  # A pass that is cut off is finished by the next.
MOST_TRUSTED_JUMP = timedelta(days=7)
# A clock that was never set says 1970, 1980 or 2000, and an old GPS can be 19.6 years behind.
EARLIEST_TRUE_DATE = datetime(2001, 1, 1, tzinfo=UTC)
LONGEST_ON_A_CARD = timedelta(days=5 * 365)
ARRIVALS = """
SELECT sources.*, coalesce(received_utc, added_utc) AS arrived_utc
FROM sources LEFT JOIN trips ON name = file AND sources.placement IS NOT NULL
"""

log = logging.getLogger(__name__)


def retention_days(registry: Registry) -> int | None:
    days = registry.setting("retention_days")
    return int(days) if days else None


def set_retention(registry: Registry, days: int | None, now: datetime) -> None:
    """Whoever sets it has seen the date, and so vouches for the clock."""
    with registry.transaction() as db:
        db.execute("DELETE FROM settings WHERE name GLOB 'retention_*'")
        if days is not None:
            values = {"days": days, "set_utc": _stamp(now), "checked_utc": _stamp(now)}
            db.executemany("INSERT INTO settings VALUES ('retention_' || ?, ?)", values.items())


def overdue(warehouse: Warehouse, days: int, now: datetime) -> Holdings:
    """The trips that began, or arrived, more than `days` before `now`."""
    registry, cutoff = warehouse.registry, now - timedelta(days)
    starts = _starts(warehouse, cutoff)
    sql = f"{ARRIVALS} WHERE arrived_utc < ? OR trip {AMONG}"
    # What arrived while this machine's clock was unset counts from when the period was set.
    set_utc, due = registry.setting("retention_set_utc") or _stamp(now), []
    for source in registry.query(sql, _stamp(cutoff), json.dumps([*starts])):
        arrived, start = datetime.fromisoformat(source["arrived_utc"]), starts.get(source["trip"])
        if arrived < EARLIEST_TRUE_DATE:
            arrived = datetime.fromisoformat(set_utc)
        if arrived < cutoff or _is_believed(start, source["placement"], arrived):
            due.append(source)
    hashes = json.dumps([source["sha256"] for source in due if source["sha256"]])
    sql = f"SELECT * FROM sources WHERE sha256 {AMONG} AND NOT trip {AMONG}"
    twins = registry.query(sql, hashes, json.dumps([source["trip"] for source in due]))
    strays = registry.query(
        "SELECT name FROM copies WHERE name NOT IN (SELECT name FROM trips) "
        "GROUP BY name HAVING max(noted_utc) < ?",
        _stamp(cutoff),
    )
    return Holdings(due + twins, strays=[row["name"] for row in strays])


def aged_by_arrival(warehouse: Warehouse) -> int:
    """How many trips have no date to believe. They may be far older than they count as."""
    starts, sql = _starts(warehouse), f"SELECT trip, placement, arrived_utc FROM ({ARRIVALS})"
    with warehouse.registry.transaction() as db:  # Row by row, as it is every trip in the store.
        return sum(
            not _is_believed(starts.get(trip), placement, datetime.fromisoformat(arrived_utc))
            for trip, placement, arrived_utc in db.execute(sql)
        )


def _starts(warehouse: Warehouse, before: datetime | None = None) -> dict[str, datetime]:
    """Fetched as numbers, as Arrow is slow to make a datetime that has a zone."""
    sql = "SELECT trip, epoch(start_utc) AS start_s FROM trips WHERE start_utc >= $1"
    sql += " AND coalesce(start_utc < $2, true)"
    trips, starts_s = warehouse.arrow(sql, (EARLIEST_TRUE_DATE, before)).to_pydict().values()
    return {trip: datetime.fromtimestamp(s, UTC) for trip, s in zip(trips, starts_s, strict=True)}


def _is_believed(start: datetime | None, placement: int | None, arrived: datetime) -> bool:
    is_import = placement is None
    return start is not None and (is_import or arrived - start < LONGEST_ON_A_CARD)


def expire(warehouse: Warehouse, now: datetime) -> int:
    """Applies the store's period, if it has one. Gives the number of trips that went."""
    with deleting(warehouse.root):
        due = Holdings([])
        if days := retention_days(warehouse.registry):
            due = overdue(warehouse, days, now)
            _clear_old_pieces(warehouse.root, now - timedelta(days))
        if due.sources or due.strays:
            delete_trips(warehouse, due, EXPIRED)
        scrub(warehouse)
    return len(due.sources)


def clock_doubt(warehouse: Warehouse, now: datetime, most: timedelta) -> str | None:
    """Why `now` is not to be trusted: it has jumped, and no trip's own date bears it out."""
    registry = warehouse.registry
    newest = (
        "SELECT max(added_utc) AS utc FROM "
        "(SELECT added_utc FROM sources UNION ALL SELECT added_utc FROM placements)"
    )
    last = registry.setting("retention_checked_utc") or registry.query(newest)[0]["utc"]
    if not last or now - datetime.fromisoformat(last) <= most:
        return None
    sql = "SELECT 1 FROM trips WHERE start_utc BETWEEN ? AND ? LIMIT 1"
    if warehouse.query(sql, (now - most, now + most)):
        return None
    return f"this machine's date has jumped from {last[:10]} to {now:%Y-%m-%d}"


def expire_unattended(warehouse: Warehouse, now: datetime) -> None:
    registry = warehouse.registry
    if days := retention_days(registry):
        if doubt := clock_doubt(warehouse, now, min(MOST_TRUSTED_JUMP, timedelta(days) / 4)):
            fix = f"if that is right, run safegap fleet retention {days}"
            log.error("no trip expires, as %s; %s", doubt, fix)
            return
        sql = "UPDATE settings SET value = max(value, ?) WHERE name = 'retention_checked_utc'"
        registry.query(sql, _stamp(now))
    if count := expire(warehouse, now):
        log.info("trips deleted, as they were over %s days old: %d", days, count)


@contextmanager
def keep_expiring(root: Path) -> Iterator[None]:
    """Now and then each hour, for as long as it is held."""
    stop = Event()
    thread = Thread(target=_keep_expiring, args=(Warehouse(root), stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(STOP_WAITS_S)


def _keep_expiring(warehouse: Warehouse, stop: Event) -> None:
    while True:
        try:
            expire_unattended(warehouse, datetime.now(UTC))
        except Exception as error:  # Whatever it was, there must be a next pass.
            log.error("cannot expire old trips: %s", error)
        if stop.wait(EXPIRE_EVERY_S):
            return


def _clear_old_pieces(root: Path, cutoff: datetime) -> None:
    for piece in (root / "incoming").glob("*/*"):
        with suppress(FileNotFoundError):
            if piece.stat().st_mtime < cutoff.timestamp():
                piece.unlink()


def _stamp(when: datetime) -> str:
    return when.strftime(UTC_FORMAT)
