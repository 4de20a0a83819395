"""Writes the tables, or all of one participant's data, to a folder of its own."""

import json
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow.parquet as pq

from edge_app.errors import SafeGapError
from fleet_app.privacy.columns import ROWS, describe_columns
from fleet_app.privacy.holdings import (
    AMONG,
    Holdings,
    holdings_of,
    name_waiting_trips,
    no_such_participant,
)
from fleet_app.privacy.private_folder import new_file, private_folder
from fleet_app.privacy.spreadsheet import write_csv
from fleet_app.receiver.files import RawFiles
from fleet_app.receiver.registry import Registry, now_utc
from fleet_app.tables.schema import FORMAT_VERSION, SCHEMAS
from fleet_app.warehouse.warehouse import Warehouse

SECRET_COLUMN = re.compile(r"secret|token|password|key|salt|hash|sha256")
JSON_COLUMNS = ("health", "record", "roster_terms")


@dataclass
class Exported:
    rows: dict[str, int] = field(default_factory=dict)
    records: dict[str, int] = field(default_factory=dict)
    raw_files: int = 0
    notes: list[str] = field(default_factory=list)


def export(
    warehouse: Warehouse,
    out: Path,
    file_format: str = "csv",
    tables: Sequence[str] = (),
    show_ends: bool = False,
    participant: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Exported:
    """With a `participant` and no `tables`, also their records, and their raw files if allowed."""
    registry, result, theirs = warehouse.registry, Exported(), None
    for table in sorted({*tables} - SCHEMAS.keys()):
        raise SafeGapError(f"there is no table {table!r}; choose from {', '.join(SCHEMAS)}")
    if out.resolve().is_relative_to(warehouse.root.resolve()):
        raise SafeGapError(f"{out} is in the store, where erasure would miss it; name another")
    if participant is not None:
        name_waiting_trips(warehouse.root, registry)
    # Nothing is ingested or erased meanwhile, so all of the tables hold the same trips.
    with warehouse.writing():
        if participant is not None:
            theirs = holdings_of(warehouse, participant)
            if not (records := theirs.records(registry)):
                raise no_such_participant(registry, participant, "exported")
        with private_folder(out) as folder:
            for table in dict.fromkeys(tables or SCHEMAS):
                progress(f"Writing {table}.{file_format}")
                path = folder / f"{table}.{file_format}"
                result.rows[table] = _write_table(warehouse, table, path, show_ends, theirs)
            result.notes += _notes(warehouse, show_ends, theirs)
            if theirs and not tables:
                _write_records(records, folder / "records", result)
                progress("Gathering raw files")
                _write_raw_files(warehouse, theirs, folder / "raw", show_ends, result)
            with new_file(folder / "columns.csv") as file:
                write_csv(describe_columns(result.rows), file)
            with new_file(folder / "README.txt") as file:
                file.write(_readme(result, file_format).encode())
    return result


def _write_table(
    warehouse: Warehouse, table: str, path: Path, show_ends: bool, theirs: Holdings | None
) -> int:
    sql, params = f'SELECT * FROM "{table}"', []
    if theirs:  # A plain filter lets DuckDB skip most of each file.
        params = [*{theirs.participant, *(source["participant"] for source in theirs.sources)}]
        sql += f" WHERE participant IN ({', '.join('?' * len(params))})"
        if len(params) > 1:  # Some were imported under another name, which others may share.
            sql += " AND trip IN (SELECT unnest(?))"
            params.append([source["trip"] for source in theirs.sources])
    with warehouse.batches(sql, params, show_ends) as batches, new_file(path) as file:
        labelled, count = batches.cast(SCHEMAS[table]), 0
        if path.suffix == ".csv":
            return write_csv(labelled, file)
        with pq.ParquetWriter(file, SCHEMAS[table], compression="zstd") as writer:
            for batch in labelled:
                writer.write_batch(batch)
                count += len(batch)
        return count


def _write_records(
    records: dict[str, list[dict[str, Any]]], folder: Path, result: Exported
) -> None:
    for table, rows in records.items():
        shown = [
            {
                name: json.loads(value) if name in JSON_COLUMNS and value else value
                for name, value in row.items()
                if not SECRET_COLUMN.search(name) and not isinstance(value, bytes)
            }
            for row in rows
        ]
        with new_file(folder / f"{table}.json") as file:
            file.write(json.dumps(shown, indent=1, ensure_ascii=False).encode())
        result.records[table] = len(rows)


def _write_raw_files(
    warehouse: Warehouse, theirs: Holdings, folder: Path, show_ends: bool, result: Exported
) -> None:
    locations = theirs.locations(warehouse.registry)
    names = {source["location"]: source["file"] for source in theirs.sources if source["location"]}
    if not show_ends:
        if locations:
            result.notes.append(
                f"The raw logs ({len(names):,}) are left out, as they show where each trip began "
                "and ended. For all of this participant's data, export again with --show-ends."
            )
        return
    files, taken = RawFiles(warehouse.root, warehouse.registry), set[str]()
    for location in locations:
        name = PurePosixPath(names.get(location) or location).name
        while name.lower() in taken:
            name = f"{len(taken)}-{name}"
        try:
            with files.open(location) as source, new_file(folder / name) as file:
                shutil.copyfileobj(source, file)
        except (FileNotFoundError, SafeGapError) as error:
            if FileNotFoundError not in (type(error), type(error.__context__)):
                raise
            if location in names:  # A further copy may have been noted, and never made.
                result.notes.append(f"The store has lost the raw file {name!r}.")
        else:
            taken.add(name.lower())
    result.raw_files = len(taken)


def _notes(warehouse: Warehouse, show_ends: bool, theirs: Holdings | None) -> list[str]:
    notes = [
        "This shows where each trip began and ended, and so where people live."
        if show_ends
        else "Positions within 300 m of each trip's start, end and long stops are hidden.",
        warehouse.thresholds().describe(),
    ]
    if warehouse.registry.is_simulated():
        notes.append("This fleet is simulated.")
    for state, count in _left_out(warehouse.registry, theirs).items():
        notes.append(f"Trips that are {state}, and so in no table: {count:,}.")
    return notes


def _left_out(registry: Registry, theirs: Holdings | None) -> dict[str, int]:
    rows = registry.query(
        "SELECT state, count(*) AS n FROM sources WHERE state IN ('set aside', 'waiting') "
        f"AND (? OR trip {AMONG}) GROUP BY state",
        theirs is None,
        json.dumps([source["trip"] for source in theirs.sources] if theirs else []),
    )
    return {row["state"]: row["n"] for row in rows}


def _readme(result: Exported, file_format: str) -> str:
    files = {
        f"{table}.{file_format}": f"{count:,} rows, each {ROWS[table]}"
        for table, count in result.rows.items()
    }
    files["columns.csv"] = "each column's type, unit and meaning"
    if result.records:
        files["records/"] = "units, consent, schedules, heartbeats, installs and uploads, as JSON"
    if result.raw_files:
        files["raw/"] = f"{result.raw_files:,} logs, as they arrived"
    lines = [f"SafeGap export of {now_utc()}, format version {FORMAT_VERSION}", ""]
    lines += [*(f"{name:<20}{about}" for name, about in files.items()), "", *result.notes]
    lines.append("An empty cell, or a null, is unknown. It is never zero.")
    if file_format == "csv":
        lines.append("CSV is UTF-8. An apostrophe is put before text that a spreadsheet would run.")
    return "\n".join(lines) + "\n"
