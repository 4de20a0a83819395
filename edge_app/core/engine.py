"""The one engine behind the car, replay and training: the same samples give the same outputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from edge_app.core.arbiter import Arbiter
from edge_app.core.concerns import AggressionWatch, CollisionWatch, HeadwayWatch, SpeedingWatch
from edge_app.core.health import SensorHealth
from edge_app.core.kinematics import headway_forecast_s
from edge_app.core.labels import Classifier, RowLabeller, SegmentLabeller, ZoneLabeller
from edge_app.core.lights import SteadyLight, road_light
from edge_app.core.motion import Motion
from edge_app.core.outputs import Display, Forecast, Light, Output, Row
from edge_app.core.readings import Readings, camera_problem
from edge_app.core.samples import (
    DEFAULT_TTL_NS,
    Camera,
    Gap,
    ImuBurst,
    Note,
    Sample,
    Signal,
    Speed,
    Start,
    Tick,
)
from edge_app.core.settings import Settings
from edge_app.core.totals import Totals
from edge_app.core.tracker import Tracker
from edge_app.core.units import KMH_PER_MPS, SECOND_NS
from edge_app.core.zones import time_headway_s


class Engine:
    """Handles one drive. Samples may come slightly out of order; its clock never runs back."""

    def __init__(self, start: Start, settings: Settings, classify: Classifier | None) -> None:
        self._settings = settings
        self.start_ns = self._now_ns = self._second_ends_ns = start.t_ns
        self._outputs: list[Output] = []
        self.readings = Readings(settings.rules)
        self.health = SensorHealth(start.sensors, self._outputs)
        self.display = Display(start.t_ns, "blind", None, False)
        self._motion = Motion(start.calibration.mounting, settings.events, self._outputs)
        self._tracker = Tracker()
        self._rows = RowLabeller(settings, self.readings)
        self._segments = SegmentLabeller(settings.rules.segment_s, classify)
        self._zones = ZoneLabeller(settings)
        self._collision = CollisionWatch(settings.warnings)
        self._headway = HeadwayWatch(settings.warnings)
        self._speeding = SpeedingWatch(settings.warnings)
        self._aggression = AggressionWatch(settings.warnings)
        self._arbiter = Arbiter(settings.warnings, self._outputs)
        self._light = SteadyLight(settings.warnings.light_hold_s)
        self._totals = Totals()
        self._handlers: dict[type[Sample], Callable[[Any], None]] = {
            Gap: self._on_gap,
            Speed: self._on_speed,
            Signal: self._on_signal,
            Camera: self._on_camera,
            ImuBurst: self._on_imu,
            Note: self._on_note,
            Tick: self._on_tick,
        }

    def step(self, sample: Sample) -> Sequence[Output]:
        t_ns = sample.t_ns
        # A second closes only once time has passed it, as more readings may share its instant.
        while t_ns > self._second_ends_ns:
            self._close_second()
        if t_ns > self._now_ns:
            self._now_ns = t_ns
        if handler := self._handlers.get(type(sample)):
            handler(sample)
        return self._take_outputs() if self._outputs else ()

    def finish(self) -> Sequence[Output]:
        """Ends the drive at its last sample."""
        t_ns = self._now_ns
        if t_ns == self._second_ends_ns:
            self._close_second()
        duration_s = (t_ns - self.start_ns) / SECOND_NS
        if duration_s > self._zones.start_s:
            self._outputs.append(self._zones.close(t_ns, duration_s))
        self._arbiter.update(t_ns, [])
        self._motion.finish(t_ns)
        return [*self._take_outputs(), self._totals.summary(t_ns, duration_s)]

    def _take_outputs(self) -> list[Output]:
        outputs = self._outputs.copy()
        self._outputs.clear()
        self._totals.add_alerts(outputs)
        return outputs

    def _on_gap(self, gap: Gap) -> None:
        self.readings.gaps[gap.source] = gap
        if gap.valid:
            self.health.heard(gap.source, gap.t_ns + gap.ttl_ns)
        else:
            self.health.failed(gap.source, "reports a fault")
        self._look_ahead(gap)

    def _on_camera(self, camera: Camera) -> None:
        self.readings.last_camera = camera
        if problem := camera_problem(camera):
            self.health.failed("mobileye", problem)
        else:
            self.health.heard("mobileye", camera.t_ns + DEFAULT_TTL_NS)
        self._look_ahead(None)

    def _look_ahead(self, newest: Gap | None) -> None:
        t_ns = self._now_ns
        speed_kmh = self.readings.speed_kmh(t_ns)
        gap = self.readings.gap(t_ns, speed_kmh)
        if gap is not None and gap is newest and gap.gap_m is not None:
            self._tracker.update(gap.t_ns, gap.gap_m, gap.ttl_ns)
        self._zones.add(gap, speed_kmh)
        self._warn(t_ns, gap, speed_kmh)

    def _on_speed(self, speed: Speed) -> None:
        self.readings.speeds[speed.source] = speed
        if speed.source != "mobileye":  # The camera's health is that of its vision.
            self.health.heard(speed.source, speed.t_ns + speed.ttl_ns)
        if self.readings.speed(self._now_ns) is speed:
            self._totals.add_speed(speed)
            self._motion.on_speed(speed)

    def _on_signal(self, signal: Signal) -> None:
        self.readings.signals[signal.name] = signal
        self._motion.on_signal(signal)

    def _on_imu(self, burst: ImuBurst) -> None:
        self.health.heard(burst.source, burst.t_ns + DEFAULT_TTL_NS)
        for signal in self._motion.on_burst(burst):
            self.readings.signals[signal.name] = signal

    def _on_note(self, note: Note) -> None:
        self.health.explain(note.source, note.text)

    def _on_tick(self, _: Tick) -> None:
        self._review(self._now_ns)

    def _review(self, t_ns: int) -> None:
        self.health.check(t_ns)
        speed_kmh = self.readings.speed_kmh(t_ns)
        self._warn(t_ns, self.readings.gap(t_ns, speed_kmh), speed_kmh)

    def _close_second(self) -> None:
        t_ns = self._now_ns = self._second_ends_ns
        self._second_ends_ns += SECOND_NS
        time_s = (t_ns - self.start_ns) // SECOND_NS
        if time_s == 0:
            self._rows.begin(t_ns)
            return
        row = self._rows.label(t_ns, time_s)
        self._outputs.append(row)
        self._forecast(row)
        self._aggression.add_row(row, self._arbiter.follows_collision_warning(t_ns))
        if segment := self._segments.add(row):
            self._outputs.append(segment)
            self._aggression.add_segment(segment)
        if time_s % self._settings.zones.interval_s == 0:
            self._outputs.append(self._zones.close(t_ns, float(time_s)))
        self._motion.on_second(t_ns)
        self._review(t_ns)
        self._totals.add_row(row, self.health.states.values())

    def _forecast(self, row: Row) -> None:
        if row.headway_s is not None and row.gap_m is not None and row.speed_kmh:
            lead = self._tracker.lead(row.t_ns)
            later_s = headway_forecast_s(row.gap_m, row.speed_kmh / KMH_PER_MPS, lead)
            self._outputs.append(Forecast(row.t_ns, row.time_s, row.headway_s, later_s))

    def _warn(self, t_ns: int, gap: Gap | None, speed_kmh: float | None) -> None:
        lead = self._tracker.lead(t_ns)
        gap_m = None if gap is None else gap.gap_m
        if gap is not None and lead is not None and lead.seen_ns < gap.t_ns:
            gap_m = lead.gap_m  # Labels take a ghost or a drop-out as read; warnings do not.
        headway_s = time_headway_s(gap_m, speed_kmh)
        concerns = [
            concern
            for concern in (
                self._collision.update(t_ns, lead, speed_kmh),
                self._headway.update(t_ns, headway_s, speed_kmh),
                self._speeding.update(t_ns, speed_kmh, self.readings.speed_limit_kmh(t_ns)),
                self._aggression.concern,
            )
            if concern
        ]
        self._arbiter.update(t_ns, concerns)
        road = self._light.update(t_ns, road_light(gap, headway_s, speed_kmh, self._settings))
        light: Light = concerns[0].kind if concerns and concerns[0].lit else road
        if road in ("red", "blind") and light in ("speeding", "aggressive"):
            light = road  # An amber reminder must not hide danger ahead, or that we cannot see.
        shown, sound, fault = self.display, self._arbiter.sound, self.health.any_fault
        if light != shown.light or sound != shown.sound or fault != shown.sensor_fault:
            self.display = Display(t_ns, light, sound, fault)
            self._outputs.append(self.display)


def run_drive(
    start: Start, samples: Iterable[Sample], settings: Settings, classify: Classifier | None
) -> Iterator[Output]:
    """Every output of one recorded drive."""
    engine = Engine(start, settings, classify)
    for sample in samples:
        yield from engine.step(sample)
    yield from engine.finish()
