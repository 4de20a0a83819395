"""The alert process: one loop that decodes, steps the engine, sets the pins, and only then logs."""

import gc
import signal
import time
from collections.abc import Iterable

from edge_app.config import Config
from edge_app.core.outputs import Output
from edge_app.core.power.trips import Trips
from edge_app.core.samples import Sample, Tick
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.unit.inputs import Inputs
from edge_app.unit.journal import Journal, take_snapshot
from edge_app.unit.locks import VisitWatch
from edge_app.unit.notify import Notifier
from edge_app.unit.pins import Pins
from edge_app.unit.recorder_link import RecorderLink
from edge_app.unit.signaller import Signaller
from edge_app.unit.status import StatusBoard
from edge_app.unit.status_socket import StatusServer

TICK_NS, PARKED_TICK_NS = 100 * MILLISECOND_NS, 500 * MILLISECOND_NS
AT_REST_KMH = 5.0  # A GPS shows some speed in a parked car.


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
        notifier: Notifier,
    ) -> None:
        self._notifier = notifier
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

    def run(self, stop: StopRequest, visit: VisitWatch) -> None:
        """Returns when told to stop, or when a technician asks for the sensors of a car at rest."""
        gc.freeze()  # Keeps the libraries' objects out of every later collection.
        self._notifier.ready("Watching the road")
        tick_ns, are_chores_due = 0, False
        try:
            while not stop.made:
                now_ns = time.monotonic_ns()
                if now_ns >= tick_ns:
                    self._step([Tick(now_ns)])
                    are_chores_due = True
                    # Just past each second of the trip, so a tick, not a frame, runs the CNN.
                    period_ns = TICK_NS if self._trips.engine else PARKED_TICK_NS
                    tick_ns = now_ns + 1 + (self._trips.started_ns - now_ns) % period_ns
                elif are_chores_due and self._inputs.has_time_to_spare(now_ns):
                    are_chores_due = False
                    self._do_chores(now_ns)
                    if visit.is_asked() and not self._is_moving(now_ns):
                        break
                else:
                    wake_ns = min(tick_ns, self._signaller.advance(now_ns))
                    self._step(self._inputs.wait((wake_ns - now_ns) / SECOND_NS))
        finally:
            self._signaller.go_dark(time.monotonic_ns())
        self._journal.report([*self._unreported, *self._trips.end()])

    def _is_moving(self, now_ns: int) -> bool:
        """An unknown speed counts as at rest: a dead sensor is when the technician is needed."""
        engine = self._trips.engine
        return bool(engine and (engine.readings.speed_kmh(now_ns) or 0) > AT_REST_KMH)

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

    def _do_chores(self, now_ns: int) -> None:
        self._step(self._inputs.tend(self._trips.power))
        self._show(now_ns)
        self._notifier.feed_watchdog(now_ns)
        self._recorder.flush(now_ns)
        self._trips.next_phase = self._recorder.next_phase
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
