"""What OpenStreetMap's tags say about a road: whether, which way and how fast it may be driven."""

import re
from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from edge_app.core.units import KMH_PER_MPH

LOWEST_KMH, HIGHEST_KMH = 3, 200

_LINKED = ("motorway", "trunk", "primary", "secondary", "tertiary")
_MINOR = ("unclassified", "residential", "living_street", "service", "track", "road", "busway")
DRIVABLE = frozenset((*_LINKED, *(f"{kind}_link" for kind in _LINKED), *_MINOR))

# For cars. Left out are those that depend on the road or region, such as FR:rural and ES:urban.
IMPLICIT = {
    "at": {"urban": "50", "rural": "100", "motorway": "130"},
    "ch": {"urban": "50", "rural": "80", "trunk": "100", "motorway": "120"},
    "cz": {"urban": "50", "rural": "90", "motorway": "130"},
    "de": {"urban": "50", "rural": "100", "motorway": "none", "bicycle_road": "30"},
    "dk": {"urban": "50", "rural": "80", "motorway": "130"},
    "fr": {"urban": "50", "motorway": "130"},
    "gb": {"nsl_single": "60 mph", "nsl_dual": "70 mph", "motorway": "70 mph"},
    "it": {"urban": "50", "rural": "90", "motorway": "130"},
    "nl": {"urban": "50", "rural": "80"},
    "pl": {"urban": "50", "motorway": "140"},
    "ro": {"urban": "50", "rural": "90", "trunk": "100", "motorway": "130"},
    "ru": {"urban": "60", "rural": "90", "motorway": "110", "living_street": "20"},
    "ua": {"urban": "50", "rural": "90", "motorway": "130"},
}
ZONES_IN_MPH = ("gb", "uk", "us")
# These mostly say where a limit came from ("sign"), but may be all that a road has.
IMPLYING_KEYS = ("maxspeed:type", "source:maxspeed", "zone:maxspeed")

_NUMBER = re.compile(r"(\d{1,3}(?:\.\d+)?) ?(mph|km/h|kmh|kph)?", re.ASCII)
_ZONE = re.compile(r"([a-z]{2}):(?:zone:?)?(\d{1,3})", re.ASCII)


class Way(NamedTuple):
    """One direction of a road."""

    limit_kmh: float | None  # Infinite where there is no limit.
    unusable: str | None = None  # The value that left the limit unknown.


def maxspeed_kmh(value: str) -> float | None:
    """Infinite for `none`. None for junk, and for a list whose members disagree."""
    limits = {_one_limit_kmh(part.strip()) for part in re.split(r"[;|]", value.lower())}
    return limits.pop() if len(limits) == 1 else None


def is_drivable(tags: Mapping[str, str]) -> bool:
    return tags.get("highway") in DRIVABLE and tags.get("area") != "yes"


def directions(tags: Mapping[str, str]) -> tuple[Way | None, Way | None]:
    """Along the order of the road's nodes and against it. None: not to be driven that way."""
    implied = tags.get("highway") == "motorway" or tags.get("junction") in (
        "roundabout",
        "circular",
    )
    oneway = tags.get("oneway", "yes" if implied else "no")
    return (
        None if oneway in ("-1", "reverse") else _way(tags, "forward"),
        None if oneway in ("yes", "true", "1") else _way(tags, "backward"),
    )


def _way(tags: Mapping[str, str], direction: str) -> Way:
    value = tags.get(f"maxspeed:{direction}", tags.get("maxspeed"))
    if value is None:
        implied = {maxspeed_kmh(tags[key]) for key in IMPLYING_KEYS if ":" in tags.get(key, "")}
        limit_kmh = implied.pop() if len(implied) == 1 else None
    elif (limit_kmh := maxspeed_kmh(value)) is None:
        return Way(None, value)
    # A limit that is lower at times is still an upper bound. One that is higher at times would
    # have a lawful driver warned.
    conditional = tags.get(f"maxspeed:{direction}:conditional", tags.get("maxspeed:conditional"))
    if limit_kmh is not None and conditional:
        for other in re.findall(r"(?:^|;)([^;@()]*)@", conditional):
            if (maxspeed_kmh(other) or 0) > limit_kmh:
                return Way(None, f"{value or ''} or {conditional}".strip())
    return Way(limit_kmh)


def _one_limit_kmh(value: str) -> float | None:
    if zone := _ZONE.fullmatch(value):
        value = f"{zone[2]} mph" if zone[1] in ZONES_IN_MPH else zone[2]
    elif ":" in value:
        country, _, kind = value.partition(":")
        value = IMPLICIT.get(country, {}).get(kind, "")
    if value == "none":
        return inf
    if number := _NUMBER.fullmatch(value):
        limit_kmh = float(number[1]) * (KMH_PER_MPH if number[2] == "mph" else 1)
        if LOWEST_KMH <= limit_kmh <= HIGHEST_KMH:
            return limit_kmh
    return None
