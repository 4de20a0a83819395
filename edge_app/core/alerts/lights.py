"""The light that describes the road when no alert is up. Green must be earned."""

from edge_app.core.outputs import RoadLight
from edge_app.core.samples import Gap
from edge_app.core.settings import Settings
from edge_app.core.units import KMH_PER_MPS, to_ns

SEVERITY: dict[RoadLight, int] = {"green": 0, "neutral": 1, "amber": 2, "red": 3, "blind": 4}


def road_light(
    gap: Gap | None,
    headway_s: float | None,
    speed_kmh: float | None,
    trusts_empty: bool,
    settings: Settings,
) -> RoadLight:
    if gap is None or speed_kmh is None:
        return "blind"
    zones = settings.zones
    if headway_s is None:
        sees_far_enough = gap.reach_m * KMH_PER_MPS >= zones.dangerous_s * speed_kmh
        return "green" if sees_far_enough and trusts_empty else "neutral"
    if headway_s >= zones.dangerous_s:
        return "green"
    if speed_kmh < settings.rules.crawl_kmh:
        return "neutral"
    return "red" if headway_s < zones.avoidable_s else "amber"


class SteadyLight:
    """Gets worse at once and better only after a hold, so a boundary does not make it flicker."""

    def __init__(self, hold_s: float) -> None:
        self._hold_ns = to_ns(hold_s)
        self._shown: RoadLight = "blind"
        self._confirmed_ns = 0

    def update(self, t_ns: int, light: RoadLight) -> RoadLight:
        as_bad = SEVERITY[light] >= SEVERITY[self._shown]
        seeing_danger = self._shown == "blind" and light in ("amber", "red")
        if as_bad or seeing_danger or t_ns - self._confirmed_ns >= self._hold_ns:
            self._shown, self._confirmed_ns = light, t_ns
        return self._shown
