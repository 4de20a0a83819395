"""A study's tables, from fleet stores and from drives, with who drove each trip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa

from edge_app.drives.batch import BYTES_PER_WORKER
from edge_app.drives.files import read_drive
from edge_app.drives.search import describe, plan_replay
from edge_app.errors import SafeGapError
from edge_app.wording import counted
from fleet_app.progress import say, track
from fleet_app.receiver.registry import REGISTRY_NAME
from fleet_app.studies.jobs import as_they_finish
from fleet_app.studies.published import published_in
from fleet_app.studies.replay import AS_RECORDED, Replay
from fleet_app.studies.results import Source
from fleet_app.tables.derive import UNNAMED, derive_tables
from fleet_app.tables.schema import SCHEMAS
from fleet_app.training.credits import CREDITS
from fleet_app.training.splits import Origin, find_origins
from fleet_app.warehouse.views import hide_ends
from fleet_app.warehouse.warehouse import Warehouse

STORE, SIMULATED_STORE = "fleet store", "simulated fleet"


@dataclass(frozen=True)
class Inputs:
    tables: dict[str, pa.Table]  # `participant` is the group that a split must keep together.
    sources: list[Source]
    left_out: list[str]  # One message a file.
    datasets: list[str] = field(default_factory=list)  # For each row of `trips`.


@dataclass(frozen=True)
class _Part:
    dataset: str
    source: str  # What the report calls it.
    tables: dict[str, pa.Table]


def is_store(path: Path) -> bool:
    return (path / REGISTRY_NAME).is_file()


def read_inputs(
    paths: Sequence[Path], names: Sequence[str], replay: Replay = AS_RECORDED, layout: str = ""
) -> Inputs:
    """The tables called `names`, and `trips`, with the trips' ends and stays hidden.

    `layout` describes the study's own table, which a file that is no drive was perhaps meant to be.
    """
    names = list(dict.fromkeys(("trips", *names)))
    parts: list[_Part] = []
    for root in dict.fromkeys(path.resolve() for path in paths if is_store(path)):
        if replay.config:
            raise SafeGapError("a store's trips are already labelled; leave out --config")
        parts.append(_from_store(Warehouse(root), names))
    left_out: list[str] = []
    if drives := [path for path in paths if not is_store(path)]:
        parts += _from_drives(drives, names, replay, left_out)
    else:
        replay.refuse_without_drives()
    if not sum(len(part.tables["trips"]) for part in parts):
        cause = left_out[0] if left_out else "name a store, drives or a table's file"
        found = f"found no {layout}, and " if layout and drives else ""
        raise SafeGapError(f"{found}no trip to study: {cause}")
    for message in left_out:
        say(f"Left out: {message}")
    tables = {name: pa.concat_tables(part.tables[name] for part in parts) for name in names}
    datasets = [part.dataset for part in parts for _ in range(len(part.tables["trips"]))]
    return Inputs(tables, _sources(parts), left_out, datasets)


def _from_store(warehouse: Warehouse, names: Sequence[str]) -> _Part:
    tables = {}
    for name in names:
        # In a fixed order, or a seed would not give the same split once parts had been merged.
        order = [key for key in ("trip", "time_s", "start_s") if key in SCHEMAS[name].names]
        table = warehouse.arrow(f'SELECT * FROM "{name}" ORDER BY {", ".join(order)}')
        tables[name] = table.cast(SCHEMAS[name])
    kind = SIMULATED_STORE if warehouse.registry.is_simulated() else STORE
    return _Part(kind, kind, tables)


def _from_drives(
    paths: Sequence[Path], names: Sequence[str], replay: Replay, left_out: list[str]
) -> Iterator[_Part]:
    plan = plan_replay(paths, Path("results"), replay.mapping)
    left_out += [text.replace(str(path), path.name) for path, text in plan.failures]
    # Sorted, so that no result depends on the order in which the files are named.
    origins = find_origins([job.path for job in plan.jobs])
    jobs = sorted(zip(origins, plan.jobs, strict=True), key=lambda j: (j[0], j[1].folder.name))
    work = {
        index: partial(_derive, job.path, job.folder.name, origin, names, replay)
        for index, (origin, job) in enumerate(jobs)
    }
    finished = as_they_finish(work, sum(job.size_bytes for job in plan.jobs) // BYTES_PER_WORKER)
    outcomes = dict(done for _, done in zip(track(jobs, "Reading drives"), finished, strict=True))
    for _, outcome in sorted(outcomes.items()):
        if isinstance(outcome, str):
            left_out.append(outcome)
        else:
            yield outcome


def _derive(
    path: Path, trip: str, origin: Origin, names: Sequence[str], replay: Replay
) -> _Part | str:
    try:
        drive = read_drive(path, replay.config, replay.mapping)
        labels = {"trip": as_text(trip), "file": as_text(path.name)}
        labels |= {} if drive.config else {"participant": as_text(origin.group) or UNNAMED}
        tables = derive_tables(drive, path, replay.config, labels)._asdict()
    except (SafeGapError, OSError) as error:
        problem = describe(error, path) if isinstance(error, OSError) else str(error)
        return as_text(problem.replace(str(path), path.name))
    source = published_in(path, drive) or origin.dataset
    return _Part(origin.dataset, source, {name: hide_ends(tables[name]) for name in names})


def _sources(parts: Sequence[_Part]) -> list[Source]:
    drivers: dict[str, list[str]] = {}
    for part in parts:
        drivers.setdefault(part.source, []).extend(part.tables["trips"]["participant"].to_pylist())
    return [
        Source(
            name,
            CREDITS.get(name.lower()),
            f"{counted(len(of), 'trip')} in {counted(len(set(of)), 'group')}",
        )
        for name, of in sorted(drivers.items())
    ]


def as_text(name: str) -> str:
    """A file name need not be UTF-8, but JSON and the report must be."""
    return name.encode(errors="replace").decode()
