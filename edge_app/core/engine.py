"""The one engine behind the car, replay and training: the same samples give the same outputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from edge_app.core import samples as s
from edge_app.core.alerts.alerter import Alerter
from edge_app.core.alerts.envelope import EnvelopeWatch
from edge_app.core.alerts.kinematics import headway_forecast_s
from edge_app.core.alerts.threat import Threat
from edge_app.core.checks.health import SensorHealth
from edge_app.core.checks.intake import Intake
from edge_app.core.labels import RowLabeller, SegmentLabeller, ZoneLabeller
from edge_app.core.motion.estimator import Motion
from edge_app.core.observer import Classifier, Observer
from edge_app.core.outputs import Calibrated, Display, Envelope, Forecast, Health, Output, Row
from edge_app.core.readings import ULTRASONICS, Readings
from edge_app.core.settings import Settings
from edge_app.core.totals import Totals
from edge_app.core.units import KMH_PER_MPS, SECOND_NS

CALIBRATION_PERIOD_S = 60  # Power may go without notice, so the end of the trip is too late.


class Engine:
    """Handles one drive. Samples may come slightly out of order; its clock never runs back."""

    def __init__(self, start: s.Start, settings: Settings, classify: Classifier | None) -> None:
        self._settings = settings
        self.start_ns = self._now_ns = self._second_ends_ns = start.t_ns
        self.calibration = start.calibration
        self.phase = start.phase
        self._outputs: list[Output] = []
        self.readings = Readings(settings.rules, "steering_imu" in start.sensors)
        self.health = SensorHealth(start.sensors, self._outputs)
        self._intake = Intake(start, self.readings, self.health)
        self._motion = Motion(start.calibration.mounting, settings.events, self._outputs)
        self._rows = RowLabeller(settings, self.readings)
        self._segments = SegmentLabeller(settings.rules.segment_s)
        self._observer = classify and Observer(start.t_ns, settings.rules.segment_s, classify)
        self._zones = ZoneLabeller(settings)
        self._alerter = Alerter(start, settings, self.readings, self._outputs)
        self._envelope = EnvelopeWatch(self.readings, self._outputs)
        self._buttons_problem: str | None = None
        self._totals = Totals()
        self._handlers: dict[type[s.Sample], Callable[[Any], None]] = {
            s.Gap: self._on_gap,
            s.Speed: self._on_speed,
            s.Signal: self._on_signal,
            s.Camera: self._on_camera,
            s.ImuBurst: self._on_imu,
            s.Tick: lambda _: self._review(self._now_ns),
            s.SpeedLimit: self.readings.add_limit,
            s.CarSignals: self.readings.add_car_signals,
            s.Ignition: self._intake.ignition,
            s.Position: self._alerter.night.add_position,
            s.Clock: self._alerter.night.add_clock,
            s.Press: self._on_press,
            s.Buttons: self._on_buttons,
            s.Note: self._on_note,
            s.LinkErrors: self._totals.add_link_errors,
        }

    @property
    def display(self) -> Display:
        return self._alerter.display

    @property
    def envelope(self) -> Envelope | None:
        return self._envelope.envelope

    @property
    def muted(self) -> bool:
        return self._alerter.muted

    @property
    def private(self) -> bool:
        return self._alerter.private

    @property
    def threat(self) -> Threat | None:
        return self._alerter.collision.threat

    def step(self, sample: s.Sample) -> Sequence[Output]:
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
        self._alerter.finish(t_ns)
        self._motion.finish(t_ns)
        self._report_calibration(t_ns)
        return [*self._take_outputs(), self._totals.summary(t_ns, duration_s)]

    def _take_outputs(self) -> list[Output]:
        outputs = self._outputs.copy()
        self._outputs.clear()
        self._totals.add_outputs(outputs)
        return outputs

    def _on_gap(self, newest: s.Gap) -> None:
        newest = self._intake.from_bumper(newest)
        t_ns = self._now_ns
        speed_kmh = self.readings.speed_kmh(t_ns)
        accepted = self._intake.gap(newest, speed_kmh)
        is_echo = newest.source in ULTRASONICS
        if is_echo and not self.readings.uses_echoes(speed_kmh):
            return
        gap = self.readings.gap(t_ns, speed_kmh)
        # Echoes that are not good enough to give the gap are not good enough to warn on.
        if accepted and (gap is newest or not is_echo):
            self._alerter.collision.track(newest, speed_kmh)
        self._look_ahead(t_ns, gap, speed_kmh)

    def _on_camera(self, camera: s.Camera) -> None:
        self._intake.camera(camera)
        t_ns = self._now_ns
        speed_kmh = self.readings.speed_kmh(t_ns)
        self._look_ahead(t_ns, self.readings.gap(t_ns, speed_kmh), speed_kmh)

    def _look_ahead(self, t_ns: int, gap: s.Gap | None, speed_kmh: float | None) -> None:
        self._zones.add(gap, speed_kmh)
        if self._observer:
            self._observer.add_gap(t_ns, gap, speed_kmh)
        self._alerter.update(t_ns, gap, speed_kmh, self.health.any_fault)

    def _on_speed(self, speed: s.Speed) -> None:
        if self._intake.speed(speed) and self.readings.speed(self._now_ns) is speed:
            self._totals.add_speed(speed)
            self._motion.on_speed(speed)

    def _on_signal(self, signal: s.Signal) -> None:
        self.readings.signals[signal.name] = signal
        self._motion.on_signal(signal)

    def _on_imu(self, burst: s.ImuBurst) -> None:
        if self._intake.imu(burst):
            for signal in self._motion.on_burst(burst):
                self.readings.signals[signal.name] = signal
            self.health.advise(burst.source, self._motion.advice.get(burst.source))

    def _on_press(self, press: s.Press) -> None:
        self._alerter.press(self._now_ns, press)
        self._review(self._now_ns)

    def _on_buttons(self, buttons: s.Buttons) -> None:
        self._report_buttons(", ".join(f"{name} is stuck down" for name in buttons.stuck))

    def _on_note(self, note: s.Note) -> None:
        if note.source == "buttons":
            self._report_buttons(note.text)
        else:
            self._intake.note(note)

    def _report_buttons(self, problem: str) -> None:
        """Apart from the sensors' health: the road's light is as good with a broken button."""
        if problem != self._buttons_problem:
            self._buttons_problem = problem
            self._outputs.append(Health(self._now_ns, "buttons", not problem, problem))

    def _review(self, t_ns: int) -> None:
        self.health.check(t_ns)
        self._envelope.check(t_ns)
        speed_kmh = self.readings.speed_kmh(t_ns)
        gap = self.readings.gap(t_ns, speed_kmh)
        self._alerter.update(t_ns, gap, speed_kmh, self.health.any_fault)

    def _close_second(self) -> None:
        t_ns = self._now_ns = self._second_ends_ns
        self._second_ends_ns += SECOND_NS
        time_s = (t_ns - self.start_ns) // SECOND_NS
        if time_s == 0:
            self._rows.begin(t_ns)
            return
        row = self._rows.label(t_ns, time_s, *self._motion.events.coverage(t_ns))
        self._outputs.append(row)
        probability = self._predict(row)
        self._alerter.add_row(row)
        if segment := self._segments.add(row, probability):
            self._outputs.append(segment)
            self._alerter.add_segment(segment)
        if time_s % self._settings.zones.interval_s == 0:
            self._outputs.append(self._zones.close(t_ns, float(time_s)))
        self._motion.on_second(t_ns)
        self._intake.add_second(row.speed_kmh)
        if time_s % CALIBRATION_PERIOD_S == 0:
            self._report_calibration(t_ns)
        self._review(t_ns)
        self._totals.add_row(row, self.health.states.values(), self.envelope)

    def _predict(self, row: Row) -> float | None:
        """Puts out the forecast, and returns the probability for a segment that ends here."""
        lead = self._alerter.collision.lead(row.t_ns)
        probability, later_s = self._observer.add_row(row, lead) if self._observer else (None, None)
        self._alerter.add_forecast(row, later_s, lead)
        if row.headway_s is not None and row.gap_m is not None and row.speed_kmh:
            if later_s is None:
                later_s = headway_forecast_s(row.gap_m, row.speed_kmh / KMH_PER_MPS, lead)
            self._outputs.append(Forecast(row.t_ns, row.time_s, row.headway_s, later_s))
        return probability

    def _report_calibration(self, t_ns: int) -> None:
        calibration = replace(
            self.calibration,
            mounting=self._motion.mounting,
            lidar_empty_km=round(self._intake.lidar_empty_km, 1),
        )
        if calibration != self.calibration:
            self.calibration = calibration
            self._outputs.append(Calibrated(t_ns, calibration))


class Listener(Engine):
    """Comes to the engine's `readings`, but spares itself the labels and alerts."""

    def _look_ahead(self, t_ns: int, gap: s.Gap | None, speed_kmh: float | None) -> None:
        pass

    def _review(self, t_ns: int) -> None:
        pass

    def _close_second(self) -> None:
        self._second_ends_ns += SECOND_NS


def run_drive(
    start: s.Start, samples: Iterable[s.Sample], settings: Settings, classify: Classifier | None
) -> Iterator[Output]:
    """Every output of one recorded drive."""
    engine = Engine(start, settings, classify)
    for sample in samples:
        yield from engine.step(sample)
    yield from engine.finish()
