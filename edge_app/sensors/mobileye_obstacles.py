"""Gathers the Mobileye's optional obstacle frames into one picture of the road, and a gap."""

from edge_app.core.readings import CAMERA_REACH_M
from edge_app.core.samples import Gap, Obstacle, Obstacles, Sample
from edge_app.core.units import MILLISECOND_NS
from edge_app.sensors.mobileye_frames import MOST_OBSTACLES, OBSTACLE_PARTS, Signals

KINDS = dict(enumerate(["car", "truck", "motorbike", "pedestrian", "bicycle"]))
STATUSES = dict(enumerate(["standing", "stopped", "moving", "oncoming", "parked"], start=1))
CUT_IN_OUR_LANE, CUT_ENTERING = 1, 3
LANE_OURS = 1
# Each signal's "invalid" code, after scaling.
INVALID = {
    "ahead_m": 255.9375,
    "left_m": -32.0,
    "relative_mps": -128.0,
    "length_m": 31.5,
    "width_m": 12.75,
    "accel_mps2": -15.36,
}
# A set's frames come back to back. Later ones belong to a set whose status frame was lost.
SET_LASTS_NS = 60 * MILLISECOND_NS


class ObstacleAssembler:
    """A CAN controller with two buffers drops frames in a burst, so sets may be incomplete."""

    def __init__(self) -> None:
        self._status: Signals | None = None
        self._t_ns = 0
        self._parts: dict[int, Signals] = {}  # By the frame's place in its set.

    def begin(self, status: Signals, t_ns: int) -> list[Sample]:
        unfinished = self._finish()
        if status["count"] <= MOST_OBSTACLES:
            self._status, self._t_ns, self._parts = status, t_ns, {}
        return unfinished + (self._finish() if status["count"] == 0 else [])

    def add(self, frame_id: int, signals: Signals, t_ns: int) -> list[Sample]:
        place = frame_id - OBSTACLE_PARTS[0].frame_id
        if self._status is None or place >= 3 * self._status["count"]:
            return []
        if t_ns - self._t_ns > SET_LASTS_NS or place in self._parts:
            return self._finish()
        self._parts[place] = signals
        return self._finish() if place == 3 * self._status["count"] - 1 else []

    def _finish(self) -> list[Sample]:
        status, self._status = self._status, None
        if status is None:
            return []
        slots = [
            [self._parts.get(3 * n + part, {}) for part in range(3)] for n in range(status["count"])
        ]
        seen = tuple(_obstacle(a | b | c) for a, b, c in slots if a.get("valid"))
        complete = all(a and b for a, b, _ in slots)
        samples: list[Sample] = [Obstacles(self._t_ns, seen, complete)] if slots else []
        in_path = [
            o for o in seen if (o.in_our_lane or o.closest_in_path) and o.status != "oncoming"
        ]
        distances_m = [o.ahead_m for o in in_path if o.ahead_m is not None]
        if status["failsafe"]:
            samples.append(Gap(self._t_ns, "mobileye", None, valid=False))
        elif len(distances_m) == len(in_path) and (
            # What is missing from a set could be the nearest, unless the camera's own pick is here.
            complete or any(o.closest_in_path for o in in_path)
        ):
            gap_m = min(distances_m, default=None)
            samples.append(Gap(self._t_ns, "mobileye", gap_m, reach_m=CAMERA_REACH_M))
        return samples


def _obstacle(signals: Signals) -> Obstacle:
    def measured(name: str) -> float | None:
        value = round(signals.get(name, INVALID[name]), 4)
        return None if value == INVALID[name] else float(value)

    return Obstacle(
        signals["id"],
        KINDS.get(signals["kind"], "unknown"),
        STATUSES.get(signals["status"], "unknown"),
        measured("ahead_m"),
        measured("left_m"),
        measured("relative_mps"),
        in_our_lane=signals.get("lane") == LANE_OURS or signals["cut"] == CUT_IN_OUR_LANE,
        cutting_in=signals["cut"] == CUT_ENTERING,
        brake_lights=bool(signals["brake_lights"]),
        closest_in_path=bool(signals.get("closest_in_path")),
        width_m=measured("width_m"),
        length_m=measured("length_m"),
        age_frames=signals.get("age_frames"),
        accel_mps2=measured("accel_mps2"),
    )
