"""The papers' labels for the record: a row a second, segments of rows, and zone intervals."""

from math import inf
from typing import Literal

from edge_app.core import rules
from edge_app.core.outputs import Row, Segment, ZoneInterval
from edge_app.core.readings import Readings
from edge_app.core.samples import IMPOSSIBLE_MPS2, Gap, Speed
from edge_app.core.settings import Settings
from edge_app.core.units import KMH_PER_MPS, SECOND_NS
from edge_app.core.zones import intervention_level, sees_far_enough, time_headway_s, zone_of

ONE_SECOND_AT_MOST_S = 1.25
LONGEST_ACCELERATION_SPAN_S = 2.0


def acceleration_mps2(before: Speed | None, now: Speed | None) -> float | None:
    """The change of speed since the row before.

    Readings that are not about a second apart would pack several seconds of braking into one
    row, and two sensors differ by more than noise, so neither may pass for a harsh manoeuvre.
    """
    if before is None or now is None or before.source != now.source:
        return None
    span_s = (now.t_ns - before.t_ns) / SECOND_NS
    if not 0 < span_s <= LONGEST_ACCELERATION_SPAN_S:
        return None
    change_mps = (now.speed_kmh - before.speed_kmh) / KMH_PER_MPS
    accel_mps2 = change_mps if span_s <= ONE_SECOND_AT_MOST_S else change_mps / span_s
    return None if now.source != "file" and abs(accel_mps2) > IMPOSSIBLE_MPS2 else accel_mps2


class RowLabeller:
    def __init__(self, settings: Settings, readings: Readings) -> None:
        self._settings = settings
        self._readings = readings
        self._steering = rules.SteeringHistory(settings.rules)
        self._speed_before: Speed | None = None

    def begin(self, t_ns: int) -> None:
        """Second 0 has no row, but the first row's acceleration starts from its speed."""
        self._speed_before = self._readings.speed(t_ns)

    def label(self, t_ns: int, time_s: int, events_covered: bool, cornering_covered: bool) -> Row:
        readings, limits = self._readings, self._settings.rules
        speed = readings.speed(t_ns)
        speed_kmh = None if speed is None else speed.speed_kmh
        accel_mps2 = acceleration_mps2(self._speed_before, speed)
        self._speed_before = speed
        gap = readings.gap(t_ns, speed_kmh)
        gap_m = None if gap is None else gap.gap_m
        speed_limit_kmh = readings.speed_limit_kmh(t_ns)
        steering_rate_dps = readings.steering_rate_dps(t_ns)
        z = self._steering.score(steering_rate_dps)
        steering_from: Literal["steering", "yaw_rate"] = (
            "steering" if readings.has_steering_sensor() else "yaw_rate"
        )
        flags = (
            rules.is_over(speed_kmh, speed_limit_kmh, limits),
            rules.is_tailgating(gap_m, gap is not None, speed_kmh, limits),
            rules.is_over(accel_mps2, limits.accel_mps2, limits),
            rules.is_over(accel_mps2, -limits.decel_mps2, limits),
            rules.is_over(None if z is None else abs(z), limits.steering_z, limits),
        )
        return Row(
            t_ns,
            time_s,
            speed_kmh,
            gap_m,
            gap is not None,
            accel_mps2,
            None if speed_limit_kmh == inf else speed_limit_kmh,
            steering_rate_dps,
            z,
            time_headway_s(gap_m, speed_kmh),
            intervention_level(gap, speed_kmh, self._settings),
            *flags,
            rules.is_row_aggressive(flags, speed_kmh),
            None if steering_rate_dps is None else steering_from,
            self._is_covered(gap, speed_kmh),
            events_covered,
            cornering_covered,
        )

    def _is_covered(self, gap: Gap | None, speed_kmh: float | None) -> bool:
        if gap is None or speed_kmh is None:
            return False
        reaches = sees_far_enough(gap, speed_kmh, self._settings.zones.dangerous_s)
        return gap.gap_m is not None or (reaches and self._readings.trusts_empty(gap))


class SegmentLabeller:
    def __init__(self, segment_s: int) -> None:
        self._segment_s = segment_s
        self._rows: list[Row] = []

    def add(self, row: Row, probability: float | None) -> Segment | None:
        self._rows.append(row)
        if len(self._rows) < self._segment_s:
            return None
        rows, self._rows = self._rows, []
        aggressive = rules.is_segment_aggressive(each.aggressive for each in rows)
        return Segment(row.t_ns, row.time_s - self._segment_s, row.time_s, aggressive, probability)


class ZoneLabeller:
    """Keeps the worst level of every reading in an interval, not only of its rows."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._worst_level: int | None = None
        self.start_s = 0.0

    def add(self, gap: Gap | None, speed_kmh: float | None) -> None:
        level = intervention_level(gap, speed_kmh, self._settings)
        if level is not None and (self._worst_level is None or level > self._worst_level):
            self._worst_level = level

    def close(self, t_ns: int, end_s: float) -> ZoneInterval:
        level, start_s = self._worst_level, self.start_s
        self._worst_level, self.start_s = None, end_s
        return ZoneInterval(t_ns, start_s, end_s, zone_of(level), level)
