import csv
import gzip

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_app.errors import SafeGapError
from fleet_app.studies.paper_table import read_paper_table

HEADINGS = {"speed": ["avg speed (km/h)"], "score": []}


def read(path):
    return read_paper_table(path, HEADINGS, lambda found: len(found) == 2)


def columns(path):
    table = read(path)
    return table.numbers("speed").tolist(), table.numbers("score", is_percent=True).tolist()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("table") / "trips.csv"


@pytest.mark.parametrize(
    "text",
    [
        "speed,score\n1234.5,76.25\n2000,100\n",
        "\ufeffTrips\r\n\r\nAvg Speed (km/h),note, SCORE \r\n1234.5,a,76.25%\r\n,,\r\n2000,,100 %",
        'speed,score\n"1,234.5",76.25\n"2,000",100\n',
        "speed;score\n1.234,5;76,25\u00a0%\nspeed;score\n2.000;100%\n",
        "speed\tscore\t\n1\u202f234,5\t76,25\t\n2 000\t1E2\t\n",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(path, text):
    path.write_text(text)
    path.with_suffix(".csv.gz").write_bytes(gzip.compress(text.encode()))

    assert columns(path) == columns(path.with_suffix(".csv.gz")) == ([1234.5, 2000], [76.25, 100])


@pytest.mark.parametrize(
    ("rows", "speed"), [("1.234;7,5", 1234), ("1,234;7,5", 1.234), ("1,234;7.5", 1234)]
)
def test_other_columns_settle_what_could_be_thousands(path, rows, speed):
    path.write_text(f"speed;score\n{rows}\n")

    assert columns(path)[0] == [speed]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speed;score\n1;2\n1,234;7\n", "line 3: speed is '1,234'; it may be thousands"),
        ("speed;score\n1.5;2\n2,5;7\n", "line 3: speed is '2,5'"),
        ("speed,score\n5%,2\n", "line 2: speed is '5%'"),
        ("speed,score\n1,2\n1e999,2\n", "line 3: .* finite"),
        ("speed,score,\n1,5,2\n", "line 2 has 3 cells under 2 headings"),
        ("speed,score\n1\n", "line 2 has 1 cells"),
        ("speed,score,Speed\n1,2,3\n", "two columns for speed"),
        ("speed,score\n", "no rows"),
    ],
)
def test_what_cannot_be_read_surely_is_refused_by_line(path, text, message):
    path.write_text(text)

    with pytest.raises(SafeGapError, match=message):
        columns(path)


def test_a_workbook_is_searched_for_the_sheet_and_unknowns_stay_unknown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Title"], ["speed", "score", "colour"], [1.125, None, "red"], ["N/A", "7,5"]):
        sheet.append(row)
    book.save(path := tmp_path / "trips.xlsx")

    np.testing.assert_equal(columns(path), ([1.125, np.nan], [np.nan, 7.5]))
    assert (read(path).lines, read(path).unread) == ([3, 4], ["colour"])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.integers(-(10**9), 10**9)] * 2), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
)
def test_numbers_survive_any_locale(path, cents, separator, marks):
    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    with path.open("w", newline="") as file:
        rows = ([f"{n / 100:,.2f}".translate(spelling) for n in row] for row in cents)
        csv.writer(file, delimiter=separator).writerows([HEADINGS, *rows])

    assert list(zip(*columns(path), strict=True)) == [(a / 100, b / 100) for a, b in cents]


@settings(max_examples=150)
@given(st.text("019,.;%-e \"'\n\r\0\u00b2x", max_size=24))
def test_any_text_gives_whole_columns_or_a_one_line_error(path, text):
    path.write_text(f"speed;score\n{text}")

    try:
        speeds, scores = columns(path)
    except SafeGapError as error:
        assert "\n" not in str(error)  # noqa: PT017
    else:
        assert len(speeds) == len(scores) > 0
        assert not np.isinf([speeds, scores]).any()
