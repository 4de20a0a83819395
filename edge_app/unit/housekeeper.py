"""The recorder's background thread: recovery and deletion never hold up the trip being written."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from edge_app.config import LogConfig
from edge_app.core.units import SECOND_NS
from edge_app.errors import SafeGapError
from edge_app.unit.recovery import recover
from edge_app.unit.retention import delete_expired, make_room
from edge_app.unit.trip_store import is_sealed, locked_store, numbered_trips
from edge_app.unit.utc import system_utc_offset_ns

PERIOD_S = 60.0
LAST_ROUND_S = 2.0


class Housekeeper:
    def __init__(self, log: LogConfig) -> None:
        self._log = log
        self._log_dir = Path(log.dir).expanduser()
        self._thread: threading.Thread | None = None
        self._began_s = time.monotonic()
        self.gps_offset_ns: int | None = None

    def tend(self, *, at_once: bool = False) -> None:
        now_s = time.monotonic()
        elapsed_s = now_s - self._began_s
        if self._thread and (self._thread.is_alive() or not (at_once or elapsed_s >= PERIOD_S)):
            return
        self._began_s = now_s
        self._thread = threading.Thread(target=self._round, args=(elapsed_s,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread:
            self._thread.join(LAST_ROUND_S)

    def _round(self, elapsed_s: float) -> None:
        """What fails is tried again next time. The recorder itself reports a bad disk."""
        with suppress(OSError):
            make_room(self._log_dir, self._log.min_free_mb * 1_000_000)
        with suppress(OSError):
            with locked_store(self._log_dir):  # A new trip has its own lock by the time it is seen.
                trips = numbered_trips(self._log_dir)
            for _, trip in trips:
                if not is_sealed(trip):
                    with suppress(OSError, SafeGapError):  # In use, or from a later version.
                        recover(trip)
        offset_ns = system_utc_offset_ns() or self.gps_offset_ns
        utc_s = (time.monotonic_ns() + offset_ns) / SECOND_NS if offset_ns else None
        with suppress(OSError):
            delete_expired(self._log_dir, self._log.keep_days, elapsed_s, utc_s)
