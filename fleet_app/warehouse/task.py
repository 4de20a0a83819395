"""One trip's work as it travels to a worker, which may not share our disk."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace as changed
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from edge_app.config import Config, ModelConfig
from edge_app.core.samples import TrialPhase
from edge_app.drives import trip_log
from edge_app.drives.drive import Drive, NotADriveError
from edge_app.drives.files import read_drive
from edge_app.drives.mapping_option import ColumnMapping
from edge_app.drives.search import describe
from edge_app.errors import SafeGapError
from edge_app.unit.trip_store import is_sealed
from fleet_app.tables.derive import derive_tables
from fleet_app.tables.schema import TripTables

Result = TypeVar("Result")

# A Dask worker may have threads, and they would share a process's one CNN interpreter.
_ONE_AT_A_TIME = Lock()


class Reading(Struct, frozen=True, omit_defaults=True):
    """What the user said of a file on bringing it in."""

    phase: TrialPhase | None = None
    config: Config | None = None
    mapping: ColumnMapping | None = None
    timezone: str | None = None


class Failure(NamedTuple):
    reason: str
    is_damage: bool  # Otherwise a disk, S3 or the set-up failed, and the trip may be sound.
    is_no_drive: bool = False


class SetupError(SafeGapError):
    """No fault of the trip's."""


class Task(NamedTuple):
    source: dict[str, Any]
    reading: Reading
    raw: Path | bytes
    models: dict[str, dict[str, bytes]]  # The files of each model, by its folder's name here.
    scratch: Path | None  # None: the worker's own temporary folder.

    @property
    def carried_bytes(self) -> int:
        return len(self.raw) if isinstance(self.raw, bytes) else 0


class Unpacked(NamedTuple):
    """A task on its worker."""

    task: Task
    path: Path

    def read(self, config: Config | None) -> Drive:
        reading = self.task.reading
        drive = read_drive(self.path, config, reading.mapping)
        if reading.phase:
            return changed(drive, start=replace(drive.start, phase=reading.phase))
        return drive

    def usable(self, config: Config) -> Config:
        """With its model and map where this worker finds them."""
        if config.map and not Path(config.map.file).is_file():
            raise SetupError(f"the map {config.map.file} is missing; put it there on each worker")
        if config.model.dir not in self.task.models:
            return config
        with_model = self.path.parent / f"model-{list(self.task.models).index(config.model.dir)}"
        with_model.mkdir(exist_ok=True)
        for name, data in self.task.models[config.model.dir].items():
            (with_model / name).write_bytes(data)
        return replace(config, model=ModelConfig(str(with_model)))


def attempt(work: Callable[[Unpacked], Result], task: Task) -> Result | Failure:
    path = Path(task.source["file"])
    try:
        with _ONE_AT_A_TIME, _unpacked(task) as path:
            return work(Unpacked(task, path))
    except SafeGapError as error:
        reason = str(error).replace(str(path), path.name)
        return Failure(reason, type(error) is not SetupError, isinstance(error, NotADriveError))
    except Exception as error:
        if isinstance(error, OSError) and error.errno:  # A corrupt gzip raises one with none.
            return Failure(describe(error, path), False)
        return Failure(f"it could not be read ({error!r}); please report this", True)


def tables_of(trip: Unpacked) -> TripTables:
    source, given = trip.task.source, trip.task.reading.config
    config = trip.usable(given) if given else None
    known = {name: source[name] for name in ("trip", "participant", "unit", "file") if source[name]}
    drive = trip.read(config)
    tables = derive_tables(drive, trip.path, config, known, trip.task.reading.timezone)
    # A power cut takes a log's end. One that has its seal, and breaks off before it, lost more.
    is_log = trip.path.suffix.lower() == trip_log.SUFFIX
    if is_log and drive.facts["ended"] is None and is_sealed(trip.path):
        read_s = tables.trips["duration_s"][0].as_py()
        raise SafeGapError(
            f"{trip.path} is corrupt after {read_s:,.0f} s; safegap report shows what is left"
        )
    return tables


@contextmanager
def _unpacked(task: Task) -> Iterator[Path]:
    """Under its own name, which tells the reader its kind."""
    with TemporaryDirectory(dir=task.scratch) as folder:
        path = Path(folder, task.source["file"])
        if isinstance(task.raw, bytes):
            path.write_bytes(task.raw)
        else:
            task.raw.stat()  # So that a missing file is reported by its true path.
            path.symlink_to(task.raw)
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != task.source["sha256"]:
                raise SafeGapError(
                    f"{task.source['location']} no longer matches its hash; "
                    "restore it from a backup, and retry"
                )
        yield path
