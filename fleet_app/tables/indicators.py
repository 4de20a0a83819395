"""A trip's figures: those of the harsh-events paper's Table A1 that our sensors give, and ours."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from edge_app.core.outputs import Summary
from edge_app.core.units import DAY_S
from fleet_app.tables.rates import (
    DANGEROUS_ACCELERATIONS_PER_100KM,
    DANGEROUS_BRAKINGS_PER_100KM,
    rates_and_scores,
)
from fleet_app.tables.seconds import Seconds, Values

MOVING_KMH = 1.0
NIGHT_ENDS_S = 5 * 3600  # The paper's risky hours run from midnight to five.
GAP_ALERTS = ("collision", "headway")


def indicators(
    summary: Summary,
    seconds: Seconds,
    alerts: Sequence[dict[str, Any]],
    local_start: datetime | None,
) -> dict[str, Any]:
    speed_kmh, limit_kmh, km = (
        seconds["speed_kmh"],
        seconds["speed_limit_kmh"],
        seconds["distance_km"],
    )
    has_speed = bool((~np.isnan(speed_kmh)).any())
    due = [alert for alert in alerts if alert["due"]]
    over, tailgating = seconds["speeding"] == 1, seconds["tailgating"] == 1
    speeding = seconds["past_tolerance"] == 1
    sums: dict[str, Any] = {
        "gap_km": km[seconds["gap_covered"] == 1].sum(),
        "limit_km": km[~np.isnan(seconds["speeding"])].sum(),
        "events_km": km[seconds["events_covered"] == 1].sum(),
        "cornering_km": km[seconds["cornering_covered"] == 1].sum(),
        **{f"harsh_{kind}s": count for kind, count in summary.harsh_events.items()},
    }
    # So that pooling trips never sets no count against some kilometres.
    sums["events_km"] *= sums["harsh_brakings"] is not None
    sums["cornering_km"] *= sums["harsh_cornerings"] is not None
    has_gap, has_limit = bool(sums["gap_km"]), bool(sums["limit_km"])
    driving_s = int((speed_kmh >= MOVING_KMH).sum())
    sums |= {
        "tailgating_s": int(tailgating.sum()) if has_gap else None,
        "tailgating_km": km[tailgating].sum() if has_gap else None,
        "gap_alerts": sum(alert["kind"] in GAP_ALERTS for alert in due) if has_gap else None,
        "speeding_s": int(speeding.sum()) if has_limit else None,
        "speeding_km": km[speeding].sum() if has_limit else None,
    }
    limited_s = int(((speed_kmh >= MOVING_KMH) & ~np.isnan(seconds["speeding"])).sum())
    figures = sums | rates_and_scores(sums)
    return figures | {
        "duration_s": summary.duration_s,
        "driving_s": driving_s if has_speed else None,
        "distance_km": summary.distance_km if has_speed else None,
        "night_km": _night_km(seconds, local_start) if local_start and has_speed else None,
        "mean_speed_kmh": _mean(speed_kmh[~np.isnan(speed_kmh)]),
        "mean_driving_speed_kmh": _mean(speed_kmh[speed_kmh >= MOVING_KMH]),
        "max_speed_kmh": summary.max_speed_kmh,
        "speeding_share": speeding.sum() / limited_s if limited_s else None,
        "speeding_excess_kmh": _mean((speed_kmh - limit_kmh)[speeding], 0.0 if has_limit else None),
        "over_limit_kmh": _mean((speed_kmh - limit_kmh)[over], 0.0 if has_limit else None),
        "dangerous_accelerations": _is_over(
            figures["harsh_accelerations_per_100km"], DANGEROUS_ACCELERATIONS_PER_100KM
        ),
        "dangerous_brakings": _is_over(
            figures["harsh_brakings_per_100km"], DANGEROUS_BRAKINGS_PER_100KM
        ),
        "alerts_due": len(due),
        "alerts_sounded": sum(alert["sounded"] for alert in alerts),
        "alerts_marked_wrong": sum(alert["marked_wrong"] for alert in alerts),
        "valid_share": summary.valid_share,
    }


def _night_km(seconds: Seconds, start: datetime) -> float:
    clock_s = (3600 * start.hour + 60 * start.minute + start.second + seconds["elapsed_s"]) % DAY_S
    return float(seconds["distance_km"][clock_s < NIGHT_ENDS_S].sum())


def _mean(values: Values, of_none: float | None = None) -> float | None:
    return float(values.mean()) if len(values) else of_none


def _is_over(rate: float | None, threshold: float) -> bool | None:
    return None if rate is None else bool(rate > threshold)
