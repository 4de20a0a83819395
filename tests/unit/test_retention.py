import errno
import json
from hashlib import sha256

import pytest
from recording import Feed

from edge_app.unit import retention, trip_store
from edge_app.unit.retention import DAY_S, LAST_RESORT_BYTES, delete_expired, make_room
from edge_app.unit.trip_store import read_health, receipt_path, sealed_trips

NOW_S = 1.8e9


@pytest.fixture
def trips(tmp_path):
    """Four, of which the second and third have receipts."""
    for _ in range(4):
        Feed(tmp_path).finish()
    trips = sealed_trips(tmp_path)
    for trip in trips[1:3]:
        receipt_path(trip).write_text(json.dumps({"sha256": sha256(trip.read_bytes()).hexdigest()}))
    return trips


def leave_free(monkeypatch, log_dir, free_bytes):
    def used_bytes():
        return sum(
            path.stat().st_size
            for path in (log_dir / "trips").iterdir()
            if path.suffix != ".receipt"
        )

    size_bytes = used_bytes() + free_bytes
    monkeypatch.setattr(retention, "free_bytes", lambda _: size_bytes - used_bytes())


@pytest.mark.parametrize(
    "rounds",
    [
        [(0, NOW_S), (60, NOW_S + 29 * DAY_S), (60, NOW_S + 30 * DAY_S)],
        [(99 * DAY_S, None), (29 * DAY_S, None), (DAY_S, None)],
        [(0, None), (60, NOW_S), (60, NOW_S - 600), (60, None), (60, NOW_S + 30 * DAY_S)],
    ],
    ids=["by the date", "by running time", "the date comes and goes"],
)
def test_only_trips_with_a_receipt_expire(tmp_path, trips, rounds):
    for elapsed_s, utc_s in rounds:
        assert sealed_trips(tmp_path) == trips
        delete_expired(tmp_path, 30, elapsed_s, utc_s)

    assert sorted((tmp_path / "trips").iterdir()) == [trips[0], trips[3]]


@pytest.mark.parametrize(
    ("free_bytes", "kept"),
    [
        (200_000_000, [0, 1, 2, 3]),
        (200_000_000 - 1, [0, 2, 3]),
        (LAST_RESORT_BYTES - 1, [0, 3]),
        (0, [0, 3]),  # Dropping them would not make room.
    ],
)
def test_sent_trips_go_first_when_space_is_low(tmp_path, trips, monkeypatch, free_bytes, kept):
    leave_free(monkeypatch, tmp_path, free_bytes)

    make_room(tmp_path, 200_000_000)

    assert sealed_trips(tmp_path) == [trips[n] for n in kept]
    assert read_health(tmp_path)["dropped_unsent"] == []


def test_the_last_resort_is_recorded_even_if_the_ledger_fails_at_first(
    tmp_path, trips, monkeypatch
):
    def fail(path, data):
        raise OSError(errno.ENOSPC, "full")

    sent_bytes = sum(trip.stat().st_size for trip in trips[1:3])
    leave_free(monkeypatch, tmp_path, LAST_RESORT_BYTES - sent_bytes - 1)
    with monkeypatch.context() as full:
        full.setattr(trip_store, "replace_file", fail)
        with pytest.raises(OSError, match="full"):
            make_room(tmp_path, 0)
    make_room(tmp_path, 0)

    assert list((tmp_path / "trips").iterdir()) == [trips[3]]
    assert read_health(tmp_path)["dropped_unsent"] == [1]


def test_a_trip_that_is_not_what_its_receipt_names_is_kept_to_be_sent(tmp_path, trips):
    trips[1].write_bytes(trips[0].read_bytes() + trips[3].read_bytes())

    delete_expired(tmp_path, 0, 0, NOW_S)

    assert sorted((tmp_path / "trips").iterdir()) == [trips[0], trips[1], trips[3]]
