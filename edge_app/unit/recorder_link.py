"""The alert loop's end of the pipe to the recorder. It never waits, whatever the disk does."""

import os
import select
import threading
import time
from contextlib import suppress

import msgspec

from edge_app.config import Config
from edge_app.core.outputs import PowerState, Private, Summary
from edge_app.core.samples import Record, Start, TrialPhase
from edge_app.core.units import SECOND_NS
from edge_app.unit.processes import FORKER
from edge_app.unit.recorder_messages import Batch, LogState, Report

RECORDER = "edge_app.unit.recorder"
MAX_BACKLOG_BYTES = 8 * 1024 * 1024  # About four minutes with every sensor fitted.
CLOSE_TIMEOUT_S = 5.0
RESTART_AFTER_S, MAX_RESTART_AFTER_S = 0.25, 30.0
STALLED_AFTER_NS = 2 * SECOND_NS
COUNT_PERIOD_NS = 10 * SECOND_NS


class RecorderLink:
    def __init__(
        self, config: Config, model_sha256: str | None, phase: TrialPhase | None = None
    ) -> None:
        self.next_phase = phase  # The recorder keeps it up to date, as that needs the disk.
        self.withholds = False  # Every trip is private.
        # Both ends stay open here, so what a dead recorder left unread waits for the next one.
        self._child_end, self._pipe = os.pipe()
        os.set_blocking(self._pipe, False)
        self._encode = msgspec.json.Encoder().encode
        self._backlog = bytearray()
        self._start: Start | None = None
        self._index = 0
        self._switch_off = self._private = False
        self._emptied_ns = time.monotonic_ns()
        self._dropped: dict[int, int] = {}  # Here, by the start time of their trip.
        self._reported: dict[int, int] = {}  # By the recorder, which counts those too, but later.
        self._problem: str | None = None
        self._shown = LogState(0, None, 0)
        self._closing = threading.Event()
        self._keeper = threading.Thread(
            target=self._keep_running, args=(config, model_sha256), name="recorder", daemon=True
        )
        self._keeper.start()
        self.records: list[Record] = []  # The loop appends; `flush` sends them on.

    def flush(self, now_ns: int) -> None:
        records, first = self.records, 0
        for n, record in enumerate(records):
            if type(record) is Start:
                self._start, self._index, first = record, 0, n
            elif type(record) is Private:
                self._private = True
            elif type(record) is PowerState:
                self._switch_off = record.switch_off
            elif type(record) is Summary:
                self._queue(now_ns, records[first : n + 1], may_drop=False)
                self._start, self._private, first = None, False, n + 1
        self._queue(now_ns, records[first:] if self._start else [], may_drop=True)
        records.clear()
        self._send()
        if not self._backlog:
            self._emptied_ns = now_ns

    def state(self, now_ns: int) -> LogState:
        problem = self._problem
        if not problem and now_ns - self._emptied_ns > STALLED_AFTER_NS:
            problem = "the disk or the recorder is stalled"
        dropped, reported = self._dropped, self._reported.copy()
        lost = sum(max(dropped.get(t, 0), reported.get(t, 0)) for t in {*dropped, *reported})
        return LogState(now_ns, problem, lost)

    def news(self, now_ns: int) -> list[LogState]:
        """The state, if the problem has changed, or now and then while the count grows."""
        was, now = self._shown, self.state(now_ns)
        is_count_due = now.not_written != was.not_written and now_ns - was.t_ns >= COUNT_PERIOD_NS
        if now.problem == was.problem and not is_count_due:
            return []
        self._shown = now
        return [now]

    def close(self) -> LogState:
        deadline_s = time.monotonic() + CLOSE_TIMEOUT_S
        self._closing.set()
        self.flush(time.monotonic_ns())
        while self._backlog and (left_s := deadline_s - time.monotonic()) > 0:
            select.select([], [self._pipe], [], left_s)
            self._send()
        os.close(self._pipe)
        self._keeper.join(max(0.5, deadline_s - time.monotonic()))
        self._emptied_ns = now_ns = time.monotonic_ns()
        if self._backlog or self._keeper.is_alive():
            self._problem = self._problem or "the recorder did not finish"
        return self.state(now_ns)

    def _queue(self, now_ns: int, records: list[Record], *, may_drop: bool) -> None:
        start, is_private = self._start, self._private or self.withholds
        if len(self._backlog) < MAX_BACKLOG_BYTES or not may_drop:
            batch = Batch(now_ns, start, self._index, self._switch_off, records, is_private)  # type: ignore[arg-type]
            self._backlog += self._encode(batch) + b"\n"
        elif start:
            self._dropped[start.t_ns] = self._dropped.get(start.t_ns, 0) + len(records)
        self._index += len(records)

    def _send(self) -> None:
        with suppress(BlockingIOError):
            del self._backlog[: os.write(self._pipe, self._backlog)]

    def _keep_running(self, config: Config, model_sha256: str | None) -> None:
        """In a thread, since starting a process waits for the disk."""
        wait_s = RESTART_AFTER_S
        while True:
            began_s = time.monotonic()
            with suppress(OSError):
                if self._run_recorder((config, model_sha256)):
                    os.close(self._child_end)
                    return
            self._problem = "the recorder died"
            if time.monotonic() - began_s > MAX_RESTART_AFTER_S:
                wait_s = RESTART_AFTER_S
            self._closing.wait(wait_s)
            time.sleep(RESTART_AFTER_S)
            wait_s = min(2 * wait_s, MAX_RESTART_AFTER_S)

    def _run_recorder(self, argument: object) -> bool:
        """Whether it finished its work."""
        ours, theirs = os.pipe()
        with os.fdopen(ours, "rb") as reports:
            with os.fdopen(theirs, "wb"):
                child = FORKER.start_child("recorder", RECORDER, argument, self._child_end, theirs)
            for line in reports:
                report = msgspec.json.decode(line, type=Report)
                self._problem = report.problem
                self.next_phase = report.next_phase or self.next_phase
                if report.not_written:
                    self._reported[report.start_ns] = report.not_written
        return child.wait()
