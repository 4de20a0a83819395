"""Headway, and the safety-tolerance-zone paper's levels and zones (Table 1)."""

from edge_app.core.samples import Gap
from edge_app.core.settings import Settings
from edge_app.core.units import KMH_PER_MPS

ZONE_NAMES = ("normal", "dangerous", "avoidable accident")


def time_headway_s(gap_m: float | None, speed_kmh: float | None) -> float | None:
    if gap_m is None or not speed_kmh:
        return None
    # Rounded so that a gap of exactly 2.0 s is not put in the zone below by float error.
    # Not by round(), which goes through decimal digits, and is slow.
    return (gap_m * KMH_PER_MPS / speed_kmh * 1e6 + 0.5) // 1 / 1e6


def sees_far_enough(gap: Gap, speed_kmh: float, headway_s: float) -> bool:
    return gap.reach_m * KMH_PER_MPS >= headway_s * speed_kmh


def intervention_level(gap: Gap | None, speed_kmh: float | None, settings: Settings) -> int | None:
    """From -1 (no vehicle ahead) to 3. A crawl is never above 0."""
    if gap is None or speed_kmh is None:
        return None
    if gap.gap_m is None:
        return -1
    headway_s = time_headway_s(gap.gap_m, speed_kmh)
    zones = settings.zones
    if headway_s is None or speed_kmh < settings.rules.crawl_kmh:
        return 0
    if headway_s < zones.avoidable_s:
        return 3
    if headway_s < zones.dangerous_s:
        return 2
    return 1 if headway_s < zones.approaching_s else 0


def zone_of(level: int | None) -> int | None:
    return None if level is None else max(0, level - 1)
