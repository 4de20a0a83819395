"""When a drive began, and in which time zone: the unit's, the file's own, or the user's."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo


class Dating(NamedTuple):
    start_utc: datetime | None
    zone: tzinfo | None
    notes: list[str]

    def local_start(self) -> datetime | None:
        return self.start_utc.astimezone(self.zone) if self.start_utc and self.zone else None


def dating_of(facts: Mapping[str, Any], own_zone: str | None, given_zone: str | None) -> Dating:
    """What the drive says of itself wins, so that one --timezone serves a mixed folder."""
    name = own_zone or given_zone
    zone: tzinfo | None = ZoneInfo(name) if name else None
    if offset_s := facts.get("utc_offset_s"):
        zone = timezone(timedelta(seconds=offset_s))
    if start := facts.get("start_utc"):
        return Dating(datetime.fromisoformat(start), zone, [])
    if date := facts.get("unclear_date"):
        note = f"its date {date} reads two ways, so it is undated; write the year first"
        return Dating(None, zone, [note])
    if not (start := facts.get("start_local")):
        unused = ["it has no date to apply --timezone to, so it is undated"] if given_zone else []
        return Dating(None, zone, unused)
    if zone is None:
        note = "its times have no zone, so it is undated; give --timezone, such as Europe/Berlin"
        return Dating(None, None, [note])
    start_utc = datetime.fromisoformat(start).replace(tzinfo=zone).astimezone(UTC)
    return Dating(start_utc, zone, [f"its times have no zone, and were taken as {zone}"])
