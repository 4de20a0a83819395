"""The alert loop's end of the pipe to the recorder. It never waits, whatever the disk does."""

import os
import select
import subprocess
import time
from contextlib import suppress

import msgspec

from edge_app.config import Config
from edge_app.core.samples import Record
from edge_app.unit.processes import start_child

MAX_BACKLOG_BYTES = 8 * 1024 * 1024  # About six minutes with every sensor fitted.
CLOSE_TIMEOUT_S = 5.0


class RecorderLink:
    def __init__(self, config: Config, model_sha256: str | None) -> None:
        child_end, self._pipe = os.pipe()
        self._child = start_child("edge_app.unit.recorder", (config, model_sha256), child_end, None)
        os.close(child_end)
        os.set_blocking(self._pipe, False)
        self._encode_lines = msgspec.json.Encoder().encode_lines
        self._backlog = bytearray()
        self.records: list[Record] = []  # The loop appends; `flush` sends them on.
        self.dropped_records = 0

    def flush(self) -> None:
        if len(self._backlog) < MAX_BACKLOG_BYTES:
            self._backlog += self._encode_lines(self.records)
        else:
            self.dropped_records += len(self.records)
        self.records.clear()
        try:
            del self._backlog[: os.write(self._pipe, self._backlog)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.dropped_records += self._backlog.count(b"\n")
            self._backlog.clear()

    def close(self) -> bool:
        """True if everything reached the disk."""
        deadline_s = time.monotonic() + CLOSE_TIMEOUT_S
        self.flush()
        while self._backlog and (left_s := deadline_s - time.monotonic()) > 0:
            select.select([], [self._pipe], [], left_s)
            self.flush()
        self.dropped_records += self._backlog.count(b"\n")
        os.close(self._pipe)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(max(0.5, deadline_s - time.monotonic()))
        return self._child.returncode == 0 and not self.dropped_records
