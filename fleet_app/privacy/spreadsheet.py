"""Writes a table as a CSV file that is safe to open in a spreadsheet."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import IO

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, types

# Where a cell starts. A spreadsheet set to another separator also starts one after that separator.
FORMULA = r'(^|[;\t\r\n])([\s\pZ\pC"]*[-=+@\x{FF0D}\x{FF1D}\x{FF0B}\x{FF20}])'
PLAIN_NUMBER = r"^-\d+(\.\d+)?$"
WRITTEN_AS_THEY_ARE = (
    *(types.is_integer, types.is_floating, types.is_decimal, types.is_boolean, types.is_null),
    *(types.is_timestamp, types.is_date, types.is_time),
)


def write_csv(batches: pa.Table | pa.RecordBatchReader, file: Path | IO[bytes]) -> int:
    """Gives the number of rows. Null is an empty cell, and an open file is left open."""
    if isinstance(file, Path):
        with file.open("wb") as opened:
            return write_csv(batches, opened)
    file.write(BOM_UTF8)  # Without it, Excel reads the text in the machine's old code page.
    reader = batches.to_reader() if isinstance(batches, pa.Table) else batches
    names = _defused(pa.array(reader.schema.names, pa.string())).to_pylist()
    kinds = [kind if _is_plain(kind) else pa.string() for kind in reader.schema.types]
    schema, count = pa.schema(zip(names, kinds, strict=True)), 0
    with csv.CSVWriter(file, schema) as writer:
        for batch in reader:
            cells = [c if _is_plain(c.type) else _defused(_as_text(c)) for c in batch.columns]
            writer.write_batch(pa.record_batch(cells, schema=schema))
            count += batch.num_rows
    return count


def _is_plain(kind: pa.DataType) -> bool:
    return any(is_kind(kind) for is_kind in WRITTEN_AS_THEY_ARE)


def _as_text(column: pa.Array) -> pa.Array:
    if types.is_string(column.type):
        return column
    cell = "to_json(cell)" if types.is_nested(column.type) else "cell"
    with duckdb.connect() as db:
        text = db.from_arrow(pa.table({"cell": column})).select(f"{cell}::VARCHAR")
        return text.to_arrow_table().column(0).combine_chunks()


def _defused(text: pa.Array) -> pa.Array:
    """An apostrophe keeps a formula text. Names repeat, so each is looked at only once."""
    coded = text.dictionary_encode()
    words = coded.dictionary
    marked = pc.replace_substring_regex(words, FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(words, PLAIN_NUMBER), words, marked).take(
        coded.indices
    )
