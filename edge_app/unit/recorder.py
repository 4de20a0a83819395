"""The recorder process: batches on stdin become trip logs, synced within a second.

It ends when stdin does, so it seals the trip even if the daemon is killed outright.
"""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from edge_app.config import Config
from edge_app.core.calibration import Calibration
from edge_app.core.outputs import Calibrated, PowerState, Summary
from edge_app.core.samples import Clock
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.drives.trip_log_records import Ending, SystemClock
from edge_app.unit.calibration_file import save_calibration
from edge_app.unit.housekeeper import Housekeeper
from edge_app.unit.open_trip import OpenTrip
from edge_app.unit.recorder_messages import Batch, Report
from edge_app.unit.utc import system_utc_offset_ns

# Batches come every 0.1 s, so this syncs every 0.8 s and leaves the disk 0.2 s.
SYNC_PERIOD_NS = 750 * MILLISECOND_NS
CLOCK_PERIOD_NS = 60 * SECOND_NS
MAX_UNSEALED_TRIPS = 16
ENDINGS: dict[str, Ending] = {
    "the car is parked": "parked",
    "the ignition is off": "ignition",
    "the battery is low": "battery",
}


class Recorder:
    def __init__(
        self, config: Config, model_sha256: str | None, report: Callable[[Report], None]
    ) -> None:
        self._config = config
        self._log_dir = Path(config.log.dir).expanduser()
        self._model_sha256 = model_sha256
        self._report = report
        self._housekeeper = Housekeeper(config)
        self._trip: OpenTrip | None = None
        self._unsealed: deque[OpenTrip] = deque(maxlen=MAX_UNSEALED_TRIPS)
        self._ending: Ending = "stopped"
        self._calibration: Calibration | None = None  # Not saved yet.
        self._sync_due_ns = self._clock_due_ns = 0
        self._asked_off = False

    def write(self, batch: Batch) -> None:
        if self._trip and self._trip.start != batch.start:
            self._end("recorder died")  # Its summary went down with an earlier recorder.
        if batch.start:
            if not self._trip:
                self._trip = OpenTrip(self._config, self._model_sha256, batch.start)
                self._ending, self._sync_due_ns, self._clock_due_ns = "stopped", 0, 0
                if batch.index:
                    self._trip.adopt()
            self._add(self._trip, batch)
        if batch.t_ns >= self._sync_due_ns:
            self._sync_due_ns = batch.t_ns + SYNC_PERIOD_NS
            has_ended = bool(self._unsealed)  # So the next trip's phase is fresh.
            self._housekeeper.tend(at_once=not self._sync() or has_ended)
        # Asked for from here, so that the power never goes before the trip is sealed.
        if (batch.switch_off and self._trip is None) != self._asked_off:
            self._asked_off = not self._asked_off
            self._ask_for_power_off(self._asked_off)

    def close(self) -> None:
        self._end("daemon died")
        self._sync()
        self._housekeeper.close()

    def _add(self, trip: OpenTrip, batch: Batch) -> None:
        if batch.private and not trip.private:
            trip.private, self._sync_due_ns = True, 0
        trip.add(batch.index, batch.records)
        if batch.t_ns >= self._clock_due_ns and (offset_ns := system_utc_offset_ns()):
            self._clock_due_ns = batch.t_ns + CLOCK_PERIOD_NS
            trip.remark(SystemClock(batch.t_ns, batch.t_ns + offset_ns))
        for record in batch.records:
            if isinstance(record, Clock):
                self._housekeeper.add_gps_time(record)
            elif isinstance(record, Calibrated):
                self._calibration = record.calibration
            elif isinstance(record, PowerState):
                self._ending = ENDINGS.get(record.reason, "stopped")
            elif isinstance(record, Summary):
                self._end(self._ending)

    def _end(self, how: Ending) -> None:
        if self._trip:
            self._trip.end(how)
            self._unsealed.append(self._trip)
            self._trip, self._sync_due_ns = None, 0

    def _sync(self) -> bool:
        problem, phase = None, self._housekeeper.next_phase
        for trip in [*self._unsealed, *filter(None, [self._trip])]:
            try:
                trip.sync()
                if trip.ending:
                    self._unsealed.remove(trip)
            except OSError as error:
                problem = f"{self._log_dir}: {error.strerror}"
            self._report(Report(trip.start.t_ns, trip.not_written, problem, phase))
        if not self._trip and not self._unsealed:
            # A recorder that starts between trips is well too.
            self._report(Report(0, 0, None, phase))
        if self._calibration:
            with suppress(OSError):  # Tried again at the next sync.
                save_calibration(self._log_dir, self._calibration)
                self._calibration = None
        return problem is None

    def _ask_for_power_off(self, wanted: bool) -> None:
        request = Path(self._config.power.off_request)
        try:
            if wanted:
                request.parent.mkdir(parents=True, exist_ok=True)
                request.touch()
            else:
                request.unlink(missing_ok=True)
        except OSError as error:
            problem = f"cannot power off: {request}: {error.strerror}; check power.off_request"
            with suppress(OSError):
                print(f"safegap: {problem}", file=sys.stderr, flush=True)


def main(argument: bytes) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals every process of a service.
    os.umask(0o027)  # A log tells where and how someone drove.
    last_report = None

    def report(latest: Report) -> None:
        nonlocal last_report
        if latest != last_report:  # Each line wakes a thread of the alert process.
            last_report = latest
            with suppress(OSError):
                os.write(sys.stdout.fileno(), msgspec.json.encode(latest) + b"\n")

    config, model_sha256 = msgspec.json.decode(argument, type=tuple[Config, str | None])
    recorder = Recorder(config, model_sha256, report)
    decode = msgspec.json.Decoder(Batch).decode
    for line in sys.stdin.buffer:
        try:
            batch = decode(line)
        except ValueError:  # Half of it went with a process that died. The next one counts it.
            continue
        recorder.write(batch)
    recorder.close()
