"""A DuckDB database in memory, with a view over the parts for each table."""

import glob
from collections.abc import Collection
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from fleet_app.tables.flags import Thresholds
from fleet_app.tables.schema import SCHEMAS
from fleet_app.warehouse.parts import table_path

POSITION = ("latitude", "longitude")


def connect(
    folder: Path, parts: Collection[str], show_ends: bool, thresholds: Thresholds
) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,  # Or a query could reach for the internet.
            "python_enable_replacements": False,
            "temp_directory": str(folder / "spill"),
        }
    )
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL parquet_metadata_cache = true")
    for table, schema in SCHEMAS.items():
        if not parts:
            db.from_arrow(schema.empty_table()).create(table)
            continue
        paths = ", ".join(_literal(table_path(folder, part, table)) for part in parts)
        columns = "*"
        if "near_end" in schema.names and not show_ends:
            hidden = (f"CASE WHEN NOT near_end THEN {name} END AS {name}" for name in POSITION)
            columns = f"* REPLACE ({', '.join(hidden)})"
        if table == "trips":
            flags = (
                f"{rate} > '{threshold!r}'::DOUBLE AS {flag}"
                for flag, (rate, threshold) in thresholds.flags().items()
            )
            columns = f"* REPLACE ({', '.join(flags)})"
        source = f"read_parquet([{paths}], hive_partitioning = false)"
        db.execute(f'CREATE VIEW "{table}" AS SELECT {columns} FROM {source}')
    return db


def hide_ends(table: pa.Table) -> pa.Table:
    """What the views do, for a table that was read without them."""
    for name in POSITION if "near_end" in table.column_names else ():
        index = table.schema.get_field_index(name)
        shown = pc.if_else(table["near_end"], None, table[name])
        table = table.set_column(index, table.schema.field(index), shown)
    return table


def _literal(path: Path) -> str:
    return "'" + glob.escape(str(path)).replace("'", "''") + "'"
