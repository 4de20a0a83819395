"""From the present readings to what the driver sees and hears."""

from edge_app.core.alerts.arbiter import URGENT, Arbiter
from edge_app.core.alerts.camera_watch import CameraWatch
from edge_app.core.alerts.collision import OTHER_OBJECT_SHARE, CollisionWatch
from edge_app.core.alerts.concerns import AggressionWatch, Concern, SpeedingWatch
from edge_app.core.alerts.headway_watch import HeadwayWatch
from edge_app.core.alerts.lights import SteadyLight
from edge_app.core.alerts.night import NightWatch
from edge_app.core.alerts.recent_road import RecentRoad
from edge_app.core.alerts.track import Track
from edge_app.core.outputs import Acknowledgement, Display, Light, Output, Private, Row, Segment
from edge_app.core.readings import Readings
from edge_app.core.samples import Camera, Gap, Press, Start
from edge_app.core.settings import Settings
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.core.zones import time_headway_s

ACKNOWLEDGE_NS = SECOND_NS
SLOW_PERIOD_NS = 80 * MILLISECOND_NS  # Longer than the camera's, and shorter than a 10 Hz file's.


class Alerter:
    def __init__(
        self, start: Start, settings: Settings, readings: Readings, outputs: list[Output]
    ) -> None:
        t_ns = start.t_ns
        self._is_baseline = start.phase == "baseline"
        self._readings = readings
        self._outputs = outputs
        self.collision = CollisionWatch(settings.warnings, readings)
        self._camera = CameraWatch()
        self._road = RecentRoad(t_ns, settings.rules)
        self._headway = HeadwayWatch(settings, self._road)
        self._speeding = SpeedingWatch(settings.warnings)
        self._aggression = AggressionWatch(settings.warnings)
        self._arbiter = Arbiter(settings.warnings, outputs, self._is_baseline)
        self._light = SteadyLight(settings)
        self.night = NightWatch(readings, outputs)
        self._acknowledgement: Acknowledgement | None = None
        self._pressed_ns = self._slow_due_ns = t_ns
        self._watched_camera: Camera | None = None
        self._pedestrian: Concern | None = None
        self._lane: Concern | None = None
        self._too_fast: Concern | None = None
        self.display = Display(t_ns, "dark" if self._is_baseline else "blind", None, False)
        self.private = False

    @property
    def muted(self) -> bool:
        return self._arbiter.muted

    def press(self, t_ns: int, press: Press) -> None:
        if self._is_baseline and not press.long:
            return  # There is nothing to mute or mark.
        self._pressed_ns = t_ns
        if press.long:
            self._acknowledgement = "private"
            if not self.private:
                self.private = True
                self._outputs.append(Private(t_ns))
        elif press.button == "mute":
            self._arbiter.toggle_mute(t_ns)
            self._acknowledgement = "muted" if self.muted else "unmuted"
        else:
            self._acknowledgement = "marked" if self._arbiter.mark_wrong(t_ns) else None

    def add_row(self, row: Row) -> None:
        self.night.add_second(row.t_ns)
        if row.harsh_brake and self._road.closed_on_near_target():
            self._arbiter.note_emergency_stop(row.t_ns)
        emergency = self._arbiter.emergency(row.t_ns)
        self._aggression.add_row(row, emergency and f"it goes with {emergency}")

    def add_forecast(self, row: Row, later_s: float | None, lead: Track | None) -> None:
        # A reading that is not of the tracked vehicle may be a ghost, and so its forecast too.
        is_tracked = lead and row.gap_m and row.gap_m > OTHER_OBJECT_SHARE * lead.gap_m
        self._light.foresee(row.t_ns, row.headway_s, later_s if is_tracked else None)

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
        if t_ns >= self._road.due_ns:
            self._road.add(t_ns, headway_s, speed_kmh)
            if self._road.is_braking_hard() and self._road.closed_on_near_target():
                self._arbiter.note_emergency_stop(t_ns)
        if camera is not self._watched_camera or t_ns >= self._slow_due_ns:
            self._watch_slow_sensors(t_ns, camera, speed_kmh)
        watched = (
            self.collision.update(t_ns, speed_kmh, camera is not None and camera.collision),
            self._pedestrian,
            self._lane,
            self._headway.update(t_ns, headway_s, speed_kmh),
            self._too_fast,
            self._aggression.concern,
        )
        concerns = [*filter(None, watched)]
        self._arbiter.update(t_ns, concerns)
        trusts_empty = readings.trusts_empty(gap)
        light: Light = self._light.update(t_ns, gap, headway_s, speed_kmh, trusts_empty)
        for concern in concerns:
            # An amber reminder must not hide danger ahead, or that we cannot see.
            is_reminder = concern.kind in ("speeding", "aggressive")
            if concern.lit and not (is_reminder and light in ("red", "blind")):
                light = concern.kind
                break
        sound = self._arbiter.sound
        if self._is_baseline:
            light, sound, fault = "dark", None, False
        if self._acknowledgement:
            if t_ns - self._pressed_ns >= ACKNOWLEDGE_NS:
                self._acknowledgement = None
            elif light not in URGENT:
                light = self._acknowledgement
        shown = self.display
        dim = self.night.is_night and light not in URGENT
        if (
            light != shown.light
            or sound != shown.sound
            or fault != shown.sensor_fault
            or dim != shown.dim
        ):
            self.display = Display(t_ns, light, sound, fault, dim)
            self._outputs.append(self.display)

    def _watch_slow_sensors(
        self, t_ns: int, camera: Camera | None, speed_kmh: float | None
    ) -> None:
        """What no range frame can change, and so most frames need not pay for."""
        readings = self._readings
        self._watched_camera, self._slow_due_ns = camera, t_ns + SLOW_PERIOD_NS
        self._pedestrian, self._lane = self._camera.update(t_ns, camera, readings.car_signals(t_ns))
        self._too_fast = self._speeding.update(t_ns, speed_kmh, readings.speed_limit_kmh(t_ns))
