"""Keeps a reader running in a process of its own, where it can block or crash and harm nothing."""

import os
import subprocess
import threading
import time

import msgspec

from edge_app.config import Config
from edge_app.core.samples import Note, Sample, Source
from edge_app.core.units import SECOND_NS
from edge_app.unit.processes import start_child

# An ELM327 searching every protocol, on a slow Pi, needs most of this.
START_DEADLINE_NS = 25 * SECOND_NS
SILENCE_DEADLINE_NS = 2 * SECOND_NS
CHECK_PERIOD_S = 0.5
FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 4.0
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
        self._closing = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, name=source, daemon=True)
        self._supervisor.start()

    def fileno(self) -> int:
        return self._pipe

    def read(self, now_ns: int) -> list[Sample]:
        lines, _, self._pending = (self._pending + os.read(self._pipe, 4096)).rpartition(b"\n")
        self._heard_ns = now_ns
        samples: list[Sample] = self._decode_lines(lines)
        return samples

    def close(self) -> None:
        self._closing.set()
        self._supervisor.join(timeout=2)

    def _supervise(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closing.is_set():
            started_ns = time.monotonic_ns()
            try:
                self._run_child(started_ns)
            except OSError as error:
                self._note(f"its process cannot start: {error.strerror}")
            if self._heard_ns - started_ns > STEADY_AFTER_NS:
                retry_s = FIRST_RETRY_S
            self._closing.wait(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _run_child(self, started_ns: int) -> None:
        argument = (self._source, self._config)
        with start_child(
            "edge_app.sensors.child", argument, subprocess.PIPE, self._child_end
        ) as child:
            while not self._closing.wait(CHECK_PERIOD_S) and child.poll() is None:
                if self._heard_ns > started_ns:
                    deadline_ns = self._heard_ns + SILENCE_DEADLINE_NS
                else:
                    deadline_ns = started_ns + START_DEADLINE_NS
                if time.monotonic_ns() > deadline_ns:
                    self._note("stopped answering")
                    break
            child.kill()

    def _note(self, text: str) -> None:
        note = Note(time.monotonic_ns(), self._source, text)
        os.write(self._child_end, msgspec.json.encode(note) + b"\n")
