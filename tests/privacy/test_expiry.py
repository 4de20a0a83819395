from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from privacy.stores import EARLIER, LATER, NOW, OTHER, THEM
from upload.depot import wait_for

from edge_app.errors import SafeGapError
from fleet_app.privacy.overdue import overdue
from fleet_app.privacy.retention import (
    expire_unattended,
    keep_expiring,
    retention_days,
    set_retention,
)
from fleet_app.receiver.registry import UTC_FORMAT


def count(desk):
    return len(desk.warehouse.sources())


def redate(desk, log, start_utc):
    tables = desk.warehouse.trip(log.stem, show_ends=True)
    index = tables.trips.schema.get_field_index("start_utc")
    field = tables.trips.field(index)
    trips = tables.trips.set_column(index, field, pa.array([start_utc], field.type))
    desk.warehouse.add([tables._replace(trips=trips)])


def test_it_is_off_until_someone_sets_it_and_agrees(desk):
    assert "is off" in desk.run("retention").output
    assert desk.json("retention", 45, "--dry-run")["trips"] == 3
    with pytest.raises(SafeGapError, match="nothing changed"):
        desk.run("retention", 45, answer="n\n")
    for wrong in ("0", "1.5", "30d", "99999999999"):
        with pytest.raises(SafeGapError, match="is no period"):
            desk.run("retention", wrong, "--yes")
    expire_unattended(desk.warehouse, NOW)
    assert (retention_days(desk.registry), count(desk)) == (None, 7)


def test_old_trips_go_for_good_and_are_not_missing(desk):
    old, kept = desk.card(OTHER), desk.snapshot(LATER)
    assert "delete 3 trips" in desk.run("retention", 45, answer="y\n").output
    gone = [desk.card(EARLIER)[0], desk.card(THEM)[0], old[0]]
    desk.send(desk.registry.holder(desk.token(OTHER)), old[0].name, old[0].read_bytes())
    assert desk.traces([log.stem.encode() for log in gone]) == []
    ledger = desk.ledger(OTHER)
    assert (ledger["arrived"], ledger["expired"], ledger["missing"]) == ([[2, 2]], [[1, 1]], [])
    assert (count(desk), desk.snapshot(LATER)) == (4, kept)
    desk.run("retention", "off")
    assert desk.json("retention")["days"] is None


def test_they_go_by_themselves_while_serving(desk):
    set_retention(desk.registry, 45, NOW)
    with keep_expiring(desk.root):
        wait_for(lambda: count(desk) == 4)


def test_a_trip_with_no_date_or_a_wild_one_goes_by_its_arrival(desk):
    logs = [*desk.card(THEM)[:2], *desk.card(OTHER)]
    for log, year in zip(logs, (None, 1970, NOW.year - 20, 2099), strict=True):
        redate(desk, log, year and datetime(year, 1, 2, tzinfo=UTC))
    (due,) = overdue(desk.warehouse, 30, NOW).sources
    assert due["trip"] in {source["trip"] for source in desk.warehouse.sources(EARLIER)}
    assert len(overdue(desk.warehouse, 30, NOW + timedelta(31)).sources) == 7


def test_a_trip_that_arrived_under_an_unset_clock_is_not_taken_for_old(desk):
    desk.registry.query("UPDATE trips SET received_utc = '1970-01-01T00:05:00Z'")
    assert len(overdue(desk.warehouse, 45, NOW).sources) == 3


def test_a_clock_that_jumps_deletes_nothing_until_a_trip_bears_it_out(desk, caplog):
    set_retention(desk.registry, 365, NOW)
    later = NOW + timedelta(3000)
    for _ in range(2):
        expire_unattended(desk.warehouse, later)
    assert count(desk) == 7
    assert "date has jumped" in caplog.text
    redate(desk, desk.card(LATER)[0], later - timedelta(hours=2))
    expire_unattended(desk.warehouse, later)
    assert count(desk) == 0


def test_nor_does_a_script_delete_under_such_a_clock(desk):
    set_retention(desk.registry, 365, NOW - timedelta(3000))
    desk.warehouse.remove(row["trip"] for row in desk.warehouse.query("SELECT trip FROM trips"))
    long_ago = (NOW - timedelta(3000)).strftime(UTC_FORMAT)
    desk.registry.query("UPDATE trips SET received_utc = ?", long_ago)
    with pytest.raises(SafeGapError, match="date has jumped"):
        desk.run("retention", 365, "--yes")
    assert count(desk) == 1
