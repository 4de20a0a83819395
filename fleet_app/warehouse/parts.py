"""A part is a folder with a Parquet file for each table. It holds whole trips and never changes."""

import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from edge_app.unit.durable import sync_path
from fleet_app.tables.schema import SCHEMAS

GROUP_ROWS = 65_536
MAX_PART_ROWS = 4_000_000  # Bounds the work of finding one trip in a part, or erasing it.
LEAST_MERGED = 4
PREFIX = "part-"


class Part(NamedTuple):
    name: str
    row_count: int  # Of all its tables.


def table_path(folder: Path, part: str, table: str) -> Path:
    return folder / part / f"{table}.parquet"


def write_part(folder: Path, pieces_of: Callable[[str], Iterable[pa.Table]]) -> Part:
    """Durable on return, but nobody reads it until the catalogue lists it."""
    name, row_count = PREFIX + secrets.token_hex(8), 0
    (folder / name).mkdir()
    for table, schema in SCHEMAS.items():
        path = table_path(folder, name, table)
        with pq.ParquetWriter(path, schema, compression="zstd") as writer:
            for group in _in_groups(pieces_of(table)):
                writer.write_table(group, 2 * GROUP_ROWS)
                row_count += len(group)
        sync_path(path)
    sync_path(folder / name)
    sync_path(folder)
    return Part(name, row_count)


def read_pieces(
    folder: Path, parts: Iterable[str], table: str, without: Collection[str] = ()
) -> Iterator[pa.Table]:
    unwanted = pa.array(list(without), pa.string())
    for part in parts:
        with pq.ParquetFile(table_path(folder, part, table)) as file:
            for group in range(file.num_row_groups):
                piece = file.read_row_group(group, use_threads=False).cast(SCHEMAS[table])
                yield piece.filter(pc.invert(pc.is_in(piece["trip"], unwanted)))


def read_trip(folder: Path, part: str, table: str, trip: str) -> pa.Table:
    with pq.ParquetFile(table_path(folder, part, table), read_dictionary=["trip"]) as file:
        groups = [
            group
            for group in range(file.num_row_groups)
            for names in file.read_row_group(group, ["trip"])["trip"].chunks
            if names.dictionary.index(trip).as_py() >= 0
        ]
        found = file.read_row_groups(sorted(set(groups))).cast(SCHEMAS[table])
    return found.filter(pc.equal(found["trip"], trip))


def trips_in(folder: Path, part: str) -> set[str]:
    with pq.ParquetFile(table_path(folder, part, "trips")) as file:
        return set(file.read(["trip"])["trip"].to_pylist())


def due_for_merging(row_counts: Mapping[str, int]) -> list[str]:
    """The smallest parts, up to the last that the smaller ones together outweigh.

    So a row is rewritten only as its part doubles, and few parts are ever short of full.
    """
    names = sorted(row_counts, key=row_counts.__getitem__)
    total = count = 0
    for index, name in enumerate(names):
        if total + row_counts[name] > MAX_PART_ROWS:
            break
        if row_counts[name] <= total:
            count = index + 1
        total += row_counts[name]
    is_large = sum(row_counts[name] for name in names[:count]) > MAX_PART_ROWS // 2
    return names[:count] if count >= LEAST_MERGED or is_large else []


def _in_groups(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    row_count = 0
    for piece in pieces:
        held.append(piece)
        row_count += len(piece)
        if row_count >= GROUP_ROWS:
            yield pa.concat_tables(held)
            held, row_count = [], 0
    if row_count:
        yield pa.concat_tables(held)
