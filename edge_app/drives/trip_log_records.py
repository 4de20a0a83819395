"""What a trip log says about itself, beside the engine's inputs and outputs."""

from typing import Literal, TypeAlias

from msgspec import Struct

from edge_app.core.outputs import Output
from edge_app.core.samples import Record, Sample

FORMAT_VERSION = 1

Logged: TypeAlias = Sample | Output
Ending: TypeAlias = Literal[
    "stopped", "parked", "ignition", "battery", "power cut", "daemon died", "recorder died"
]


class Versioned(Struct):
    """The part of the header that every format will keep."""

    format_version: int


class Header(Record, frozen=True):
    format_version: int
    software: str
    config: str  # As JSON, with every default filled in.
    model_sha256: str | None
    boot_id: str | None  # Tells a power cut from a killed process afterwards.


class SystemClock(Record, frozen=True):
    """The UTC time at `t_ns`, by a system clock that was synchronised."""

    utc_ns: int


class NotWritten(Record, frozen=True):
    """This many inputs and outputs are missing just before here."""

    records: int


class End(Record, frozen=True):
    how: Ending
    unreadable_bytes: int = 0  # Found after the last whole chunk, and kept as an attachment.


Remark: TypeAlias = Header | SystemClock | NotWritten | End
