"""The fleet's tables, for any number of threads and processes at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, TypeAlias

import duckdb
import pyarrow as pa

from fleet_app.tables.flags import Thresholds
from fleet_app.tables.schema import SCHEMAS, TripTables
from fleet_app.warehouse import views
from fleet_app.warehouse.catalogue import VERSION, Source, open_catalogue
from fleet_app.warehouse.locks import locked
from fleet_app.warehouse.parts import read_trip
from fleet_app.warehouse.thresholds import in_force
from fleet_app.warehouse.writer import READERS_LOCK, Writer, live_parts, writing

BATCH_ROWS = 65_536
ROWS_PER_COMMIT = 200_000

Params: TypeAlias = Sequence[object] | Mapping[str, object]


class Warehouse:
    """Positions near a trip's ends are null, unless `show_ends`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.registry = open_catalogue(root)
        self.folder = root.absolute() / "tables"
        self.folder.mkdir(exist_ok=True)
        self._lock = Lock()
        self._databases: dict[bool, tuple[object, duckdb.DuckDBPyConnection]] = {}

    def query(
        self, sql: str, params: Params = (), *, show_ends: bool = False
    ) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.arrow(sql, params, show_ends=show_ends).to_pylist()
        return rows

    def arrow(self, sql: str, params: Params = (), *, show_ends: bool = False) -> pa.Table:
        with self._cursor(show_ends) as cursor:
            return cursor.sql(sql, params=params).to_arrow_table()

    @contextmanager
    def batches(
        self, sql: str, params: Params = (), show_ends: bool = False
    ) -> Iterator[pa.RecordBatchReader]:
        with self._cursor(show_ends) as cursor:
            yield cursor.sql(sql, params=params).to_arrow_reader(BATCH_ROWS)

    @contextmanager
    def batches_in_turn(self, sql: str, each: Sequence[Params]) -> Iterator[pa.RecordBatchReader]:
        """The query's answers to each set of parameters, all from one state of the tables."""
        with self._cursor(False) as cursor:
            schema = cursor.sql(f"{sql} LIMIT 0", params=each[0]).to_arrow_table().schema
            answers = (cursor.sql(sql, params=p).to_arrow_reader(BATCH_ROWS) for p in each)
            yield pa.RecordBatchReader.from_batches(schema, chain.from_iterable(answers))

    def trip(self, trip: str, show_ends: bool = False) -> TripTables | None:
        with locked(self.folder / READERS_LOCK, shared=True):
            live_parts(self.registry)
            sql = "SELECT part FROM sources WHERE trip = ? AND part IS NOT NULL"
            for row in self.registry.query(sql, trip):
                tables = (read_trip(self.folder, row["part"], name, trip) for name in SCHEMAS)
                found = TripTables(*(tables if show_ends else map(views.hide_ends, tables)))
                return found._replace(trips=self.thresholds().applied_to(found.trips))
        return None

    def thresholds(self) -> Thresholds:
        """Those that the flags of every trip follow, whenever it was added."""
        return in_force(self.registry)

    def version(self) -> int:
        """Changes whenever the tables do."""
        return int(self.registry.query(VERSION)[0]["version"])

    def set_aside(self) -> list[dict[str, Any]]:
        return self.registry.query(
            "SELECT trip, file, unit, participant, reason FROM sources "
            "WHERE state = 'set aside' ORDER BY trip"
        )

    def waiting(self) -> int:
        sql = "SELECT count(*) AS n FROM sources WHERE state = 'waiting'"
        return int(self.registry.query(sql)[0]["n"])

    def sources(self, participant: str | None = None) -> list[Source]:
        """Waiting and set-aside trips too. `location` is null for one that has no raw file."""
        sql = "SELECT * FROM sources WHERE ?1 IS NULL OR participant = ?1 ORDER BY trip"
        return self.registry.query(sql, participant)

    def add(self, many: Iterable[TripTables]) -> None:
        held: list[TripTables] = []
        row_count = 0
        for tables in many:
            held.append(tables)
            row_count += sum(map(len, tables))
            if row_count >= ROWS_PER_COMMIT:
                with self.writing() as writer:
                    writer.add(held)
                held, row_count = [], 0
        if row_count:
            with self.writing() as writer:
                writer.add(held)

    def remove(self, trips: Iterable[str]) -> None:
        """From every Parquet file and the catalogue. The raw files are the caller's to delete."""
        with self.writing() as writer:
            writer.remove(set(trips))

    def writing(self) -> AbstractContextManager[Writer]:
        return writing(self.folder, self.registry)

    @contextmanager
    def _cursor(self, show_ends: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        with locked(self.folder / READERS_LOCK, shared=True):
            with self._lock:
                parts, thresholds = list(live_parts(self.registry)), self.thresholds()
                known = self._databases.get(show_ends)
                if known is None or known[0] != (parts, thresholds):
                    db = views.connect(self.folder, parts, show_ends, thresholds)
                    known = (parts, thresholds), db
                    self._databases[show_ends] = known
                cursor = known[1].cursor()
            with cursor:
                yield cursor
