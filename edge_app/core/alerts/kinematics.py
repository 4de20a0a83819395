"""What happens next if both drivers carry on as they are."""

from math import inf, sqrt

from edge_app.core.alerts.track import Track

FORECAST_S = 2.0


def time_to_collision_s(
    gap_m: float, closing_mps: float, closing_mps2: float, own_mps: float | None
) -> float:
    """Infinite if the gap never closes. A braking lead stops; it does not reverse into us."""
    if gap_m <= 0:
        return 0.0
    discriminant = closing_mps * closing_mps + 2 * closing_mps2 * gap_m
    if discriminant <= 0 or closing_mps + sqrt(discriminant) <= 0:
        return inf
    ttc_s = 2 * gap_m / (closing_mps + sqrt(discriminant))
    if own_mps and closing_mps2 > 0:
        lead_mps = max(0.0, own_mps - closing_mps)
        if lead_mps < closing_mps2 * ttc_s:
            return (gap_m + lead_mps * lead_mps / (2 * closing_mps2)) / max(own_mps, closing_mps)
    return ttc_s


def headway_forecast_s(gap_m: float, own_mps: float, lead: Track | None) -> float:
    """The headway in two seconds, if both speeds hold."""
    rate_mps = lead.rate_mps if lead else 0.0
    return max(0.0, gap_m + rate_mps * FORECAST_S) / own_mps
