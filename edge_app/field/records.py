"""What the technician's commands found, kept for the fleet. The heartbeat carries the latest."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import msgspec

from edge_app.unit.durable import replace_file

RecordKind: TypeAlias = Literal["calibrate", "doctor", "handover"]
RECORDS_FOLDER = "records"
FORMAT_VERSION = 1


def save_record(log_dir: Path, kind: RecordKind, content: object) -> Path:
    """`content` is a dict or a Struct."""
    path = log_dir / RECORDS_FOLDER / f"{kind}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    record = {"format_version": FORMAT_VERSION} | msgspec.to_builtins(content)
    replace_file(path, msgspec.json.format(msgspec.json.encode(record)))
    return path


def read_records(log_dir: Path) -> dict[str, dict[str, Any]]:
    """By kind. A damaged one is left out, since it must not hold up the heartbeat."""
    records = {}
    for kind in get_args(RecordKind):
        with suppress(OSError, ValueError):
            saved = (log_dir / RECORDS_FOLDER / f"{kind}.json").read_bytes()
            records[kind] = msgspec.json.decode(saved, type=dict[str, Any])
    return records
