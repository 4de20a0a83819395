"""Starts and ends trips by themselves: each gets an engine of its own, and a log."""

from collections.abc import Iterable, Sequence

from edge_app.core.calibration import Calibration
from edge_app.core.engine import Engine
from edge_app.core.observer import Classifier
from edge_app.core.outputs import Output, PowerState
from edge_app.core.power.model import PowerModel
from edge_app.core.private_zones import PrivateZone, PrivateZones
from edge_app.core.samples import Gap, Position, Press, Record, Sample, Source, Start, Tick
from edge_app.core.settings import Power, Settings


class Trips:
    """`records` gains all that should be logged, in order. Nothing is logged between trips."""

    def __init__(
        self,
        start: Start,
        settings: Settings,
        power: Power,
        classify: Classifier | None,
        records: list[Record],
        private_zones: Iterable[PrivateZone] = (),
    ) -> None:
        self.next_phase = start.phase  # A trip keeps the phase that it began in.
        self._private_zones = PrivateZones(private_zones)
        self._sensors: tuple[Source, ...] = start.sensors
        self._calibration: Calibration = start.calibration
        self._settings = settings
        self._classify = classify
        self._records = records
        self._model = PowerModel(start.t_ns, start.sensors, power)
        self.power: PowerState = self._model.state(start.t_ns)
        self.engine: Engine | None = None
        self._begin(start.t_ns)

    def step(self, sample: Sample) -> Sequence[Output]:
        if self.engine is None and type(sample) is Press:
            return self._press_while_parked(sample)
        outputs: Sequence[Output] = ()
        # Kept from the engine too, so that the log replays to the same outputs.
        is_hidden = type(sample) is Position and self._private_zones.hide(sample)
        if self.engine and not is_hidden:
            outputs = self.engine.step(sample)
            self._records.append(sample)
            self._records += outputs
        if type(sample) is Tick:
            return [*outputs, *self._follow_power(sample.t_ns)]
        if type(sample) is not Gap:
            self._model.add(sample)
        return outputs

    def end(self) -> Sequence[Output]:
        engine, self.engine = self.engine, None
        if engine is None:
            return ()
        outputs = engine.finish()
        self._records += outputs
        self._calibration = engine.calibration
        return outputs

    def _press_while_parked(self, press: Press) -> Sequence[Output]:
        """A driver asks for privacy before moving off, so that begins the trip which it is for."""
        self._model.add(press)
        woken = self._follow_power(press.t_ns)
        return [*woken, *self.step(press)] if self.engine else woken

    def _begin(self, t_ns: int) -> None:
        start = Start(t_ns, self._sensors, self._calibration, self.next_phase)
        self.started_ns = t_ns
        self._records.append(start)
        self.engine = Engine(start, self._settings, self._classify)

    def _follow_power(self, t_ns: int) -> Sequence[Output]:
        was, now = self.power, self._model.state(t_ns)
        if (now.on_trip, now.may_poll, now.switch_off) == (
            was.on_trip,
            was.may_poll,
            was.switch_off,
        ):
            return ()
        self.power = now
        if now.on_trip and not self.engine:
            self._begin(t_ns)
        self._records.append(now)
        return [now, *(() if now.on_trip else self.end())]
