"""The headway chime: one stage for very close following, or the zone paper's two."""

from math import inf

from edge_app.core.alerts.concerns import REASON_LASTS_NS, Concern
from edge_app.core.alerts.recent_road import RecentRoad
from edge_app.core.settings import Settings
from edge_app.core.units import SECOND_NS, to_ns

# An episode ends once the driver is clear of its limits by this much, for this long. Hovering
# about a limit is one episode, not many.
MARGIN_S = 0.2
MARGIN_KMH = 5.0
RELEASE_NS = 2 * SECOND_NS


class HeadwayWatch:
    def __init__(self, settings: Settings, road: RecentRoad) -> None:
        warnings, zones = settings.warnings, settings.zones
        self._limits_s = (
            {1: zones.dangerous_s, 2: zones.avoidable_s}
            if warnings.headway_chime == "zones"
            else {0: warnings.headway_s}
        )
        self._widest_s = max(self._limits_s.values())
        self._onset_ns = to_ns(warnings.headway_for_s)
        self._min_kmh = warnings.headway_min_kmh
        self._road = road
        self._under_since_ns: dict[int, int] = {}  # By stage.
        self._held_ns = self._worded_ns = 0
        self._concern: Concern | None = None

    def update(self, t_ns: int, headway_s: float | None, speed_kmh: float | None) -> Concern | None:
        if headway_s is None or speed_kmh is None:
            headway_s, speed_kmh = inf, 0.0
        if headway_s >= self._widest_s and not (self._concern or self._under_since_ns):
            return None
        stage = self._stage_due(t_ns, headway_s if speed_kmh > self._min_kmh else inf)
        concern = self._concern
        if stage is not None and (concern is None or stage > concern.stage):
            concern = self._concern = Concern("headway", "", lit=False, stage=stage)
        if concern is None:
            return None
        if stage == concern.stage:
            self._press(t_ns, concern, headway_s, speed_kmh)
        else:
            concern.silent_because = "the gap has opened"
            if self._limits_s[concern.stage] + MARGIN_S <= headway_s < inf:
                concern.lit = False
        if headway_s < self._widest_s + MARGIN_S and speed_kmh > self._min_kmh - MARGIN_KMH:
            self._held_ns = t_ns
        elif t_ns - self._held_ns >= RELEASE_NS:
            self._concern = None
        return self._concern

    def _stage_due(self, t_ns: int, headway_s: float) -> int | None:
        """The last stage whose limit the driver has been under for long enough."""
        due = None
        for stage, limit_s in self._limits_s.items():
            if headway_s >= limit_s:
                self._under_since_ns.pop(stage, None)
            elif t_ns - self._under_since_ns.setdefault(stage, t_ns) >= self._onset_ns:
                due = stage
        return due

    def _press(self, t_ns: int, concern: Concern, headway_s: float, speed_kmh: float) -> None:
        if self._road.is_opening():
            concern.silent_because = "the gap is already opening"
        else:
            # The first of two stages keeps the amber of its zone.
            concern.silent_because, concern.lit = None, concern.stage != 1
        if not concern.reason or t_ns - self._worded_ns >= REASON_LASTS_NS:
            self._worded_ns = t_ns
            concern.reason = f"following {headway_s:.2f} s behind at {speed_kmh:.0f} km/h"
            if stage := concern.stage:
                concern.reason += f", under stage {stage}'s {self._limits_s[stage]:g} s"
