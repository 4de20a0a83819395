import csv
import io
import json

import pyarrow as pa
import pytest

from fleet_app.privacy.spreadsheet import write_csv


def written(table):
    file = io.BytesIO()
    assert write_csv(table, file) == len(table)
    return list(csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\uff1d1"])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_a_formula_stays_text_in_a_cell_and_in_a_heading(text, kind):
    assert written(pa.table({text: pa.array([text], kind)})) == [[f"'{text}"], [f"'{text}"]]


def test_a_spreadsheet_that_splits_at_semicolons_finds_no_formula_either():
    assert written(pa.table({"name": ["a;=1+1"]}))[1] == ["a;'=1+1"]


def test_everything_else_is_as_it_was():
    names = ["<script>", 'a "b", c\nd', "Zoë", "-5", "car-1", None]
    rows = written(pa.table({"name": names, "accel": [-1.5, -2, 0, None, 1, 2]}))[1:]
    assert [row[0] for row in rows] == [name or "" for name in names]
    assert [row[1] for row in rows] == ["-1.5", "-2", "0", "", "1", "2"]


def test_lists_and_maps_become_json():
    shares = pa.array([[("gps", 0.5)], None], pa.map_(pa.string(), pa.float64()))
    _, first, second = written(pa.table({"notes": [["=1", 'a"b'], None], "shares": shares}))
    assert [json.loads(cell) for cell in first] == [["=1", 'a"b'], {"gps": 0.5}]
    assert second == ["", ""]


def test_an_empty_table_has_its_headings():
    assert written(pa.schema({"a": pa.string()}).empty_table()) == [["a"]]


def test_excel_is_told_that_it_is_utf8(tmp_path):
    write_csv(pa.table({"name": ["Zoë"]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == '\ufeff"name"\n"Zoë"\n'.encode()
