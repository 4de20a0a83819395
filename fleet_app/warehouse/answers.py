"""Prints the answer to an analyst's own query."""

import sys
from collections.abc import Iterable
from itertools import islice

import click
import duckdb
import msgspec

from edge_app.errors import SafeGapError
from fleet_app.receiver.terminal import show_table
from fleet_app.warehouse.warehouse import Warehouse

SHOWN_ROWS = 200
MAX_COLUMNS = 8  # With more, each row is shown downwards.


def show_answer(warehouse: Warehouse, sql: str, show_ends: bool, as_json: bool) -> None:
    try:
        kinds = [statement.type for statement in duckdb.extract_statements(sql)]
        if kinds != [duckdb.StatementType.SELECT]:
            raise SafeGapError("a query only reads; give one SELECT, or use safegap fleet export")
        with warehouse.batches(sql, show_ends=show_ends) as batches:
            names = batches.schema.names
            if len(set(names)) < len(names):
                raise SafeGapError("two columns have one name; rename one with AS")
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
            if as_json:
                _show_json(rows)
            else:
                _show_rows(names, rows)
    except duckdb.Error as error:
        cause = " ".join(str(error).split("\n\n")[0].split())
        is_file = isinstance(error, duckdb.IOException) or ".parquet" in cause
        fix = "check the file, or run ingest --rebuild" if is_file else "correct the query"
        raise SafeGapError(f"{cause}; {fix}") from None


def _show_json(rows: Iterable[dict[str, object]]) -> None:
    encoder = msgspec.json.Encoder(enc_hook=str, decimal_format="number")
    out = sys.stdout.buffer
    out.write(b"[")
    for number, row in enumerate(rows):
        out.write((b",\n" if number else b"") + encoder.encode(row))
    out.write(b"]\n")


def _show_rows(names: list[str], rows: Iterable[dict[str, object]]) -> None:
    def cell(value: object) -> object:
        return "null" if value is None else round(value, 6) if type(value) is float else value

    shown = [[cell(value) for value in row.values()] for row in islice(rows, SHOWN_ROWS + 1)]
    if len(names) <= MAX_COLUMNS:
        show_table(names, shown[:SHOWN_ROWS])
    else:
        for number, row in enumerate(shown[:SHOWN_ROWS], 1):
            show_table((f"Row {number}", ""), zip(names, row, strict=True))
    if len(shown) > SHOWN_ROWS:
        click.echo(f"These are the first {SHOWN_ROWS} rows; --json gives all.", err=True)
