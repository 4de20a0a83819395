"""Which files are drives, and which reader each kind takes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from edge_app.config import Config
from edge_app.drives import trip_log
from edge_app.drives.drive import Drive, NotADriveError
from edge_app.drives.drive_csv import check_drive_csv_header, read_drive_csv
from edge_app.drives.imports.assemble import assemble
from edge_app.drives.imports.detect import find_importer, is_mapped
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.errors import SafeGapError

DRIVE_CSV_SUFFIXES = (".csv", ".tsv", ".txt")
CAN_SUFFIXES = (".log", ".asc", ".blf")
# In a folder, only these are opened. What they hold is then told from their content.
SUFFIXES = {trip_log.SUFFIX, *DRIVE_CSV_SUFFIXES, *CAN_SUFFIXES}
SUFFIXES |= {".xlsx", ".gpx", ".xml", ".json", ".geojson", ".nmea", ".nma", ".gps", ".ubx"}


def read_drive(
    path: Path, config: Config | None = None, mapping: ColumnMapping | None = None
) -> Drive:
    """`config` tells what a file cannot, such as the unit of the Mobileye's signs."""
    if _suffix(path) == trip_log.SUFFIX:
        return trip_log.read_trip_log(path)
    if _is_can_log(path):
        # python-can and cantools are slow to import, so only a CAN log pays for them.
        from edge_app.drives.can_log import read_can_log

        return read_can_log(path, config)
    return _text_reader(path, mapping)()


def drive_stem(path: Path) -> str:
    return path.name[: len(path.name) - len(_suffix(path))]


def is_meant_as_drive(path: Path, mapping: ColumnMapping | None = None) -> bool:
    """For a file met in a folder. A faulty or unreadable one counts, so that it gets reported."""
    if _suffix(path).removesuffix(".gz") not in SUFFIXES:
        return False
    try:
        if _suffix(path) == trip_log.SUFFIX:
            trip_log.read_trip_log(path)
        elif _is_can_log(path):
            from edge_app.drives.can_log import find_mobileye

            find_mobileye(path)
        else:
            _text_reader(path, mapping)
    except (SafeGapError, OSError) as error:
        return not isinstance(error, NotADriveError)
    return True


def _is_can_log(path: Path) -> bool:
    suffix = _suffix(path).removesuffix(".gz")
    if suffix != ".log":
        return suffix in CAN_SUFFIXES
    with suppress(SafeGapError):  # Receivers and apps also call their files .log.
        find_importer(path, None)
        return False
    return True


def _text_reader(path: Path, mapping: ColumnMapping | None) -> Callable[[], Drive]:
    """A drive CSV is held to its own strict rules; all else is imported."""
    near_miss = None
    if _suffix(path) in DRIVE_CSV_SUFFIXES:
        try:
            check_drive_csv_header(path)
        except NotADriveError:
            pass
        except SafeGapError as error:
            near_miss = error
        else:
            if not (mapping and is_mapped(path, mapping)):
                return partial(read_drive_csv, path)
    try:
        importer = find_importer(path, mapping)
    except NotADriveError as error:
        raise near_miss or error from None
    return lambda: assemble(importer())


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() + suffix if suffix == ".gz" else suffix
