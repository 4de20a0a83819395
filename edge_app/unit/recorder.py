"""The recorder process: JSON lines on stdin become trip logs, synced every second.

It ends when stdin does, so it seals the trip even if the daemon is killed outright.
"""

import os
import re
import secrets
import signal
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from edge_app.config import Config
from edge_app.core.outputs import Calibrated, PowerState, Summary
from edge_app.core.samples import Start
from edge_app.core.units import MILLISECOND_NS
from edge_app.drives.trip_log import SUFFIX, Logged, TripWriter
from edge_app.unit.calibration_file import save_calibration

# Records reach this process up to 0.1 s late, and all must be on the disk within a second.
SYNC_PERIOD_NS = 800 * MILLISECOND_NS


def trips_dir(config: Config) -> Path:
    return Path(config.log.dir).expanduser() / "trips"


def next_trip_path(folder: Path) -> Path:
    """A counter and a random part, never a date: a Pi can boot twice at the same clock time."""
    numbers = [
        int(found[1]) for p in folder.iterdir() if (found := re.match(r"trip-(\d+)-", p.name))
    ]
    return folder / f"trip-{max(numbers, default=0) + 1:06d}-{secrets.token_hex(4)}{SUFFIX}"


class Recorder:
    def __init__(self, config: Config, model_sha256: str | None) -> None:
        self._config = config
        self._model_sha256 = model_sha256
        self._trip: TripWriter | None = None
        self._synced_ns = 0
        self._wants_off = self._asked_off = False
        self.failed = False

    def write(self, record: Logged) -> None:
        try:
            self._write(record)
            if isinstance(record, Calibrated):
                save_calibration(trips_dir(self._config).parent, record.calibration)
        except OSError as error:
            self._trip, self.failed = None, True
            _say(
                f"safegap: this trip is not being logged: {trips_dir(self._config)}: "
                f"{error.strerror}; check log.dir and the disk"
            )
        if isinstance(record, PowerState):
            self._wants_off = record.switch_off
        # Asked for from here, so that the power never goes before the trip is sealed.
        if (self._wants_off and self._trip is None) != self._asked_off:
            self._asked_off = not self._asked_off
            self._ask_for_power_off(self._asked_off)

    def _ask_for_power_off(self, wanted: bool) -> None:
        request = Path(self._config.power.off_request)
        try:
            if wanted:
                request.parent.mkdir(parents=True, exist_ok=True)
                request.touch()
            else:
                request.unlink(missing_ok=True)
        except OSError as error:
            _say(f"safegap: cannot power off: {request}: {error.strerror}; check power.off_request")

    def seal(self) -> None:
        trip, self._trip = self._trip, None
        if trip:
            trip.seal()

    def _write(self, record: Logged) -> None:
        if isinstance(record, Start):
            self.seal()
            self._trip = self._open_trip()
        if self._trip is None:
            return
        self._trip.write(record)
        if isinstance(record, Summary):
            self.seal()
        elif record.t_ns - self._synced_ns >= SYNC_PERIOD_NS:
            self._synced_ns = record.t_ns
            self._trip.sync()

    def _open_trip(self) -> TripWriter:
        folder = trips_dir(self._config)
        folder.mkdir(parents=True, exist_ok=True)
        trip = TripWriter(next_trip_path(folder), self._config, self._model_sha256)
        folder_fd = os.open(folder, os.O_RDONLY)
        os.fsync(folder_fd)  # Or a power cut could lose the file's name, and the file with it.
        os.close(folder_fd)
        return trip


def _say(line: str) -> None:
    with suppress(OSError):
        print(line, file=sys.stderr, flush=True)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals every process of a service.
    os.umask(0o027)  # A log tells where and how someone drove.
    recorder = Recorder(*msgspec.json.decode(sys.argv[1], type=tuple[Config, str | None]))
    decode = msgspec.json.Decoder(Logged).decode
    for line in sys.stdin.buffer:
        if line.endswith(b"\n"):
            recorder.write(decode(line))
    recorder.seal()
    sys.exit(recorder.failed)


if __name__ == "__main__":
    main()
