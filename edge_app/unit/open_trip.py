"""The trip being recorded. It outlasts a failing disk, and counts what that cost."""

from contextlib import suppress
from pathlib import Path

from edge_app.config import Config
from edge_app.core.outputs import Summary
from edge_app.core.samples import Start
from edge_app.drives.trip_log_records import End, Ending, Logged, NotWritten, Remark
from edge_app.drives.trip_log_writer import TripWriter, boot_id, make_header
from edge_app.errors import SafeGapError
from edge_app.unit.durable import sync_path
from edge_app.unit.recovery import carry_on, open_alone, survey
from edge_app.unit.trip_digest import TripDigest
from edge_app.unit.trip_store import (
    changing_ledger,
    is_sealed,
    note_ending,
    numbered_trips,
    record_removals,
    remove_trip,
    trip_name,
    trips_dir,
)


class OpenTrip:
    def __init__(self, config: Config, model_sha256: str | None, start: Start) -> None:
        self.start = start
        self.not_written = 0
        self._config = config
        self._log_dir = Path(config.log.dir).expanduser()
        self._file: tuple[Path, TripWriter] | None = None
        # Held until they are on the disk, however long that takes.
        self._opening: list[Logged | Remark] = [
            make_header(start.t_ns, config, model_sha256),
            start,
        ]
        self._closing: list[Logged | Remark] = []
        self._waiting: list[Logged] = []
        self._remarks: list[Remark] = []
        self._next_index = 1  # The start is record 0.
        self._not_written_on_disk = 0
        self._last_ns = start.t_ns
        self._summary: Summary | None = None
        self._digest = TripDigest(phase=start.phase)
        self.ending: Ending | None = None
        self.private = False

    def adopt(self) -> None:
        """Takes the trip over from a recorder that died, if its file is fit to go on with."""
        with suppress(OSError, SafeGapError):
            for _, path in numbered_trips(self._log_dir)[-1:]:
                if is_sealed(path):
                    return
                file = open_alone(path)
                found = survey(path, file)
                is_ours = found.header and found.header.boot_id == boot_id()
                if not is_ours or found.start != self.start or found.unreadable or found.end:
                    file.close()
                    return
                self._file, self._opening = (path, carry_on(file, found)), []
                self._next_index, self._digest = found.records, found.digest
                self.not_written = self._not_written_on_disk = found.not_written

    def add(self, index: int, records: list[Logged]) -> None:
        """`index` is the first record's place in the trip, so a jump shows how many were lost."""
        if self.private:
            return
        self.not_written += max(0, index - self._next_index)
        self._next_index = index + len(records)
        for record in records:
            self._digest.add(record)
            if isinstance(record, Summary):
                self._summary = record
                self._closing.append(record)
            elif not isinstance(record, Start):
                self._waiting.append(record)
        if records:
            self._last_ns = max(self._last_ns, records[-1].t_ns)

    def remark(self, remark: Remark) -> None:
        self._digest.add(remark)
        self._remarks.append(remark)

    def end(self, how: Ending) -> None:
        self.ending = how
        self._closing.append(End(self._last_ns, how))

    def sync(self) -> None:
        """Seals a trip that has ended. After an OSError it may be called again."""
        waiting, remarks, self._waiting, self._remarks = self._waiting, self._remarks, [], []
        if self.private:
            self._erase()
            return
        try:
            self._file = path, writer = self._file or self._create()
            writer.write(*self._opening)
            if missing := self.not_written - self._not_written_on_disk:
                writer.write(NotWritten(waiting[0].t_ns if waiting else self._last_ns, missing))
            writer.write(*remarks, *waiting, *self._closing)
            writer.sync()
        except OSError:
            self.not_written += len(waiting)
            raise
        self._opening, self._closing, self._not_written_on_disk = [], [], self.not_written
        if self.ending:
            writer.seal()
            with suppress(OSError):  # The log itself says the same.
                note_ending(path, self.ending, self._summary, self.not_written, self._digest)

    def _erase(self) -> None:
        if self._file:
            path, writer = self._file
            remove_trip(path, "private")  # Never sealed, so the uploader never saw it.
            self._file = None
            writer.close()
            with suppress(OSError):  # The housekeeper tries again.
                record_removals(self._log_dir)

    def _create(self) -> tuple[Path, TripWriter]:
        folder = trips_dir(self._log_dir)
        path = None
        try:
            with changing_ledger(self._log_dir) as ledger:
                ledger.last_trip_number += 1
                path = folder / trip_name(self._config.unit.id, ledger.last_trip_number)
                file = open_alone(path, "xb")
                sync_path(folder)
        except OSError:
            if path:  # Or each try on a full disk would use up a number.
                path.unlink(missing_ok=True)
            raise
        return path, TripWriter(file)
