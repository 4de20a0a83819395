"""A recorded drive, whatever file it came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from edge_app.config import Config
from edge_app.core.outputs import Output
from edge_app.core.samples import Sample, Start
from edge_app.errors import SafeGapError


class NotADriveError(SafeGapError):
    """The file is something else altogether, as opposed to a drive with a fault in it."""


@dataclass(frozen=True)
class Drive:
    """`samples` may be read lazily, and once. The other fields are whole after that."""

    start: Start
    samples: Iterable[Sample]
    config: Config | None = None  # What the unit ran with; trip logs only.
    recorded: Sequence[Output] | None = None  # What the unit's engine put out; trip logs only.
    notes: list[str] = field(default_factory=list)  # What the user should know about the file.
    facts: dict[str, object] = field(default_factory=dict)  # For summary.json: UTC, the ending.
