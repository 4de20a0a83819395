"""Adds the map's speed limits to a stream of samples, in the car and in replay alike."""

from collections.abc import Iterable, Iterator
from math import hypot
from pathlib import Path

from edge_app.core.geometry import Place, bearing_deg, offset_m
from edge_app.core.samples import Note, Position, Sample, Speed, SpeedLimit
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.speed_map.matcher import LONGEST_STEP_M, Matcher
from edge_app.speed_map.roads import MapError, RoadMap
from edge_app.speed_map.tiles import COUNTS_PER_KMH, UNKNOWN, UNLIMITED

# Under a second, so that no fix of a 1 Hz receiver is skipped.
LOOK_UP_EVERY_NS = 750 * MILLISECOND_NS
# Shorter steps are mostly noise, and give no heading.
SHORTEST_STEP_M = 6.0
STANDING_KMH = 2.0
WANDER_WHEN_STANDING_M = 30.0
# A car this fast for this long has left the place, whatever a stuck position says.
DRIVING_KMH, STUCK_AFTER_NS = 20.0, 3 * SECOND_NS


class MapLimits:
    """Follows one drive. Raises MapError if the file is no usable map."""

    def __init__(self, path: Path) -> None:
        self._roads = RoadMap(path)
        self._matcher = Matcher(self._roads)
        self._speed: Speed | None = None
        self._matched_place: Place | None = None
        self._plausible_ns = 0
        self._due_ns: int | None = None
        self._limit = UNKNOWN
        self._damage_told = False

    def close(self) -> None:
        self._roads.close()

    def add_to(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """The samples, with a SpeedLimit after a position about once a second."""
        for sample in samples:
            yield sample
            if isinstance(sample, Speed):
                self._speed = sample
            elif isinstance(sample, Position) and (
                self._due_ns is None or sample.t_ns >= self._due_ns
            ):
                self._due_ns = sample.t_ns + LOOK_UP_EVERY_NS
                try:
                    self._follow(sample)
                except MapError as error:  # The tiles further on may be whole.
                    self._limit = UNKNOWN
                    if not self._damage_told:
                        self._damage_told = True
                        yield Note(sample.t_ns, "map", str(error))
                yield self._as_sample(sample)

    def _follow(self, fix: Position) -> None:
        place, heading_deg = (fix.latitude, fix.longitude), fix.heading_deg
        if self._matched_place is not None:
            step_m = offset_m(self._matched_place, place)
            speed_kmh = self._speed_kmh(fix.t_ns)
            is_standing = speed_kmh is not None and speed_kmh < STANDING_KMH
            if hypot(*step_m) < (WANDER_WHEN_STANDING_M if is_standing else SHORTEST_STEP_M):
                if speed_kmh is None or speed_kmh < DRIVING_KMH:
                    self._plausible_ns = fix.t_ns
                elif fix.t_ns - self._plausible_ns > STUCK_AFTER_NS:
                    self._limit = UNKNOWN
                return
            if heading_deg is None and not is_standing and hypot(*step_m) <= LONGEST_STEP_M:
                heading_deg = bearing_deg(*step_m)
        self._matched_place, self._plausible_ns = place, fix.t_ns
        self._limit = self._matcher.limit(place, heading_deg)

    def _speed_kmh(self, t_ns: int) -> float | None:
        speed = self._speed
        return speed.speed_kmh if speed and t_ns - speed.t_ns <= speed.ttl_ns else None

    def _as_sample(self, fix: Position) -> SpeedLimit:
        limit_kmh = None if self._limit in (UNKNOWN, UNLIMITED) else self._limit / COUNTS_PER_KMH
        ttl_ns = fix.ttl_ns + LOOK_UP_EVERY_NS
        return SpeedLimit(fix.t_ns, "map", limit_kmh, ttl_ns, self._limit == UNLIMITED)
