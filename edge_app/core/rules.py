"""The expert rules of the driver-profiling paper (Table 3). Each can answer "cannot tell"."""

from collections.abc import Iterable
from math import sqrt

from edge_app.core.settings import Rules


def is_over(value: float | None, threshold: float | None, rules: Rules) -> bool | None:
    """The paper's expert let 3.5002 pass as 3.5: a hair over is not over."""
    if value is None or threshold is None:
        return None
    return round(value / threshold - 1, 9) > rules.tolerance_percent / 100


def is_tailgating(
    gap_m: float | None, gap_valid: bool, speed_kmh: float | None, rules: Rules
) -> bool | None:
    if not gap_valid or speed_kmh is None:
        return None
    if gap_m is None or speed_kmh < rules.crawl_kmh:  # Short gaps are normal in a queue.
        return False
    safe_gap_m = rules.gap_m_per_15_kmh * speed_kmh / 15
    return round(gap_m - safe_gap_m * (1 - rules.tolerance_percent / 100), 9) < 0


def is_row_aggressive(flags: Iterable[bool | None], speed_kmh: float | None) -> bool | None:
    if any(flags):
        return True
    return None if speed_kmh is None else False


def is_segment_aggressive(labels: Iterable[bool | None]) -> bool | None:
    """A tie is aggressive (section 5.3). Unknown rows have no vote."""
    known = [label for label in labels if label is not None]
    return 2 * sum(known) >= len(known) if known else None


class SteeringHistory:
    """Scores each steering rate against the drive so far (Welford's running variance)."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._count = 0
        self._mean_dps = 0.0
        self._squared_deviations = 0.0

    def score(self, rate_dps: float | None) -> float | None:
        if rate_dps is None:
            return None
        deviation_dps = rate_dps - self._mean_dps
        z = None
        if self._count >= self._rules.steering_warm_up_s:
            std_dps = sqrt(self._squared_deviations / self._count)
            # Without a floor, a third of the seconds on a straight road fail on gyro noise alone.
            z = deviation_dps / max(std_dps, self._rules.steering_min_std_dps)
        self._count += 1
        self._mean_dps += deviation_dps / self._count
        self._squared_deviations += deviation_dps * (rate_dps - self._mean_dps)
        return z
