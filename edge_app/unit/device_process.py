"""Keeps a reader running in a process of its own, where it can block or crash and harm nothing."""

import os
import threading
import time

import msgspec

from edge_app.config import Config
from edge_app.core.samples import Note, Sample, Source
from edge_app.core.units import SECOND_NS
from edge_app.sensors.child import DRIVEN, PARKED
from edge_app.unit.processes import FORKER

READER = "edge_app.sensors.child"
# An ELM327 searching every protocol, on a slow Pi, needs most of this.
START_DEADLINE_NS = 25 * SECOND_NS
SILENCE_DEADLINE_NS = 2 * SECOND_NS
CHECK_PERIOD_S, PARKED_CHECK_PERIOD_S = 0.5, 2.0
FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 4.0
# A car that has not answered for this long, such as an electric one, is asked less often.
HOPELESS_AFTER_NS, HOPELESS_RETRY_S = 120 * SECOND_NS, 30.0
STEADY_AFTER_NS = 10 * SECOND_NS


class DeviceProcess:
    """The loop only reads the pipe. Starting and killing can block, so a thread does those."""

    def __init__(self, source: Source, config: Config) -> None:
        self._source = source
        self._config = config
        self._pipe, self._child_end = os.pipe()
        self._pending = b""
        self._decode_lines = msgspec.json.Decoder(Sample).decode_lines
        self._heard_ns = 0
        self._read_ns = time.monotonic_ns()
        self._closing = False
        self._may_poll = self._is_on_trip = True
        self._changed = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, name=source, daemon=True)
        self._supervisor.start()

    def fileno(self) -> int:
        return self._pipe

    def read(self, now_ns: int) -> list[Sample]:
        lines, _, self._pending = (self._pending + os.read(self._pipe, 4096)).rpartition(b"\n")
        self._heard_ns = now_ns
        samples: list[Sample] = self._decode_lines(lines)
        if samples and type(samples[-1]) is not Note:
            self._read_ns = now_ns
        return samples

    def set_may_poll(self, may_poll: bool) -> None:
        """Swaps the reader for one that sends nothing to the car, or back."""
        if may_poll != self._may_poll:
            self._may_poll, self._read_ns = may_poll, time.monotonic_ns()
            self._changed.set()

    def set_on_trip(self, is_on_trip: bool) -> None:
        """Between trips a reader does less, but stays, so that it is back within a moment."""
        if is_on_trip != self._is_on_trip:
            self._is_on_trip = is_on_trip
            self._changed.set()

    def close(self) -> None:
        self._closing = True
        self._changed.set()
        self._supervisor.join(timeout=2)

    def _supervise(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closing:
            started_ns, may_poll = time.monotonic_ns(), self._may_poll
            try:
                self._run_child(started_ns, may_poll)
            except OSError as error:
                self._note(f"its process cannot start: {error.strerror or error}")
            is_wanted = self._is_wanted(may_poll)
            if self._read_ns - started_ns > STEADY_AFTER_NS or not is_wanted:
                retry_s = FIRST_RETRY_S
            if is_wanted:  # So it has failed.
                hopeless = time.monotonic_ns() - self._read_ns > HOPELESS_AFTER_NS
                self._wait(HOPELESS_RETRY_S if hopeless and self._source == "obd" else retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _run_child(self, started_ns: int, may_poll: bool) -> None:
        argument = (self._source, may_poll, self._config)
        # The reader ends when this pipe closes, as it does even if the daemon is killed outright.
        stdin, keep_alive = os.pipe()
        with os.fdopen(stdin, "rb"), os.fdopen(keep_alive, "wb", buffering=0) as orders:
            child = FORKER.start_child(self._source, READER, argument, stdin, self._child_end)
            told = True
            while self._is_wanted(may_poll) and not child.has_ended():
                if self._heard_ns > started_ns:
                    deadline_ns = self._heard_ns + SILENCE_DEADLINE_NS
                else:
                    deadline_ns = started_ns + START_DEADLINE_NS
                if time.monotonic_ns() > deadline_ns:
                    self._note("stopped answering")
                    break
                if told != self._is_on_trip:
                    told = not told
                    orders.write(DRIVEN if told else PARKED)
                self._wait(CHECK_PERIOD_S if told else PARKED_CHECK_PERIOD_S)
            child.kill()

    def _is_wanted(self, may_poll: bool) -> bool:
        return may_poll == self._may_poll and not self._closing

    def _wait(self, longest_s: float) -> None:
        if self._changed.wait(longest_s):
            self._changed.clear()

    def _note(self, text: str) -> None:
        note = Note(time.monotonic_ns(), self._source, text)
        os.write(self._child_end, msgspec.json.encode(note) + b"\n")
