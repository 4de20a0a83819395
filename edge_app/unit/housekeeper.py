"""The recorder's background thread: recovery, deletion and dates never hold up the open trip."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from edge_app.config import Config
from edge_app.core.samples import Clock, TrialPhase
from edge_app.core.units import SECOND_NS
from edge_app.errors import SafeGapError
from edge_app.trial import current_phase
from edge_app.unit.recovery import recover
from edge_app.unit.retention import delete_expired, make_room
from edge_app.unit.trip_store import is_sealed, locked_store, numbered_trips
from edge_app.unit.utc import note_trusted_time, system_utc_offset_ns

PERIOD_S = 60.0
NEW_TIME_NS = 60 * SECOND_NS
LAST_ROUND_S = 2.0


class Housekeeper:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._log = config.log
        self._log_dir = Path(config.log.dir).expanduser()
        self._thread: threading.Thread | None = None
        self._began_s = time.monotonic()
        self._gps_offset_ns: int | None = None
        self._is_due = True
        self.next_phase: TrialPhase | None = None

    def add_gps_time(self, clock: Clock) -> None:
        before_ns, self._gps_offset_ns = self._gps_offset_ns, clock.utc_ns - clock.t_ns
        # Saved at once, or a unit that only ever makes short trips would stay in one phase.
        self._is_due |= before_ns is None or abs(self._gps_offset_ns - before_ns) > NEW_TIME_NS

    def tend(self, *, at_once: bool = False) -> None:
        now_s = time.monotonic()
        elapsed_s = now_s - self._began_s
        is_busy = self._thread and self._thread.is_alive()
        if is_busy or not (at_once or self._is_due or elapsed_s >= PERIOD_S):
            return
        self._began_s, self._is_due = now_s, False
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
        utc_s = None
        if offset_ns := system_utc_offset_ns() or self._gps_offset_ns:
            utc_ns = time.monotonic_ns() + offset_ns
            utc_s = utc_ns / SECOND_NS
            with suppress(OSError):
                note_trusted_time(self._log_dir, utc_ns)
        self.next_phase = current_phase(self._config)
        with suppress(OSError):
            delete_expired(self._log_dir, self._log.keep_days, elapsed_s, utc_s)
