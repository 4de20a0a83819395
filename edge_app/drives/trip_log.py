"""Trip logs: every input and output of the engine, as JSON messages in an MCAP file."""

import os
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

import msgspec
from mcap.records import McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from mcap.writer import IndexType, Writer

from edge_app.config import Config
from edge_app.core.outputs import Output
from edge_app.core.samples import Sample, Start
from edge_app.drives.drive import Drive, NotADriveError
from edge_app.errors import SafeGapError

FORMAT_VERSION = 1
SUFFIX = ".mcap"
METADATA_NAME = "safegap"
MAX_RECORD_BYTES = 64 * 1024 * 1024

Logged: TypeAlias = Sample | Output


class TripWriter:
    def __init__(self, path: Path, config: Config, model_sha256: str | None) -> None:
        self._file = path.open("xb")
        # Indexes would outweigh the data, with a chunk each second; viewers read the file through.
        self._mcap = Writer(self._file, index_types=IndexType.NONE)
        self._channels: dict[type[Logged], int] = {}
        self._encode = msgspec.json.Encoder().encode
        self._mcap.start(library="safegap")
        self._mcap.add_metadata(
            METADATA_NAME,
            {
                "format_version": str(FORMAT_VERSION),
                "software": version("safegap"),
                "config": self._encode(config).decode(),
                "model_sha256": model_sha256 or "",
            },
        )

    def write(self, record: Logged) -> None:
        channel = self._channels.get(type(record)) or self._open_channel(type(record))
        self._mcap.add_message(channel, record.t_ns, self._encode(record), record.t_ns)

    def sync(self) -> None:
        self._mcap.flush()  # type: ignore[no-untyped-call]
        os.fsync(self._file.fileno())
        # The writer keeps a note of every chunk even for an index that it will not write.
        self._mcap._Writer__chunk_indices.clear()  # type: ignore[attr-defined]

    def seal(self) -> None:
        self._mcap.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()

    def _open_channel(self, kind: type[Logged]) -> int:
        name = kind.__name__
        definitions = msgspec.json.schema(kind)["$defs"]
        schema = self._encode(definitions.pop(name) | {"$defs": definitions})
        schema_id = self._mcap.register_schema(f"safegap.{name}", "jsonschema", schema)
        topic = f"/{'input' if issubclass(kind, Sample) else 'output'}/{name}"
        self._channels[kind] = self._mcap.register_channel(topic, "json", schema_id)
        return self._channels[kind]


def read_trip_log(path: Path) -> Drive:
    """Reads a sealed or unsealed log, up to the first damage."""
    notes: list[str] = []
    records = _whole_records(path, notes)
    header = next((r for r in records if isinstance(r, Metadata | Message)), None)
    if header is None:
        raise SafeGapError(f"{path} is cut or damaged before its first record; nothing can be read")
    if not isinstance(header, Metadata) or header.name != METADATA_NAME:
        raise NotADriveError(f"{path} is not a SafeGap trip log; name one from the unit's log.dir")
    config = _recorded_config(path, header.metadata)
    recorded: list[Output] = []
    samples = _samples(path, records, recorded)
    start = next(samples, None)
    if not isinstance(start, Start):
        raise SafeGapError(f"{path} ends before its first sample; nothing can be read")
    return Drive(start, samples, config, recorded, notes)


def _recorded_config(path: Path, metadata: dict[str, str]) -> Config:
    if (found := metadata.get("format_version")) != str(FORMAT_VERSION):
        raise SafeGapError(f"{path} has log format {found}; upgrade SafeGap to read it")
    try:
        return msgspec.json.decode(metadata.get("config", ""), type=Config)
    except msgspec.DecodeError as error:
        raise SafeGapError(f"{path} has a damaged header ({error}); copy it again") from None


def _samples(path: Path, records: Iterator[McapRecord], recorded: list[Output]) -> Iterator[Sample]:
    decode = msgspec.json.Decoder(Logged).decode
    for record in records:
        if isinstance(record, Message):
            try:
                logged = decode(record.data)
            except msgspec.DecodeError as error:
                raise SafeGapError(f"{path} has an unknown record ({error}); upgrade") from None
            if isinstance(logged, Sample):
                yield logged
            else:
                recorded.append(logged)


def _whole_records(path: Path, notes: list[str]) -> Iterator[McapRecord]:
    with path.open("rb") as file:
        reader = StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
        try:
            yield from reader.records
        except OSError:
            raise
        except Exception:  # A cut surfaces as an mcap, zstd, struct or Unicode error, by its place.
            notes.append("the log is unsealed or damaged; everything before that point was read")
