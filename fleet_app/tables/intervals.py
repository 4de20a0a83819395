"""The zone intervals, with the predictors of the safety-tolerance-zone paper's Table A1."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from statistics import fmean, median
from typing import Any

import numpy as np

from edge_app.core.outputs import HarshEvent, Output, ZoneInterval
from edge_app.core.units import SECOND_NS
from fleet_app.tables.schema import SCHEMAS
from fleet_app.tables.seconds import Seconds

# Each column, the values of the interval's seconds that it sums up, and how.
SUMMARIES = (
    ("lead_share", "has_lead", fmean),
    ("gap_covered_share", "gap_covered", fmean),
    ("mean_headway_s", "headway_s", fmean),
    ("mean_speed_kmh", "speed_kmh", fmean),
    ("mean_gps_speed_kmh", "gps_speed_kmh", fmean),
    ("distance_km", "known_km", sum),
    ("median_speed_limit_kmh", "speed_limit_kmh", median),
    ("mean_sign_warning_level", "sign_warning_level", fmean),
    ("median_time_of_day", "time_of_day", median),
    ("median_wipers", "wipers", median),
    ("median_high_beam", "high_beam", median),
    ("pedestrian_zone_share", "pedestrian_zone", fmean),
    ("camera_collision_share", "collision", fmean),
    ("camera_pedestrian_share", "pedestrian", fmean),
)
EVENT_COLUMNS = [name for name in SCHEMAS["intervals"].names if name.startswith("harsh_")]


def interval_rows(
    outputs: Sequence[Output], seconds: Seconds, start_ns: int
) -> list[dict[str, Any]]:
    has_lead = np.where(seconds["gap_valid"] == 1, ~np.isnan(seconds["gap_m"]), np.nan)
    more = {"has_lead": has_lead, "known_km": seconds["speed_kmh"] / 3600}
    values: dict[str, list[float]] = {name: v.tolist() for name, v in (seconds | more).items()}
    begun: dict[int, list[str]] = {}
    for event in outputs:
        if type(event) is HarshEvent:
            second = (event.start_ns - start_ns) // SECOND_NS
            begun.setdefault(second, []).append(f"harsh_{event.kind}s_{event.level}")
    rows = []
    for interval in outputs:
        if type(interval) is not ZoneInterval:
            continue
        first, last = int(interval.start_s), ceil(interval.end_s)
        row: dict[str, Any] = {
            n: getattr(interval, n) for n in ("start_s", "end_s", "zone", "level")
        }
        for column, name, summarise in SUMMARIES:
            known = [value for value in values[name][first:last] if value == value]
            row[column] = summarise(known) if known else None
        counts = Counter(name for second in range(first, last) for name in begun.get(second, ()))
        for column in EVENT_COLUMNS:
            coverage = "cornering_covered" if "cornering" in column else "events_covered"
            is_covered = 2 * values[coverage][first:last].count(1) >= last - first
            row[column] = counts[column] if is_covered else None
        rows.append(row)
    return rows
