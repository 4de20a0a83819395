"""The Mobileye's own pedestrian and lane warnings, as concerns for our arbiter."""

from edge_app.core.alerts.concerns import Concern, Episode
from edge_app.core.samples import Camera, CarSignals
from edge_app.core.units import MILLISECOND_NS

RELEASE_NS = 700 * MILLISECOND_NS


class CameraWatch:
    def __init__(self) -> None:
        self._pedestrian = Episode(0, RELEASE_NS)
        self._lane = Episode(0, RELEASE_NS)

    def update(
        self, t_ns: int, camera: Camera | None, car: CarSignals | None
    ) -> tuple[Concern | None, Concern | None]:
        pedestrian, lane = self._pedestrian, self._lane
        if camera is None and not (pedestrian.concern or lane.concern):
            return None, None
        if pedestrian.begins(t_ns, camera is not None and camera.pedestrian_collision):
            reason = "the camera sees a pedestrian in our path"
            pedestrian.concern = Concern("pedestrian", reason, imminent=True)
        left, right = (camera.lane_left, camera.lane_right) if camera else (False, False)
        if lane.begins(t_ns, left or right):
            lane.concern = Concern("lane", f"leaving the lane to the {'left' if left else 'right'}")
            if car and (car.left_blinker if left else car.right_blinker):
                lane.concern.silent_because, lane.concern.lit = "the driver is signalling", False
        return pedestrian.concern, lane.concern
