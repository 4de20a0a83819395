"""Makes a task of each trip, as the workers want one, and runs them."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import msgspec

from edge_app.drives.search import describe
from edge_app.errors import SafeGapError
from edge_app.model import MANIFEST_FILE, MODEL_FILE
from fleet_app.receiver.files import RawFiles
from fleet_app.warehouse.locks import locked
from fleet_app.warehouse.pool import map_trips
from fleet_app.warehouse.task import Failure, Reading, Task, Unpacked
from fleet_app.warehouse.warehouse import Warehouse
from fleet_app.warehouse.writer import SCRATCH_LOCK, SCRATCH_PREFIX

Result = TypeVar("Result")


class Crew(NamedTuple):
    """Who does the work, and how it is shown."""

    cluster: str | None = None
    workers: int | None = None
    track: Callable[[Sequence[str]], Iterable[str]] = iter


def run_trips(
    warehouse: Warehouse,
    work: Callable[[Unpacked], Result],
    trips: Sequence[str],
    crew: Crew,
    model_dir: str | None = None,
) -> Generator[tuple[Task, Result | Failure], None, None]:
    """`model_dir` is one that `work` needs beside each trip's own."""
    raw_files = RawFiles(warehouse.root, warehouse.registry)

    @cache
    def model_files(folder: str) -> dict[str, bytes]:
        return {name: Path(folder, name).read_bytes() for name in (MANIFEST_FILE, MODEL_FILE)}

    def loaded(task: Task) -> Task:
        config, location = task.reading.config, task.source["location"]
        folders = filter(None, (config.model.dir if config else None, model_dir))
        task = task._replace(models={folder: model_files(folder) for folder in folders})
        if crew.cluster or location.startswith("s3://"):
            with raw_files.open(location) as file:
                return task._replace(raw=file.read())
        return task

    def tasks(scratch: Path | None) -> Iterator[tuple[Task, Failure | None]]:
        for trip in crew.track(trips):  # One that was erased meanwhile gives no row.
            for source in warehouse.registry.query("SELECT * FROM sources WHERE trip = ?", trip):
                reading = msgspec.json.decode(source["reading"] or "{}", type=Reading)
                path = warehouse.root.absolute() / source["location"]
                task, failure = Task(source, reading, path, {}, scratch), None
                try:
                    task = loaded(task)
                except SafeGapError as error:
                    failure = Failure(str(error), False)
                except OSError as error:
                    failure = Failure(describe(error, path), False)
                yield task, failure

    # In the store, where a sweep finds the copies that a killed run left.
    with (
        locked(warehouse.folder / SCRATCH_LOCK, shared=True),
        TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=warehouse.folder) as folder,
    ):
        scratch = None if crew.cluster else Path(folder)
        yield from map_trips(work, tasks(scratch), len(trips), crew.cluster, crew.workers)
