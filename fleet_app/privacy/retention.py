"""Deletes the trips that have outlived the store's retention period."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread

from fleet_app.privacy.deletion import delete_trips, deleting, scrub
from fleet_app.privacy.holdings import Holdings
from fleet_app.privacy.overdue import overdue
from fleet_app.receiver.gone import EXPIRED
from fleet_app.receiver.registry import UTC_FORMAT, Registry
from fleet_app.warehouse.warehouse import Warehouse

EXPIRE_EVERY_S = 3600.0
STOP_WAITS_S = 5.0  # A pass that is cut off is finished by the next.
MOST_TRUSTED_JUMP = timedelta(days=7)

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
