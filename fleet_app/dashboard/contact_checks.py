"""Tells a unit that cannot upload from one that is not driven, or says that it cannot tell."""

from collections.abc import Iterator
from datetime import datetime

from edge_app.wording import counted
from fleet_app.dashboard.evidence import Evidence
from fleet_app.dashboard.findings import DAY, Finding

QUIET = 3 * DAY  # A long weekend.
LONG_SILENCE, STICK_DUE = 14 * DAY, 7 * DAY
# A single trip may just have ended out of reach of a network.
LEAST_BACKLOG, LONG_BACKLOG = 2, 10
CANNOT_TELL = "A unit that is off says nothing, so it may be parked, unplugged or out of reach."


def check_contact(unit: Evidence, now: datetime) -> Iterator[Finding]:
    if not unit.has_token:
        yield Finding("visit", "Cannot upload", "Its tokens are revoked. Bring it a new one.")
    elif unit.heard is None:
        yield _never_heard(unit, now)
    elif unit.via == "usb" and unit.heartbeat and unit.heard - unit.heartbeat < DAY:
        age = now - unit.heard
        why = f"It was last heard by USB stick, {counted(age.days, 'day')} ago, not by network."
        yield Finding("visit" if age >= STICK_DUE else "watch", "Cannot upload", why)
    else:
        if unit.waiting >= LEAST_BACKLOG:
            yield _backlog(unit, now)
        if (silence := now - unit.heard) >= QUIET:
            why = f"Nothing for {silence.days} days. {CANNOT_TELL}"
            yield Finding("visit" if silence >= LONG_SILENCE else "ask", "Silent: cannot tell", why)
        elif unit.waiting < LEAST_BACKLOG:
            yield from _not_driven(unit, now)
    if unit.lost:
        why = f"{counted(unit.lost, 'trip')} neither received nor waiting on its card."
        yield Finding("watch", "Trips missing", f"{why} The ledger has the numbers.")


def _never_heard(unit: Evidence, now: datetime) -> Finding:
    first_day = unit.added.date()
    if unit.placed:
        first_day = max(first_day, min(unit.placed.terms.schedule().starts().values()))
    if now.date() - first_day < QUIET:
        return Finding("none", "Not heard yet", f"It is expected from {first_day}.")
    why = f"Expected since {first_day}. It may not be fitted yet, or may never have had a network."
    return Finding("ask", "Never heard: cannot tell", why)


def _backlog(unit: Evidence, now: datetime) -> Finding:
    why = f"Its heartbeat got through, but {counted(unit.waiting, 'trip')} did not."
    is_stuck = now - (unit.trips[0].received if unit.trips else unit.added) >= DAY
    if is_stuck or unit.waiting >= LONG_BACKLOG:
        return Finding("visit", "Cannot upload", f"{why} Check its link, and bring a USB stick.")
    return Finding("watch", "Trips waiting", f"{why} It may be catching up.")


def _not_driven(unit: Evidence, now: datetime) -> Iterator[Finding]:
    """It is in touch and has little left to send."""
    last = next(iter(unit.drives), None)
    known_from = last or (unit.trips[-1] if unit.trips else None)
    if (rest := now - (known_from.when if known_from else unit.added)) < QUIET:
        return
    since = unit.trips[: unit.trips.index(last)] if last else unit.trips
    is_private = (unit.last_private or 0) > (last.number if last else 0)
    if is_private or unit.missing > unit.lost or any(trip.distance_km is None for trip in since):
        why = f"None for {rest.days} days, but a later trip is private, unsent or has no speed."
        yield Finding("watch", "No drive seen: cannot tell", why)
    else:
        why = f"It is in touch and has nothing left to send. No drive for {rest.days} days."
        yield Finding("none", "Not driven", why)
