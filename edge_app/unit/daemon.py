"""The alert process: one loop that decodes, steps the engine, sets the pins, and only then logs."""

import fcntl
import gc
import os
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from edge_app.config import Config
from edge_app.core.calibration import Calibration
from edge_app.core.outputs import Output
from edge_app.core.power.trips import Trips
from edge_app.core.samples import Sample, Start, Tick
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.errors import SafeGapError
from edge_app.model import Model, load_model
from edge_app.unit.calibration_file import load_calibration
from edge_app.unit.inputs import Inputs
from edge_app.unit.journal import Journal, take_snapshot
from edge_app.unit.pins import Pins, open_pins
from edge_app.unit.recorder_link import RecorderLink
from edge_app.unit.signaller import Signaller
from edge_app.unit.status import StatusBoard
from edge_app.unit.status_socket import StatusServer

TICK_NS = 100 * MILLISECOND_NS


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
        trips: Trips,
        inputs: Inputs,
        pins: Pins,
        recorder: RecorderLink,
        journal: Journal,
        status: StatusServer,
    ) -> None:
        self._config = config
        self._trips = trips
        self._inputs = inputs
        self._pins = pins
        self._signaller = Signaller(pins)
        self._recorder = recorder
        self._journal = journal
        self._status = status
        self._board = StatusBoard()
        self._board.add(trips.power)
        self._unreported: list[Output] = []

    def run(self, stop: StopRequest) -> None:
        gc.freeze()  # Keeps the libraries' objects out of every later collection.
        tick_ns = 0
        try:
            while not stop.made:
                now_ns = time.monotonic_ns()
                if now_ns >= tick_ns:
                    self._tick(now_ns)
                    # Just past each second of the trip, so a tick, not a frame, runs the CNN.
                    tick_ns = now_ns + 1 + (self._trips.started_ns - now_ns) % TICK_NS
                wake_ns = min(tick_ns, self._signaller.advance(now_ns))
                self._step(self._inputs.wait((wake_ns - now_ns) / SECOND_NS))
        finally:
            self._signaller.go_dark(time.monotonic_ns())
        self._journal.report([*self._unreported, *self._trips.end()])

    def _step(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            if outputs := self._trips.step(sample):
                self._show(time.monotonic_ns())
                self._unreported += outputs

    def _show(self, now_ns: int) -> None:
        if engine := self._trips.engine:
            self._signaller.show(engine.display, now_ns)
        else:
            self._signaller.go_dark(now_ns)

    def _tick(self, now_ns: int) -> None:
        self._step([Tick(now_ns)])
        self._step(self._inputs.tend(self._trips.power))
        self._show(now_ns)
        self._recorder.flush(now_ns)
        self._pins.flush()
        self._journal.report([*self._unreported, *self._recorder.news(now_ns)])
        for output in self._unreported:
            self._board.add(output)
        self._unreported.clear()
        if self._journal.as_json or self._status.viewers:
            self._show_viewers(now_ns)

    def _show_viewers(self, now_ns: int) -> None:
        engine, levels = self._trips.engine, self._signaller.levels
        snapshot = take_snapshot(engine, self._config, levels, now_ns) if engine else None
        if snapshot and self._journal.as_json:
            self._journal.report([snapshot])
        if self._status.viewers:
            self._status.send(self._board.status(now_ns, snapshot, self._recorder.state(now_ns)))


def run_unit(config: Config, as_json: bool) -> None:
    """Runs until SIGTERM or Ctrl-C."""
    if not config.sensors():
        raise SafeGapError("the config fits no sensor; add a section such as [obd] or [range]")
    stop = StopRequest()
    log_dir = Path(config.log.dir).expanduser()
    _claim(log_dir)
    with ExitStack() as stack:
        pins = stack.enter_context(closing(open_pins(config.outputs)))
        status = stack.enter_context(closing(_status_if_possible(log_dir)))
        inputs = stack.enter_context(closing(Inputs(config)))
        model = _model_if_possible(config)
        calibration = _calibration_if_possible(log_dir)
        journal = stack.enter_context(closing(Journal(as_json)))
        recorder = RecorderLink(config, model.sha256 if model else None)
        try:
            start = Start(time.monotonic_ns(), config.sensors(), calibration)
            classify = model.classify if model else None
            trips = Trips(start, config, config.power, classify, recorder.records)
            AlertLoop(config, trips, inputs, pins, recorder, journal, status).run(stop)
        finally:
            log = recorder.close()
    if log.problem or log.not_written:
        cause = log.problem or "logging was interrupted"
        raise SafeGapError(
            f"the trip log is incomplete: {cause}; {log.not_written:,} records are known lost; "
            "check log.dir and the disk"
        )


def _claim(log_dir: Path) -> None:
    """Held until exit. A second unit would garble the first one's ports and pins."""
    try:
        log_dir.mkdir(parents=True, exist_ok=True)
        fcntl.flock(os.open(log_dir, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SafeGapError(f"a unit is already running with {log_dir}; stop it first") from None
    except OSError:
        pass  # The recorder reports a bad disk. It must not keep the warnings from starting.


def _status_if_possible(log_dir: Path) -> StatusServer:
    server = StatusServer()
    try:
        server.listen(log_dir)
    except OSError as error:
        problem = f"{log_dir}: {error.strerror or error}"
        print(f"safegap: `safegap status` will not see this unit: {problem}", file=sys.stderr)
    return server


def _model_if_possible(config: Config) -> Model | None:
    try:
        model = load_model(config)
    except SafeGapError as error:
        print(f"safegap: running without the CNN: {error}", file=sys.stderr)
        return None
    for note in model.notes:
        print(f"safegap: {note}", file=sys.stderr)
    return model


def _calibration_if_possible(log_dir: Path) -> Calibration:
    try:
        return load_calibration(log_dir)
    except SafeGapError as error:
        print(f"safegap: {error}", file=sys.stderr)
        return Calibration()
