"""Writes to a file or terminal without ever making the alert loop wait for it."""

import os
import threading
from contextlib import suppress
from queue import SimpleQueue

MAX_WAITING_WRITES = 10_000  # Past this, nobody is reading, and new lines are dropped.


class BackgroundWriter:
    """Gathers text, and hands it to a thread at each `flush`.

    Waking the thread for every line would have it contend for the GIL just as a pin is due.
    """

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._lines: list[str] = []
        self._queue: SimpleQueue[bytes] = SimpleQueue()
        self._thread = threading.Thread(target=self._drain, name="writer", daemon=True)
        self._thread.start()

    def write_line(self, line: str) -> None:
        self._lines.append(line)

    def flush(self) -> None:
        if not self._lines:
            return
        if self._queue.qsize() < MAX_WAITING_WRITES:
            self._queue.put(("\n".join(self._lines) + "\n").encode(errors="replace"))
        self._lines.clear()

    def close(self) -> None:
        self.flush()
        self._queue.put(b"")
        self._thread.join(timeout=1)

    def _drain(self) -> None:
        while data := self._queue.get():
            with suppress(OSError):  # A closed terminal or a full disk must not stop the warnings.
                while data:
                    data = data[os.write(self._fd, data) :]
