"""The light that describes the road when no alert is up. Green must be earned."""

from edge_app.core.outputs import RoadLight
from edge_app.core.samples import Gap
from edge_app.core.settings import Settings
from edge_app.core.units import to_ns
from edge_app.core.zones import sees_far_enough

SEVERITY: dict[RoadLight, int] = {"green": 0, "neutral": 1, "amber": 2, "red": 3, "blind": 4}
CRAWL_MARGIN_KMH = 2.0
# A forecast lights amber once it is this far inside the dangerous zone, about its usual error, and
# keeps it lit while it is inside at all and the headway is still expected to shrink.
FORECAST_MARGIN_S, STILL_SHRINKING_S = 0.1, 0.05
FORESEEN_NS = to_ns(2.0)  # A forecast stands until the moment that it speaks of.
FORESEEN_WITHIN_S = 4.0  # A longer headway is another vehicle's.


class SteadyLight:
    """Gets worse at once, and better only once the road has been better by a margin for a while.

    The margin steadies a driver who hovers at a boundary, and the hold a sensor that drops out.
    """

    def __init__(self, settings: Settings) -> None:
        zones, margin_s = settings.zones, settings.warnings.light_margin_s
        crawl_kmh = settings.rules.crawl_kmh
        # Rounded as headways are, or a camera's 1.5 s might not be 1.4 s and a margin of 0.1.
        green_s = round(zones.dangerous_s + margin_s, 6)
        amber_s = round(zones.avoidable_s + margin_s, 6)
        plain = (zones.dangerous_s, zones.avoidable_s, zones.dangerous_s, crawl_kmh)
        # By the light shown: the headways for green and amber, the reach for green, and a crawl.
        self._limits: dict[RoadLight, tuple[float, float, float, float]] = {
            "blind": plain,
            "green": plain,
            "neutral": (zones.dangerous_s, zones.avoidable_s, green_s, crawl_kmh),
            "amber": (green_s, zones.avoidable_s, zones.dangerous_s, crawl_kmh - CRAWL_MARGIN_KMH),
            "red": (green_s, amber_s, zones.dangerous_s, crawl_kmh - CRAWL_MARGIN_KMH),
        }
        self._hold_ns = to_ns(settings.warnings.light_hold_s)
        self._shown: RoadLight = "blind"
        self._confirmed_ns = 0
        self._dangerous_s = zones.dangerous_s
        self._foreseen_until_ns: int | None = None

    def foresee(self, t_ns: int, headway_s: float | None, later_s: float | None) -> None:
        """Takes each second's forecast of the headway."""
        if self._foreseen_until_ns is not None and t_ns >= self._foreseen_until_ns:
            self._foreseen_until_ns = None
        if headway_s is None or later_s is None:
            return
        below_s = self._dangerous_s - (FORECAST_MARGIN_S if self._foreseen_until_ns is None else 0)
        if later_s < min(below_s, headway_s - STILL_SHRINKING_S):
            self._foreseen_until_ns = t_ns + FORESEEN_NS

    def update(
        self,
        t_ns: int,
        gap: Gap | None,
        headway_s: float | None,
        speed_kmh: float | None,
        trusts_empty: bool,
    ) -> RoadLight:
        green_s, amber_s, reach_s, crawl_kmh = self._limits[self._shown]
        light: RoadLight
        if gap is None or speed_kmh is None:
            light = "blind"
        elif headway_s is None:
            is_clear = trusts_empty and sees_far_enough(gap, speed_kmh, reach_s)
            light = "green" if is_clear else "neutral"
        elif headway_s >= green_s:
            is_foreseen = self._foreseen_until_ns is not None and headway_s < FORESEEN_WITHIN_S
            light = "amber" if is_foreseen and speed_kmh >= crawl_kmh else "green"
        elif speed_kmh < crawl_kmh:
            light = "neutral"
        else:
            light = "red" if headway_s < amber_s else "amber"
        as_bad = SEVERITY[light] >= SEVERITY[self._shown]
        seeing_danger = self._shown == "blind" and light in ("amber", "red")
        if as_bad or seeing_danger or t_ns - self._confirmed_ns >= self._hold_ns:
            self._shown, self._confirmed_ns = light, t_ns
        return self._shown
