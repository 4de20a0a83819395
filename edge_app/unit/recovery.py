"""Finds out what an unsealed trip holds, and seals it. A cut part-way only means doing it again."""

import fcntl
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from mcap.records import Attachment

from edge_app.core.outputs import Summary
from edge_app.core.samples import Start
from edge_app.drives.trip_log import decode_header, decode_message
from edge_app.drives.trip_log_chunks import SEAL, serialise, whole_chunks
from edge_app.drives.trip_log_records import End, Header, NotWritten, SystemClock
from edge_app.drives.trip_log_writer import TripWriter, boot_id
from edge_app.unit.durable import sync_path
from edge_app.unit.trip_digest import TripDigest
from edge_app.unit.trip_store import is_sealed, note_ending


@dataclass
class Survey:
    header: Header | None = None
    start: Start | None = None
    summary: Summary | None = None
    end: End | None = None
    records: int = 0  # Inputs and outputs, whether written or counted as not written.
    not_written: int = 0
    last_ns: int = 0
    last_channel: int = 0
    end_offset: int = 0
    unreadable: bytes = b""
    digest: TripDigest = field(default_factory=TripDigest)


def open_alone(trip: Path, mode: str = "r+b") -> BinaryIO:
    """Raises BlockingIOError while a recorder is writing the trip."""
    file: BinaryIO = trip.open(mode)  # type: ignore[assignment]
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        raise
    return file


def survey(trip: Path, file: BinaryIO) -> Survey:
    found = Survey()
    for chunk in whole_chunks(file):
        if found.end_offset == 0 and chunk.messages and b'"format_version"' in chunk.messages[0]:
            found.header = decode_header(trip, chunk.messages.pop(0))
        found.end_offset, found.last_ns = chunk.end_offset, max(found.last_ns, chunk.last_ns)
        found.last_channel = max(found.last_channel, chunk.last_channel)
        for data in chunk.messages:
            _add(found, decode_message(trip, data))
    file.seek(found.end_offset)
    tail = file.read()
    # Zeros, or the beginning of a seal, are no data.
    found.unreadable = b"" if SEAL.startswith(tail.rstrip(b"\0")) else tail
    return found


def _add(found: Survey, message: object) -> None:
    for record in message if isinstance(message, list) else [message]:
        found.digest.add(record)
    if isinstance(message, list):
        found.records += len(message)
    elif isinstance(message, NotWritten):
        found.records += message.records
        found.not_written += message.records
    elif isinstance(message, End):
        found.end = message
    elif not isinstance(message, SystemClock):
        found.records += 1
        if isinstance(message, Start):
            found.start = message
        elif isinstance(message, Summary):
            found.summary = message


def carry_on(file: BinaryIO, found: Survey) -> TripWriter:
    """Cuts the file back to its last whole chunk, and gives a writer that follows on."""
    os.ftruncate(file.fileno(), found.end_offset)
    return TripWriter(file, found.end_offset, found.last_channel)


def recover(trip: Path) -> None:
    with open_alone(trip) as file:
        if is_sealed(trip):
            return
        found = survey(trip, file)
        same_boot = found.header is not None and found.header.boot_id == boot_id()
        how = found.end.how if found.end else "recorder died" if same_boot else "power cut"
        end = End(found.last_ns, how, len(found.unreadable))
        if found.unreadable:
            _seal_a_copy(trip, file, found, end)
        else:
            writer = carry_on(file, found)
            if not found.end:
                writer.write(end)
            writer.seal()
    note_ending(trip, how, found.summary, found.not_written, found.digest)


def _seal_a_copy(trip: Path, file: BinaryIO, found: Survey, end: End) -> None:
    """The unreadable bytes go along as an attachment: whole chunks may lie beyond the damage."""
    draft = trip.with_suffix(".draft")
    attachment = Attachment(0, end.t_ns, "unreadable", "application/octet-stream", found.unreadable)
    try:
        with draft.open("wb") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy)
            copy.flush()
            writer = carry_on(copy, found)
            writer.write(end)
            writer.sync()
            writer.append(serialise(attachment))
            writer.seal()
        draft.replace(trip)
    finally:
        draft.unlink(missing_ok=True)
    sync_path(trip.parent)
