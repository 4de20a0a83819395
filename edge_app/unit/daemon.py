"""The alert process: one loop that decodes, steps the engine, sets the pins, and only then logs."""

import gc
import selectors
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing

from edge_app.config import Config
from edge_app.core.engine import Engine
from edge_app.core.outputs import Output
from edge_app.core.samples import Sample, Source, Start, Tick
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.errors import SafeGapError
from edge_app.model import Model, load_model
from edge_app.unit.device_process import DeviceProcess
from edge_app.unit.journal import Journal, take_snapshot
from edge_app.unit.pins import Pins, open_pins
from edge_app.unit.range_port import RangePort
from edge_app.unit.recorder_link import RecorderLink
from edge_app.unit.signaller import Signaller

TICK_NS = 100 * MILLISECOND_NS
OWN_PROCESS: tuple[Source, ...] = ("obd", "imu", "mobileye")


class StopRequest:
    """SIGTERM and Ctrl-C only set a flag, so that the trip always ends between two samples."""

    def __init__(self) -> None:
        self.made = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)

    def _on_signal(self, *_: object) -> None:
        self.made = True


class AlertLoop:
    def __init__(
        self,
        config: Config,
        model: Model | None,
        pins: Pins,
        recorder: RecorderLink,
        journal: Journal,
        devices: list[DeviceProcess],
        range_port: RangePort | None,
    ) -> None:
        self._config = config
        self._pins = pins
        self._signaller = Signaller(pins)
        self._recorder = recorder
        self._journal = journal
        self._range_port = range_port
        self._range_watched = False
        self._selector = selectors.DefaultSelector()
        for device in devices:
            self._selector.register(device, selectors.EVENT_READ, device)
        self._unreported: list[Output] = []
        start = Start(time.monotonic_ns(), config.sensors())
        recorder.records.append(start)
        self._engine = Engine(start, config, model.classify if model else None)

    def run(self, stop: StopRequest) -> None:
        # Just past each of the engine's seconds, so that a tick, not a frame, pays for the CNN.
        tick_ns = self._engine.start_ns + 1
        gc.freeze()  # Keeps the libraries' objects out of every later collection.
        try:
            while not stop.made:
                now_ns = time.monotonic_ns()
                if now_ns >= tick_ns:
                    self._tick(now_ns)
                    tick_ns += ((now_ns - tick_ns) // TICK_NS + 1) * TICK_NS
                wake_ns = min(tick_ns, self._signaller.advance(now_ns))
                for key, _ in self._selector.select((wake_ns - now_ns) / SECOND_NS):
                    self._step(key.data.read(time.monotonic_ns()))
                if self._range_port and self._range_port.lost:
                    self._selector.unregister(self._range_port)
                    self._range_watched = False
                    self._range_port.reopen()
        finally:
            self._signaller.go_dark(time.monotonic_ns())
        last_outputs = self._engine.finish()
        self._recorder.records += last_outputs
        self._journal.report([*self._unreported, *last_outputs], self._engine.start_ns)

    def _step(self, samples: Iterable[Sample]) -> None:
        engine, records = self._engine, self._recorder.records
        for sample in samples:
            outputs = engine.step(sample)
            records.append(sample)
            if outputs:
                self._signaller.show(engine.display, time.monotonic_ns())
                records += outputs
                self._unreported += outputs

    def _tick(self, now_ns: int) -> None:
        if self._range_port:
            self._step(self._range_port.take_notes())
            if self._range_port.is_open and not self._range_watched:
                self._selector.register(self._range_port, selectors.EVENT_READ, self._range_port)
                self._range_watched = True
        self._step([Tick(now_ns)])
        self._signaller.show(self._engine.display, now_ns)
        self._recorder.flush()
        self._pins.flush()
        self._journal.report(self._unreported, self._engine.start_ns)
        self._unreported.clear()
        if self._journal.as_json:
            snapshot = take_snapshot(self._engine, self._config, self._signaller.levels, now_ns)
            self._journal.report([snapshot], self._engine.start_ns)


def run_unit(config: Config, as_json: bool) -> None:
    """Runs until SIGTERM or Ctrl-C."""
    if not config.sensors():
        raise SafeGapError("the config fits no sensor; add [obd], [range], [imu] or [mobileye]")
    stop = StopRequest()
    with ExitStack() as stack:
        pins = stack.enter_context(closing(open_pins(config.outputs)))
        devices = [
            stack.enter_context(closing(DeviceProcess(source, config)))
            for source in config.sensors()
            if source in OWN_PROCESS
        ]
        model = _load_model_if_possible(config)
        range_port = stack.enter_context(closing(RangePort(config.range))) if config.range else None
        journal = stack.enter_context(closing(Journal(as_json)))
        recorder = RecorderLink(config, model.sha256 if model else None)
        try:
            AlertLoop(config, model, pins, recorder, journal, devices, range_port).run(stop)
        finally:
            all_logged = recorder.close()
    if not all_logged:
        raise SafeGapError(f"the trip log is incomplete; check the disk under {config.log.dir}")


def _load_model_if_possible(config: Config) -> Model | None:
    try:
        model = load_model(config)
    except SafeGapError as error:
        print(f"safegap: running without the CNN: {error}", file=sys.stderr)
        return None
    for note in model.notes:
        print(f"safegap: {note}", file=sys.stderr)
    return model
