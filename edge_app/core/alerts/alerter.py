"""From the present readings to what the driver sees and hears."""

from edge_app.core.alerts.arbiter import Arbiter
from edge_app.core.alerts.camera_watch import CameraWatch
from edge_app.core.alerts.collision import OTHER_OBJECT_SHARE, CollisionWatch
from edge_app.core.alerts.concerns import (
    AggressionWatch,
    HeadwayWatch,
    SpeedingWatch,
)
from edge_app.core.alerts.lights import SteadyLight, road_light
from edge_app.core.outputs import Display, Light, Output, Row, Segment
from edge_app.core.readings import Readings
from edge_app.core.samples import Gap
from edge_app.core.settings import Settings
from edge_app.core.zones import time_headway_s


class Alerter:
    def __init__(
        self, t_ns: int, settings: Settings, readings: Readings, outputs: list[Output]
    ) -> None:
        self._settings = settings
        self._readings = readings
        self._outputs = outputs
        self.collision = CollisionWatch(settings.warnings, readings)
        self._camera = CameraWatch()
        self._headway = HeadwayWatch(settings.warnings)
        self._speeding = SpeedingWatch(settings.warnings)
        self._aggression = AggressionWatch(settings.warnings)
        self._arbiter = Arbiter(settings.warnings, outputs)
        self._light = SteadyLight(settings.warnings.light_hold_s)
        self.display = Display(t_ns, "blind", None, False)

    def add_row(self, row: Row) -> None:
        self._aggression.add_row(row, self._arbiter.follows_urgent_warning(row.t_ns))

    def add_segment(self, segment: Segment) -> None:
        self._aggression.add_segment(segment)

    def finish(self, t_ns: int) -> None:
        self._arbiter.update(t_ns, [])

    def update(self, t_ns: int, gap: Gap | None, speed_kmh: float | None, fault: bool) -> None:
        readings = self._readings
        camera = readings.camera(t_ns)
        headway_s = time_headway_s(self.collision.steady_gap_m(t_ns, gap), speed_kmh)
        seen_s = camera.headway_s if camera else None
        if headway_s and seen_s is not None and seen_s < OTHER_OBJECT_SHARE * headway_s:
            headway_s = seen_s
        camera_warns = camera is not None and camera.collision
        pedestrian, lane = self._camera.update(t_ns, camera, readings.car_signals(t_ns))
        concerns = [
            concern
            for concern in (
                self.collision.update(t_ns, speed_kmh, camera_warns),
                pedestrian,
                lane,
                self._headway.update(t_ns, headway_s, speed_kmh),
                self._speeding.update(t_ns, speed_kmh, readings.speed_limit_kmh(t_ns)),
                self._aggression.concern,
            )
            if concern
        ]
        self._arbiter.update(t_ns, concerns)
        trusts_empty = not (gap and gap.source == "lidar" and readings.lidar_is_suspect)
        road = road_light(gap, headway_s, speed_kmh, trusts_empty, self._settings)
        light: Light = self._light.update(t_ns, road)
        for concern in concerns:
            # An amber reminder must not hide danger ahead, or that we cannot see.
            is_reminder = concern.kind in ("speeding", "aggressive")
            if concern.lit and not (is_reminder and light in ("red", "blind")):
                light = concern.kind
                break
        shown, sound = self.display, self._arbiter.sound
        if light != shown.light or sound != shown.sound or fault != shown.sensor_fault:
            self.display = Display(t_ns, light, sound, fault)
            self._outputs.append(self.display)
