"""Reads trip logs: every input and output of the engine, as JSON messages in an MCAP file."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from statistics import median_low
from typing import Any

import msgspec
from mcap.writer import MCAP0_MAGIC

from edge_app.config import Config
from edge_app.core.outputs import Output
from edge_app.core.samples import Clock, Sample, Start
from edge_app.drives.drive import Drive, NotADriveError
from edge_app.drives.trip_log_chunks import OPENING, SEAL, whole_chunks
from edge_app.drives.trip_log_columns import Samples, from_columns
from edge_app.drives.trip_log_records import (
    FORMAT_VERSION,
    End,
    Header,
    NotWritten,
    Remark,
    SystemClock,
    Versioned,
)
from edge_app.errors import SafeGapError

SUFFIX = ".mcap"
UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ABRUPT_ENDINGS = ("power cut", "daemon died", "recorder died")

_DECODER: msgspec.json.Decoder[Any] = msgspec.json.Decoder(Start | Output | Remark | Samples)


def decode_message(path: Path, data: bytes) -> Any:
    """A record, or for a `Samples` message a list of them."""
    try:
        message = _DECODER.decode(data)
        return from_columns(message) if type(message) is Samples else message
    except ValueError as error:
        raise SafeGapError(f"{path} has an unknown record ({error}); upgrade") from None


def decode_header(path: Path, data: bytes) -> Header:
    try:
        found = msgspec.json.decode(data, type=Versioned).format_version
        if found != FORMAT_VERSION:
            raise SafeGapError(f"{path} has log format {found}; upgrade SafeGap to read it")
        return msgspec.json.decode(data, type=Header)
    except ValueError:
        raise SafeGapError(f"{path} has no header, so it holds no drive") from None


def read_trip_log(path: Path) -> Drive:
    """Reads a sealed or unsealed log, up to the first damage."""
    reading = _Reading(path)
    messages = reading.messages()
    if (first := next(messages, None)) is None:
        with path.open("rb") as file:
            opening = file.read(len(OPENING))
        if opening.startswith(MCAP0_MAGIC) and not OPENING.startswith(opening.rstrip(b"\0")):
            raise NotADriveError(f"{path} is not a SafeGap trip log; name one from its log.dir")
        raise SafeGapError(f"{path} is cut or damaged before its first record; nothing can be read")
    header = decode_header(path, first)
    reading.facts |= {"software": header.software, "model_sha256": header.model_sha256}
    try:
        config = msgspec.json.decode(header.config, type=Config)
    except msgspec.DecodeError as error:
        raise SafeGapError(f"{path} has an unknown setting ({error}); upgrade") from None
    start = decode_message(path, data) if (data := next(messages, None)) else None
    if not isinstance(start, Start):
        raise SafeGapError(f"{path} ends before its first sample; nothing can be read")
    samples = chain.from_iterable(reading.batches(start, messages))
    return Drive(start, samples, config, reading.recorded, reading.notes, reading.facts)


class _Reading:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._ends_in_seal = False
        self._utc_offsets_ns: dict[str, list[int]] = {"gps": [], "system clock": []}
        self.recorded: list[Output] = []
        self.notes: list[str] = []
        self.facts: dict[str, object] = {}

    def messages(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            end_offset = 0
            for chunk in whole_chunks(file):
                end_offset = chunk.end_offset
                yield from chunk.messages
            file.seek(end_offset)
            self._ends_in_seal = file.read(len(SEAL)) == SEAL

    def batches(self, start: Start, messages: Iterator[bytes]) -> Iterator[list[Sample]]:
        end, not_written = None, 0
        for data in messages:
            message = decode_message(self._path, data)
            if type(message) is list:
                clocks = [sample for sample in message if type(sample) is Clock]
                self._utc_offsets_ns["gps"] += [clock.utc_ns - clock.t_ns for clock in clocks]
                yield message
            elif isinstance(message, SystemClock):
                self._utc_offsets_ns["system clock"].append(message.utc_ns - message.t_ns)
            elif isinstance(message, NotWritten):
                not_written += message.records
            elif isinstance(message, End):
                end = message
            else:
                self.recorded.append(message)
        self._add_utc(start)
        self.facts |= {"ended": end.how if end else None, "records_not_written": not_written}
        if end and end.unreadable_bytes:
            self.notes.append(f"the log's last {end.unreadable_bytes:,} bytes could not be read")
        elif not self._ends_in_seal:
            self.notes.append(
                "the log is unsealed or damaged; everything before that point was read"
            )
        if end and end.how in ABRUPT_ENDINGS:
            self.notes.append(f"the trip ended abruptly: {end.how}")
        if not_written:
            self.notes.append(f"the unit could not write {not_written:,} records of this trip")

    def _add_utc(self, start: Start) -> None:
        """One offset dates the whole trip. The median, as a receiver's first times can be wrong."""
        self.facts |= {"start_utc": None, "utc_source": None}
        for source, offsets_ns in self._utc_offsets_ns.items():
            if offsets_ns:
                since_epoch = timedelta(microseconds=(start.t_ns + median_low(offsets_ns)) // 1000)
                start_utc = (UNIX_EPOCH + since_epoch).isoformat(timespec="milliseconds")
                self.facts |= {"start_utc": start_utc, "utc_source": source}
                return
