"""Changes the tables: new parts first, then one commit, and last the files that it orphaned."""

import shutil
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from edge_app.errors import SafeGapError
from fleet_app.receiver.registry import Registry, now_utc
from fleet_app.tables.schema import FORMAT_VERSION, SCHEMAS, TripTables
from fleet_app.warehouse import parts
from fleet_app.warehouse.catalogue import NEXT_VERSION
from fleet_app.warehouse.locks import falls_free, locked
from fleet_app.warehouse.parts import Part

READERS_LOCK = "readers.lock"
SCRATCH_LOCK, SCRATCH_PREFIX = "scratch.lock", "scratch-"
ERASURE_WAITS_S = 30.0  # For readers. Then a stalled download fails, rather than the erasure.
INGESTED = """
INSERT INTO sources (trip, participant, unit, file, added_utc, state, part)
VALUES (?, ?, ?, ?, ?, 'ingested', ?)
ON CONFLICT (trip) DO UPDATE SET participant = excluded.participant, unit = excluded.unit,
    state = 'ingested', reason = NULL, part = excluded.part
"""


def live_parts(registry: Registry) -> dict[str, int]:
    """Each part's name and count of rows."""
    rows = registry.query("SELECT * FROM parts ORDER BY rowid")
    for row in rows:
        if row["format_version"] != FORMAT_VERSION:
            raise SafeGapError(
                f"the store's tables have format {row['format_version']}, not {FORMAT_VERSION}; "
                "run safegap fleet ingest --rebuild"
            )
    return {row["name"]: row["row_count"] for row in rows}


@contextmanager
def writing(folder: Path, registry: Registry) -> Iterator["Writer"]:
    with locked(folder / "writer.lock"):
        writer = Writer(folder, registry)
        try:
            yield writer
        except pa.ArrowInvalid as error:
            raise SafeGapError(
                f"a table in {folder} is damaged ({error}); run safegap fleet ingest --rebuild"
            ) from None
        finally:
            writer.sweep()


class Writer:
    def __init__(self, folder: Path, registry: Registry) -> None:
        self._folder, self._registry = folder, registry

    def add(self, many: Sequence[TripTables]) -> None:
        """A trip that is there already is replaced."""
        live_parts(self._registry)
        trips = pa.concat_tables(tables.trips for tables in many)
        names = trips["trip"].to_pylist()
        if len(set(names)) < len(names):
            raise SafeGapError("two trips have one name; give each its own")
        with self._registry.transaction() as db:
            sql = "SELECT part FROM sources WHERE trip = ? AND part IS NOT NULL"
            holders = {row[0] for name in names for row in db.execute(sql, (name,))}
        thinned = {old: self._copy([old], without=names) for old in holders}
        new = parts.write_part(self._folder, lambda table: (getattr(t, table) for t in many))
        about = (trips[column].to_pylist() for column in ("participant", "unit", "file"))
        last = now_utc(), new.name
        with self._commit() as db:
            for old, part in thinned.items():
                _replace(db, [old], part)
            _replace(db, [], new)
            db.executemany(INGESTED, (row + last for row in zip(names, *about, strict=True)))
        self.merge()

    def merge(self) -> None:
        while due := parts.due_for_merging(live_parts(self._registry)):
            merged = self._copy(due)
            with self._commit() as db:
                _replace(db, due, merged)

    def remove(self, trips: set[str]) -> None:
        """Looks in the files themselves, so it does not rest on the catalogue's word."""
        thinned = {
            old: self._copy([old], without=held)
            for old in live_parts(self._registry)
            if (held := trips & parts.trips_in(self._folder, old))
        }
        with self._commit() as db:
            in_index_order = ((trip,) for trip in sorted(trips))
            db.executemany("DELETE FROM sources WHERE trip = ?", in_index_order)
            for old, part in thinned.items():
                _replace(db, [old], part)
        self.sweep(at_once=True)

    def drop_unreadable(self) -> None:
        """Parts of another format, and damaged ones. Their trips are then in no table."""
        for row in self._registry.query("SELECT * FROM parts"):
            if row["format_version"] != FORMAT_VERSION or not self._is_readable(row["name"]):
                with self._commit() as db:
                    sql = "DELETE FROM sources WHERE part = ? AND location IS NULL"
                    db.execute(sql, (row["name"],))
                    _replace(db, [row["name"]], Part("", 0))

    def sweep(self, at_once: bool = False) -> None:
        """A reader that starts after a commit never wants the parts that it retired."""
        live = {row["name"] for row in self._registry.query("SELECT name FROM parts")}
        dead = [path for path in self._folder.glob(f"{parts.PREFIX}*") if path.name not in live]
        wait_s = ERASURE_WAITS_S if at_once else 0.0
        if dead and (falls_free(self._folder / READERS_LOCK, wait_s) or at_once):
            for path in dead:
                shutil.rmtree(path)
        left = list(self._folder.glob(f"{SCRATCH_PREFIX}*"))
        if left and falls_free(self._folder / SCRATCH_LOCK, 0.0):
            for path in filter(Path.exists, left):
                shutil.rmtree(path)

    def _is_readable(self, part: str) -> bool:
        try:
            for table in SCHEMAS:
                for _ in parts.read_pieces(self._folder, [part], table):
                    pass
        except (pa.ArrowInvalid, FileNotFoundError):
            return False
        except OSError as error:
            if error.errno:  # The disk's fault. Arrow's word for a corrupt page has no number.
                raise
            return False
        return True

    def _copy(self, names: Sequence[str], without: Collection[str] = ()) -> Part:
        pieces_of = partial(parts.read_pieces, self._folder, names, without=without)
        return parts.write_part(self._folder, pieces_of)

    @contextmanager
    def _commit(self) -> Iterator[sqlite3.Connection]:
        with self._registry.transaction() as db:
            db.execute(NEXT_VERSION)
            yield db


def _replace(db: sqlite3.Connection, old_names: Sequence[str], new: Part) -> None:
    if new.row_count:
        db.execute("INSERT INTO parts VALUES (?, ?, ?)", (*new, FORMAT_VERSION))
    for old in old_names:
        db.execute("DELETE FROM parts WHERE name = ?", (old,))
        sql = "UPDATE sources SET part = ? WHERE part = ?"
        db.execute(sql, (new.name if new.row_count else None, old))
