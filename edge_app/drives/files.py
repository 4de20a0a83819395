"""Which files are drives, and which reader each kind takes."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from edge_app.config import Config
from edge_app.drives import trip_log
from edge_app.drives.drive import Drive, NotADriveError
from edge_app.drives.drive_csv import check_drive_csv_header, read_drive_csv
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.errors import SafeGapError


class Kind(NamedTuple):
    read: Callable[[Path, Config | None], Drive]
    # Raises NotADriveError, reading no more than it must. None: read only when named.
    peek: Callable[[Path], object] | None


# python-can and cantools are slow to import, so only a CAN log pays for them.
def _read_can_log(path: Path, config: Config | None) -> Drive:
    from edge_app.drives.can_log import read_can_log

    return read_can_log(path, config)


def _peek_can_log(path: Path) -> object:
    from edge_app.drives.can_log import find_mobileye

    return find_mobileye(path)


_CSV = Kind(lambda path, _: read_drive_csv(path), check_drive_csv_header)
_CAN_LOG = Kind(_read_can_log, _peek_can_log)
KINDS = {
    ".csv": _CSV,
    ".tsv": _CSV,
    ".txt": _CSV._replace(peek=None),  # How Excel names a tab-separated file, but mostly prose.
    trip_log.SUFFIX: Kind(lambda path, _: trip_log.read_trip_log(path), trip_log.read_trip_log),
    **{suffix + packed: _CAN_LOG for packed in ("", ".gz") for suffix in (".log", ".asc", ".blf")},
}


def read_drive(
    path: Path, config: Config | None = None, mapping: ColumnMapping | None = None
) -> Drive:
    """`config` tells what a file cannot, such as the unit of the Mobileye's signs."""
    kind = KINDS.get(_suffix(path))
    if kind is None:
        raise NotADriveError(f"{path} is not a drive; name a file that ends in {', '.join(KINDS)}")
    return kind.read(path, config)


def drive_stem(path: Path) -> str:
    return path.name[: len(path.name) - len(_suffix(path))]


def is_meant_as_drive(path: Path, mapping: ColumnMapping | None = None) -> bool:
    """For a file met in a folder. A faulty or unreadable one counts, so that it gets reported."""
    kind = KINDS.get(_suffix(path))
    if kind is None or kind.peek is None:
        return False
    try:
        kind.peek(path)
    except (SafeGapError, OSError) as error:
        return not isinstance(error, NotADriveError)
    return True


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() + suffix if suffix == ".gz" else suffix
