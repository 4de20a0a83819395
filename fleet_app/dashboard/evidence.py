"""Gathers what the store knows of each unit that is in a car."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from fleet_app.dashboard.context import Fleet
from fleet_app.receiver.installs import read_installs
from fleet_app.receiver.placements import Placement, read_placements

RECENT_TRIPS = 15
LEAST_DRIVE_KM = 1.0  # Less is a car that idled, or was moved in a yard.
# Counted, not listed as in the ledger, so that a long trial's page is as quick as a short one's.
PLACEMENTS = """
SELECT p.id, p.unit, p.participant, p.added_utc, h.received_utc, h.via, h.health,
    h.schedule_revision,
    EXISTS (SELECT 1 FROM tokens WHERE placement = p.id AND revoked_utc IS NULL) AS has_token,
    (SELECT count(*) FROM withheld WHERE placement = p.id AND why = 'dropped') AS dropped,
    (SELECT max(number) FROM withheld WHERE placement = p.id AND why = 'private') AS last_private,
    max(coalesce(highest_number, 0),
        (SELECT coalesce(max(number), 0) FROM trips WHERE placement = p.id),
        (SELECT coalesce(max(number), 0) FROM withheld WHERE placement = p.id))
    - (SELECT count(DISTINCT number) FROM trips WHERE placement = p.id AND number > 0)
    - (SELECT count(*) FROM withheld w WHERE placement = p.id AND number > 0 AND NOT EXISTS
        (SELECT 1 FROM trips WHERE placement = p.id AND number = w.number)) AS missing
FROM placements p LEFT JOIN heartbeats h ON h.placement = p.id
WHERE ended_utc IS NULL ORDER BY p.unit, p.id"""
# In order of arrival, as a new card starts its numbers again.
ARRIVALS = f"""
SELECT name, placement, number, received_utc FROM trips WHERE rowid IN (
    SELECT t.rowid FROM placements p JOIN trips t ON t.rowid IN (
        SELECT rowid FROM trips WHERE placement = p.id ORDER BY rowid DESC LIMIT {RECENT_TRIPS})
    WHERE ended_utc IS NULL)
ORDER BY received_utc DESC, number DESC"""
FIGURES = """
SELECT file, trip, phase, epoch_ms(start_utc) AS start_ms, duration_s, distance_km,
    to_json(valid_share) AS valid_share
FROM trips WHERE file IN (SELECT unnest(string_split(?, '/')))"""


@dataclass(frozen=True)
class Trip:
    number: int
    received: datetime
    damage: str | None = None
    trip: str | None = None  # This and the rest are known once it has been ingested.
    phase: str | None = None
    start: datetime | None = None
    duration_s: float | None = None
    distance_km: float | None = None
    shares_json: str | None = None

    @property
    def when(self) -> datetime:
        return self.start or self.received

    @property
    def is_drive(self) -> bool:
        return (self.distance_km or 0) >= LEAST_DRIVE_KM

    def valid_shares(self) -> dict[str, float]:
        return msgspec.json.decode(self.shares_json or "{}") or {}


@dataclass(frozen=True)
class Evidence:
    unit: str
    participant: str | None
    added: datetime
    placed: Placement | None  # None if no roster made it.
    has_token: bool
    heartbeat: datetime | None
    via: str | None
    health: dict[str, Any]
    revision_held: int | None
    missing: int
    dropped: int
    last_private: int | None
    trips: list[Trip]  # Newest first.
    doctor: str | None
    doctor_at: datetime | None  # By the unit's clock, if it had one to trust.
    doctor_received: datetime | None

    @property
    def drives(self) -> list[Trip]:
        return [trip for trip in self.trips if trip.is_drive]

    @property
    def heard(self) -> datetime | None:
        times = [self.heartbeat, *(trip.received for trip in self.trips[:1])]
        return max(filter(None, times), default=None)

    @property
    def waiting(self) -> int:
        """Sealed trips still on its card. It counts them in a heartbeat, and then sends them."""
        if (held := self.said("unsent_trips")) is None or self.heartbeat is None:
            return 0
        sent_since = sum(trip.received >= self.heartbeat for trip in self.trips)
        return max(0, min(self.missing, held - sent_since))

    @property
    def lost(self) -> int:
        """Missing trips that are neither waiting nor, as its newest may be, under way."""
        newest = max((trip.number for trip in self.trips), default=0)
        under_way = (self.said("last_trip_number") or 0) > max(newest, self.last_private or 0)
        return max(0, self.missing - self.waiting - under_way)

    def said(self, name: str) -> int | None:
        """A heartbeat is the unit's own word, so its shape is not relied on."""
        value = self.health.get(name)
        return value if type(value) is int and 0 <= value < 10**12 else None


def gather(site: Fleet) -> list[Evidence]:
    placed = {placement.id: placement for placement in read_placements(site.registry)}
    installs = {row["unit"]: row for row in read_installs(site.registry) if not row["ended_utc"]}
    doctors = {  # The newest of each unit's.
        unit: row
        for unit, install in installs.items()
        for row in install["records"]
        if row["kind"] == "doctor"
    }
    trips = _recent_trips(site)
    return [
        Evidence(
            unit=row["unit"],
            participant=row["participant"],
            added=datetime.fromisoformat(row["added_utc"]),
            placed=placed.get(row["id"]),
            has_token=bool(row["has_token"]),
            heartbeat=_time(row["received_utc"]),
            via=row["via"],
            health=msgspec.json.decode(row["health"] or "{}"),
            revision_held=row["schedule_revision"],
            missing=row["missing"],
            dropped=row["dropped"],
            last_private=row["last_private"],
            trips=trips.get(row["id"], []),
            doctor=installs.get(row["unit"], {}).get("doctor"),
            doctor_at=_time(doctors.get(row["unit"], {}).get("record", {}).get("utc")),
            doctor_received=_time(doctors.get(row["unit"], {}).get("received_utc")),
        )
        for row in site.registry.query(PLACEMENTS)
    ]


def _recent_trips(site: Fleet) -> dict[int, list[Trip]]:
    arrivals = site.registry.query(ARRIVALS)
    names = "/".join(row["name"] for row in arrivals)
    figures = site.cached(
        ("recent trips", names),
        lambda: {row["file"]: row for row in site.warehouse.query(FIGURES, [names])},
    )
    damage = {row["file"]: row["reason"] for row in site.warehouse.set_aside()}
    trips = defaultdict(list)
    for row in arrivals:
        arrival = row["number"], datetime.fromisoformat(row["received_utc"])
        if found := figures.get(row["name"]):
            start_ms = found["start_ms"]
            trip = Trip(
                *arrival,
                start=None if start_ms is None else datetime.fromtimestamp(start_ms / 1000, UTC),
                shares_json=found["valid_share"],
                **{name: found[name] for name in ("trip", "phase", "duration_s", "distance_km")},
            )
        else:
            trip = Trip(*arrival, damage=damage.get(row["name"]))
        trips[row["placement"]].append(trip)
    return trips


def _time(text: object) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(text))
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
