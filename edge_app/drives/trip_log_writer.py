"""Appends to a trip log, a whole chunk at a time or not at all."""

import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, Self

import msgspec
from mcap.records import Channel, McapRecord, Message, Schema

from edge_app.config import Config
from edge_app.core.outputs import Output
from edge_app.core.samples import Start
from edge_app.drives.trip_log_chunks import OPENING, SEAL, pack_chunk
from edge_app.drives.trip_log_columns import KINDS, to_columns
from edge_app.drives.trip_log_records import FORMAT_VERSION, Header, Logged, Remark

_IN_COLUMNS = frozenset(KINDS.values())


@cache
def boot_id() -> str | None:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return None


def make_header(t_ns: int, config: Config, model_sha256: str | None) -> Header:
    as_json = msgspec.json.encode(config.for_the_record()).decode()
    return Header(t_ns, FORMAT_VERSION, version("safegap"), as_json, model_sha256, boot_id())


class TripWriter:
    def __init__(self, file: BinaryIO, end_offset: int = 0, last_channel: int = 0) -> None:
        """Carries on from `end_offset`, where the file's last whole chunk ends."""
        self._file = file
        self._end_offset = end_offset
        self._channel_base = last_channel
        self._channels: dict[type, int] = {}
        self._waiting: list[Logged | Remark] = []

    @classmethod
    def create(cls, path: Path, config: Config, model_sha256: str | None) -> Self:
        writer = cls(path.open("xb"))
        writer.write(make_header(0, config, model_sha256))
        return writer

    def write(self, *records: Logged | Remark) -> None:
        self._waiting += records

    def sync(self) -> None:
        """If this fails, what was waiting is gone, the file is as before, and writing may go on."""
        records, self._waiting = self._waiting, []
        if not records:
            return
        channels = dict(self._channels)
        samples: list[Any] = [record for record in records if type(record) in _IN_COLUMNS]
        messages = [(record.t_ns, record) for record in records if type(record) not in _IN_COLUMNS]
        if samples:
            after_start = sum(isinstance(record, Header | Start) for record in records)
            messages.insert(after_start, (max(s.t_ns for s in samples), to_columns(samples)))
        content: list[McapRecord] = []
        for t_ns, message in messages:
            kind = type(message)
            if kind not in channels:
                channels[kind] = self._channel_base + len(channels) + 1
                content += _declare(kind, channels[kind])
            content.append(Message(channels[kind], t_ns, msgspec.json.encode(message), t_ns, 0))
        times_ns = [t_ns for t_ns, _ in messages]
        chunk = pack_chunk(content, min(times_ns), max(times_ns))
        self.append(chunk if self._end_offset else OPENING + chunk)
        self._channels = channels

    def seal(self) -> None:
        """Two syncs, so that no cut leaves a seal behind a chunk that never reached the disk."""
        self.sync()
        self.append(SEAL)
        self.close()

    def close(self) -> None:
        self._file.close()

    def append(self, data: bytes) -> None:
        fd, done = self._file.fileno(), 0
        try:
            while done < len(data):
                done += os.pwrite(fd, data[done:], self._end_offset + done)
            os.fsync(fd)
        except OSError:
            with suppress(OSError):
                os.ftruncate(fd, self._end_offset)
            raise
        self._end_offset += done


def _declare(kind: type, channel: int) -> list[McapRecord]:
    name = kind.__name__
    group = "output" if issubclass(kind, Output) else "log" if issubclass(kind, Remark) else "input"
    definitions = msgspec.json.schema(kind)["$defs"]
    schema = msgspec.json.encode(definitions.pop(name) | {"$defs": definitions})
    return [
        Schema(id=channel, data=schema, encoding="jsonschema", name=f"safegap.{name}"),
        Channel(channel, f"/{group}/{name}", "json", {}, channel),
    ]
