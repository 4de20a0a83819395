"""The truth that the emulated devices measure: a drive's signals at any moment."""

from bisect import bisect_right
from collections import defaultdict
from typing import Self

from edge_app.core.checks.intake import camera_problem
from edge_app.core.readings import SPEED_SOURCES
from edge_app.core.samples import DEFAULT_TTL_NS, Camera, Gap, Position, Signal, Speed
from edge_app.core.units import KMH_PER_MPS, SECOND_NS
from edge_app.drives.drive import Drive

# Two gap readings that imply more than this are different targets, and are not blended.
FASTEST_CLOSING_MPS = 45.0


class Series:
    """Readings in time order. None is a reading too: no target."""

    def __init__(self) -> None:
        self.times_s: list[float] = []
        self.values: list[float | None] = []
        self._lasts_s: list[float] = []

    def add(self, time_s: float, value: float | None, lasts_s: float) -> None:
        self.times_s.append(time_s)
        self.values.append(value)
        self._lasts_s.append(lasts_s)

    def covers(self, time_s: float) -> bool:
        index = bisect_right(self.times_s, time_s) - 1
        return index >= 0 and time_s - self.times_s[index] <= self._lasts_s[index]

    def at(self, time_s: float, steepest_per_s: float = float("inf")) -> float | None:
        if not self.covers(time_s):
            return None
        index = bisect_right(self.times_s, time_s) - 1
        value = self.values[index]
        if value is None or index + 1 == len(self.values):
            return value
        following, span_s = self.values[index + 1], self.times_s[index + 1] - self.times_s[index]
        if following is None or span_s > self._lasts_s[index]:
            return value
        slope = (following - value) / span_s
        return value + slope * (time_s - self.times_s[index]) * (abs(slope) <= steepest_per_s)


class World:
    def __init__(self) -> None:
        self.series: defaultdict[str, Series] = defaultdict(Series)
        self.duration_s = 0.0
        self.lidar_setback_m = 0.0  # Gaps are from the bumper, where the ultrasonics sit.

    @classmethod
    def of(cls, drive: Drive) -> Self:
        world = cls()
        speeds: defaultdict[str, Series] = defaultdict(Series)
        gaps: defaultdict[str, Series] = defaultdict(Series)
        speed_kmh = 0.0
        for sample in drive.samples:
            time_s = (sample.t_ns - drive.start.t_ns) / SECOND_NS
            world.duration_s = max(world.duration_s, time_s)
            if isinstance(sample, Speed):
                speed_kmh = sample.speed_kmh
                speeds[sample.source].add(time_s, speed_kmh, sample.ttl_ns / SECOND_NS)
            elif isinstance(sample, Gap):
                lasts_s = sample.ttl_ns / SECOND_NS if sample.valid else -1.0
                gaps[sample.source].add(time_s, sample.gap_m, lasts_s)
            elif isinstance(sample, Camera):
                gap_m = sample.headway_s and sample.headway_s * speed_kmh / KMH_PER_MPS
                lasts_s = -1.0 if camera_problem(sample) else DEFAULT_TTL_NS / SECOND_NS
                gaps["headway"].add(time_s, gap_m or None, lasts_s)
            elif isinstance(sample, Position):
                world.series["latitude"].add(time_s, sample.latitude, sample.ttl_ns / SECOND_NS)
                world.series["longitude"].add(time_s, sample.longitude, sample.ttl_ns / SECOND_NS)
            elif isinstance(sample, Signal):
                world.series[sample.name].add(time_s, sample.value, sample.ttl_ns / SECOND_NS)
        for name, found, best_first in (
            ("speed_kmh", speeds, SPEED_SOURCES),
            ("gap_m", gaps, ("file", "lidar", "mobileye", "headway")),
        ):
            world.series[name] = next((found[s] for s in best_first if s in found), Series())
        return world

    def has(self, name: str) -> bool:
        return bool(self.series[name].times_s)

    def value(self, name: str, time_s: float) -> float | None:
        return self.series[name].at(time_s)

    def speed_kmh(self, time_s: float) -> float | None:
        return self.value("speed_kmh", time_s)

    def sees_ahead(self, time_s: float) -> bool:
        return self.series["gap_m"].covers(time_s)

    def gap_m(self, time_s: float) -> float | None:
        return self.series["gap_m"].at(time_s, FASTEST_CLOSING_MPS)

    def accel_long_mps2(self, time_s: float) -> float:
        recorded = self.value("accel_long_mps2", time_s)
        if recorded is not None:
            return recorded
        before, after = self.speed_kmh(time_s - 0.5), self.speed_kmh(time_s + 0.5)
        return 0.0 if before is None or after is None else (after - before) / KMH_PER_MPS
