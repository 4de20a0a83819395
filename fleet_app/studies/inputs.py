"""A study's tables, from fleet stores and from drives, with who drove each trip."""

from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from msgspec import Struct

from edge_app.config import Config
from edge_app.drives.batch import BYTES_PER_WORKER
from edge_app.drives.files import read_drive
from edge_app.drives.search import describe, plan_replay
from edge_app.errors import SafeGapError
from edge_app.worker_pool import cores, starting_workers, stoppable_pool
from fleet_app.progress import say, track
from fleet_app.receiver.registry import REGISTRY_NAME
from fleet_app.tables.derive import UNNAMED, derive_tables
from fleet_app.tables.schema import SCHEMAS
from fleet_app.training.credits import CREDITS
from fleet_app.training.splits import find_origins
from fleet_app.warehouse.views import hide_ends
from fleet_app.warehouse.warehouse import Warehouse

STORE, SIMULATED_STORE = "fleet store", "simulated fleet"


class Source(Struct, frozen=True):
    """For a report, which gets passed on: it names no folder."""

    name: str
    credit: str | None
    size: str  # Such as "44 trips of 12 drivers".


@dataclass(frozen=True)
class Inputs:
    tables: dict[str, pa.Table]  # `participant` is the group that a split must keep together.
    sources: list[Source]
    left_out: list[str]  # One message a file.
    datasets: list[str] = field(default_factory=list)  # The source's name, for each row of `trips`.


def is_store(path: Path) -> bool:
    return (path / REGISTRY_NAME).is_file()


def read_inputs(paths: Sequence[Path], names: Sequence[str], config: Config | None) -> Inputs:
    """The tables called `names`, and `trips`, with the trips' ends hidden."""
    names = list(dict.fromkeys(("trips", *names)))
    parts: list[tuple[str, dict[str, pa.Table]]] = []
    for root in dict.fromkeys(path.resolve() for path in paths if is_store(path)):
        if config:
            raise SafeGapError("a store's trips are already labelled; leave out --config")
        parts.append(_from_store(Warehouse(root), names))
    left_out: list[str] = []
    parts += _from_drives([path for path in paths if not is_store(path)], names, config, left_out)
    if not sum(len(tables["trips"]) for _, tables in parts):
        cause = left_out[0] if left_out else "name a store, drives or a table's file"
        raise SafeGapError(f"no trip to study: {cause}")
    for message in left_out:
        say(f"Left out: {message}")
    tables = {name: pa.concat_tables(part[name] for _, part in parts) for name in names}
    datasets = [name for name, part in parts for _ in range(len(part["trips"]))]
    return Inputs(tables, _sources(parts), left_out, datasets)


def _from_store(warehouse: Warehouse, names: Sequence[str]) -> tuple[str, dict[str, pa.Table]]:
    tables = {}
    for name in names:
        # In a fixed order, or a seed would not give the same split once parts had been merged.
        order = [key for key in ("trip", "time_s", "start_s") if key in SCHEMAS[name].names]
        table = warehouse.arrow(f'SELECT * FROM "{name}" ORDER BY {", ".join(order)}')
        tables[name] = table.cast(SCHEMAS[name])
    return SIMULATED_STORE if warehouse.registry.is_simulated() else STORE, tables


def _from_drives(
    paths: Sequence[Path], names: Sequence[str], config: Config | None, left_out: list[str]
) -> Iterator[tuple[str, dict[str, pa.Table]]]:
    plan = plan_replay(paths, Path("results"))
    left_out += [text.replace(str(path), path.name) for path, text in plan.failures]
    # Sorted, so that no result depends on the order in which the files are named.
    origins = find_origins([job.path for job in plan.jobs])
    jobs = sorted(zip(origins, plan.jobs, strict=True), key=lambda j: (j[0], j[1].folder.name))
    work = [(job.path, job.folder.name, origin.group, names, config) for origin, job in jobs]
    workers = min(cores(), len(jobs), sum(job.size_bytes for job in plan.jobs) // BYTES_PER_WORKER)
    if workers > 1:
        with stoppable_pool(workers) as pool:
            with starting_workers():
                futures = [pool.submit(_derive, *each) for each in work]
            finished = as_completed(futures)
            for _ in track(futures, "Reading drives"):
                next(finished)
            outcomes = [future.result() for future in futures]
    else:
        outcomes = [_derive(*each) for each in track(work, "Reading drives")]
    for (origin, _), outcome in zip(jobs, outcomes, strict=True):
        if isinstance(outcome, str):
            left_out.append(outcome)
        else:
            yield origin.dataset, outcome


def _derive(
    path: Path, trip: str, group: str, names: Sequence[str], config: Config | None
) -> dict[str, pa.Table] | str:
    try:
        drive = read_drive(path, config)
        labels = {"trip": as_text(trip), "file": as_text(path.name)}
        labels |= {} if drive.config else {"participant": as_text(group) or UNNAMED}
        tables = derive_tables(drive, path, config, labels)._asdict()
    except (SafeGapError, OSError) as error:
        problem = describe(error, path) if isinstance(error, OSError) else str(error)
        return as_text(problem.replace(str(path), path.name))
    return {name: hide_ends(tables[name]) for name in names}


def _sources(parts: Sequence[tuple[str, dict[str, pa.Table]]]) -> list[Source]:
    drivers: dict[str, list[str]] = {}
    for name, tables in parts:
        drivers.setdefault(name, []).extend(tables["trips"]["participant"].to_pylist())
    return [
        Source(name, CREDITS.get(name.lower()), f"{len(of):,} trips in {len(set(of)):,} groups")
        for name, of in sorted(drivers.items())
    ]


def as_text(name: str) -> str:
    """A file name need not be UTF-8, but JSON and the report must be."""
    return name.encode(errors="replace").decode()
