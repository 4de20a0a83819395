"""The forward-collision warning."""

from edge_app.core.alerts.concerns import Concern, Episode
from edge_app.core.alerts.kinematics import time_to_collision_s
from edge_app.core.alerts.tracker import Track, Tracker
from edge_app.core.readings import Readings
from edge_app.core.samples import Gap, Source
from edge_app.core.settings import Warnings
from edge_app.core.units import KMH_PER_MPS, MILLISECOND_NS, SECOND_NS

WARNING_TTC_S = {"normal": 2.2, "early": 2.8}
IMMINENT_TTC_S = 1.2
# The tracker's acceleration is noise below this, and has not settled on a younger track.
ACCEL_NOISE_MPS2 = 0.5
ACCEL_SETTLED_NS = SECOND_NS
# Closing this much faster than we drive is oncoming traffic, or a beam sweeping the roadside.
ONCOMING_MPS = 3.0
MIN_CLOSING_MPS = 1.0

# Two sensors that differ by more than this see different objects: the beam has passed beside one.
OTHER_OBJECT_SHARE = 0.7


class CollisionWatch:
    def __init__(self, warnings: Warnings, readings: Readings) -> None:
        self._readings = readings
        # One for each sensor: their errors differ, and a hand-over would look like a movement.
        self._trackers: dict[Source, Tracker] = {}
        self._min_kmh = warnings.collision_min_kmh
        self._warning_ttc_s = WARNING_TTC_S[warnings.sensitivity]
        self._episode = Episode(100 * MILLISECOND_NS, 700 * MILLISECOND_NS)

    def track(self, gap: Gap) -> None:
        if gap.gap_m is None or not gap.valid:
            return
        if gap.source not in self._trackers:
            self._trackers[gap.source] = Tracker()
            # The lidar is the most exact, so it goes first.
            self._trackers = dict(sorted(self._trackers.items(), key=lambda t: t[0] != "lidar"))
        self._trackers[gap.source].update(gap.t_ns, gap.gap_m, gap.ttl_ns)

    def lead(self, t_ns: int) -> Track | None:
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
        lead = self.lead(t_ns)
        ttc_s = self._ttc_s(lead, speed_kmh) if lead else None
        episode = self._episode
        if camera_warns and episode.concern is None:  # The camera has done its own confirming.
            episode.concern = Concern("collision", "the camera warns of a collision", imminent=True)
        if ttc_s is None or lead is None or ttc_s >= self._warning_ttc_s:
            episode.begins(t_ns, camera_warns)
            return episode.concern
        # A track that is coasting on no readings may keep a warning up, but not start one.
        if episode.begins(t_ns if episode.concern else lead.seen_ns, True):
            episode.concern = Concern(
                "collision",
                f"impact in {ttc_s:.1f} s: {lead.gap_m:.0f} m ahead, "
                f"closing at {-lead.rate_mps * KMH_PER_MPS:.0f} km/h",
            )
        if episode.concern and ttc_s < IMMINENT_TTC_S:
            episode.concern.imminent = True
        return episode.concern

    def _ttc_s(self, lead: Track, speed_kmh: float | None) -> float | None:
        closing_mps = -lead.rate_mps
        if closing_mps < MIN_CLOSING_MPS:
            return None
        own_mps = None if speed_kmh is None else speed_kmh / KMH_PER_MPS
        # With no speed reading, closing fast shows that we are moving.
        if (closing_mps * KMH_PER_MPS if speed_kmh is None else speed_kmh) < self._min_kmh:
            return None
        if own_mps is not None and closing_mps > own_mps + ONCOMING_MPS:
            return None
        trusted = abs(lead.accel_mps2) > ACCEL_NOISE_MPS2 and lead.lasted(ACCEL_SETTLED_NS)
        closing_mps2 = -lead.accel_mps2 if trusted else 0.0
        return time_to_collision_s(lead.gap_m, closing_mps, closing_mps2, own_mps)
