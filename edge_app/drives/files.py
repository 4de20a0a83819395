"""Which files are drives, and which reader each kind takes."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from edge_app.drives import trip_log
from edge_app.drives.drive import Drive, NotADriveError
from edge_app.drives.drive_csv import check_drive_csv_header, read_drive_csv
from edge_app.errors import SafeGapError


class Kind(NamedTuple):
    read: Callable[[Path], Drive]
    # Raises NotADriveError from the file's first bytes. None: read only when named.
    peek: Callable[[Path], object] | None


KINDS = {
    ".csv": Kind(read_drive_csv, check_drive_csv_header),
    ".tsv": Kind(read_drive_csv, check_drive_csv_header),
    ".txt": Kind(read_drive_csv, None),  # How Excel names a tab-separated file, but mostly prose.
    trip_log.SUFFIX: Kind(trip_log.read_trip_log, trip_log.read_trip_log),
}


def read_drive(path: Path) -> Drive:
    kind = KINDS.get(path.suffix.lower())
    if kind is None:
        raise NotADriveError(f"{path} is not a drive; name a file that ends in {', '.join(KINDS)}")
    return kind.read(path)


def is_meant_as_drive(path: Path) -> bool:
    """For a file met in a folder. A faulty or unreadable one counts, so that it gets reported."""
    kind = KINDS.get(path.suffix.lower())
    if kind is None or kind.peek is None:
        return False
    try:
        kind.peek(path)
    except (SafeGapError, OSError) as error:
        return not isinstance(error, NotADriveError)
    return True
