"""What a unit has driven today, and what it has yet to upload."""

from datetime import date, datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import Struct
from rich.text import Text

from edge_app.config import Config
from edge_app.core.units import SECOND_NS
from edge_app.trial import current_schedule
from edge_app.unit.trip_digest import TripDigest
from edge_app.unit.trip_store import load_ledger
from edge_app.unit.utc import last_trusted_utc_ns
from edge_app.upload.outbox import unsent_trips
from edge_app.wording import counted

TRIPS_SHOWN = 4


class TripOfToday(Struct):
    number: int
    ended: str | None  # Local time, as HH:MM. None: it never learnt the time, so it may be older.
    duration_s: int
    distance_km: float
    alerts_sounded: int


class Diary(Struct):
    today: date | None  # By the last time that the unit trusted.
    trips: list[TripOfToday]
    unsent_trips: int
    unsent_bytes: int


def read_diary(config: Config) -> Diary:
    log_dir = Path(config.log.dir).expanduser()
    trial = current_schedule(config)
    zone = ZoneInfo(trial.schedule.timezone) if trial else None
    now = _local(last_trusted_utc_ns(log_dir), zone)
    trips: list[TripOfToday] = []
    for digest in reversed(load_ledger(log_dir).recent_trips):
        ended = _local(digest.last_utc_ns, zone)
        if now and ended and ended.date() < now.date():
            break
        trips.insert(0, _trip(digest, ended))
    unsent = unsent_trips(log_dir)
    return Diary(now.date() if now else None, trips, len(unsent), sum(map(_size_bytes, unsent)))


def describe_diary(diary: Diary) -> list[tuple[str, Text]]:
    trips = [trip for trip in diary.trips if trip.distance_km]  # Each visit ends one at rest.
    total_km = sum(trip.distance_km for trip in trips)
    day = diary.today or "date unknown"
    today = Text(f"{day}: {counted(len(trips), 'trip')} finished, {total_km:.1f} km")
    for trip in trips[-TRIPS_SHOWN:]:
        today.append(
            f"\n#{trip.number} {f'until {trip.ended}' if trip.ended else 'undated'}: "
            f"{trip.duration_s / 60:.0f} min, {trip.distance_km:.1f} km, "
            f"alerts sounded: {trip.alerts_sounded}",
            "dim",
        )
    waiting = f"{counted(diary.unsent_trips, 'trip')} waiting, {diary.unsent_bytes / 1e6:.1f} MB"
    return [("Today", today), ("Upload", Text(waiting if diary.unsent_trips else "nothing waits"))]


def _trip(digest: TripDigest, ended: datetime | None) -> TripOfToday:
    clock = f"{ended:%H:%M}" if ended else None
    distance_km = round(digest.distance_km, 2)
    return TripOfToday(digest.number, clock, digest.duration_s, distance_km, digest.alerts_sounded)


def _local(utc_ns: int | None, zone: tzinfo | None) -> datetime | None:
    return None if utc_ns is None else datetime.fromtimestamp(utc_ns / SECOND_NS, zone)


def _size_bytes(trip: Path) -> int:
    try:
        return trip.stat().st_size
    except FileNotFoundError:  # Dropped for space a moment ago.
        return 0
