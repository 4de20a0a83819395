"""The forward-collision warning: a tracker for each sensor, and the episodes that they raise."""

from edge_app.core.alerts.approach import Own
from edge_app.core.alerts.concerns import Concern, Episode
from edge_app.core.alerts.threat import TIMINGS, Threat, assess
from edge_app.core.alerts.tracker import FOLLOWED_NS, Target, Tracker
from edge_app.core.readings import Readings
from edge_app.core.samples import Gap, Source
from edge_app.core.settings import Warnings
from edge_app.core.units import KMH_PER_MPS, MILLISECOND_NS, SECOND_NS

IMMINENT_TTC_S = 1.2
RELEASE_NS = 700 * MILLISECOND_NS
DROP_OUT_NS = 95 * MILLISECOND_NS
TURN_FADES_S = 1.0
# Two sensors that differ by more than this see different objects: the beam has passed beside one.
OTHER_OBJECT_SHARE = 0.7


class CollisionWatch:
    def __init__(self, warnings: Warnings, readings: Readings) -> None:
        self._readings = readings
        self._weights = warnings.threat
        self._warning_score: float = getattr(warnings.threat, warnings.sensitivity)
        self._timing = TIMINGS[warnings.sensitivity]
        self._min_kmh = warnings.collision_min_kmh
        # One for each sensor: their errors differ, and a hand-over would look like a movement.
        self._trackers: dict[Source, Tracker] = {}
        self._episode = Episode(0, RELEASE_NS)
        self._yaw_dps: float | None = None
        self._turning_dps = 0.0
        self._turned_ns = self._assessed_ns = 0
        self._alarming: Threat | None = None
        self.threat: Threat | None = None  # The latest assessment, whatever its score.

    def track(self, gap: Gap, speed_kmh: float | None) -> None:
        t_ns = gap.t_ns
        self._yaw_dps = self._readings.signal("yaw_rate_dps", t_ns)
        fading = TURN_FADES_S / (TURN_FADES_S + abs(t_ns - self._turned_ns) / SECOND_NS)
        turning_dps, faded_dps = abs(self._yaw_dps or 0.0), self._turning_dps * fading
        self._turning_dps = turning_dps if turning_dps > faded_dps else faded_dps
        self._turned_ns = t_ns
        if gap.source not in self._trackers:
            self._trackers[gap.source] = Tracker(t_ns)
            # The lidar is the most exact, so it goes first.
            self._trackers = dict(sorted(self._trackers.items(), key=lambda t: t[0] != "lidar"))
        if gap.gap_m is not None and gap.valid:
            own_mps = None if speed_kmh is None else speed_kmh / KMH_PER_MPS
            self._trackers[gap.source].update(gap, gap.gap_m, own_mps)

    def lead(self, t_ns: int) -> Target | None:
        best = None
        for tracker in self._trackers.values():
            lead = tracker.lead(t_ns)
            if lead and (best is None or lead.gap_m < OTHER_OBJECT_SHARE * best.gap_m):
                best = lead
        return best

    def steady_gap_m(self, t_ns: int, gap: Gap | None) -> float | None:
        """Labels take a ghost or a drop-out as read; warnings keep to the tracked target."""
        if gap is None:
            return None
        tracker = self._trackers.get(gap.source)
        lead = tracker.lead(t_ns) if tracker else None
        return lead.gap_m if lead and lead.seen_ns < gap.t_ns else gap.gap_m

    def update(self, t_ns: int, speed_kmh: float | None, camera_warns: bool) -> Concern | None:
        lead, episode = self.lead(t_ns), self._episode
        if lead is None:
            self.threat = self._alarming = None
        else:
            # A drop-out must not delay the warning for a lead that we have followed for long.
            is_carried = t_ns - lead.seen_ns > DROP_OUT_NS and lead.lasted(FOLLOWED_NS)
            self._assess(lead, t_ns if is_carried else lead.seen_ns, speed_kmh)
        alarming = self._alarming
        if episode.begins(t_ns, alarming is not None or camera_warns):
            reason = _reason(lead, alarming) if lead and alarming else "the camera warns of a crash"
            episode.concern = Concern("collision", reason)
        if episode.concern and (camera_warns or (alarming and alarming.ttc_s < IMMINENT_TTC_S)):
            episode.concern.imminent = True
        return episode.concern

    def _assess(self, lead: Target, t_ns: int, speed_kmh: float | None) -> None:
        if t_ns == self._assessed_ns:
            return
        self._assessed_ns, self.threat, self._alarming = t_ns, None, None
        # With no speed reading, closing fast shows that we are moving.
        if (-lead.rate_mps * KMH_PER_MPS if speed_kmh is None else speed_kmh) <= self._min_kmh:
            return
        own_mps = None if speed_kmh is None else speed_kmh / KMH_PER_MPS
        own = Own(own_mps, self._yaw_dps, self._turning_dps)
        threat = self.threat = assess(lead, t_ns, own, self._timing)
        if threat and (
            threat.evidence is None or threat.evidence.score(self._weights) >= self._warning_score
        ):
            self._alarming = threat


def _reason(lead: Target, threat: Threat) -> str:
    when = f"impact in {threat.ttc_s:.1f} s" if threat.ttc_s < 10 else "nearing fast"
    return f"{when}: {lead.gap_m:.0f} m ahead, closing at {-lead.rate_mps * KMH_PER_MPS:.0f} km/h"
