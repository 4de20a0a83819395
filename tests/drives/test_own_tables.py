"""Tables as people make them: a steady speed for 100 s, unless a test says otherwise."""

import openpyxl
import pytest

from edge_app.core.samples import Gap
from edge_app.drives.files import read_drive
from edge_app.errors import SafeGapError

SERIAL = 46174.25  # 06:00 on 1 June 2026.


@pytest.fixture
def load(tmp_path):
    def read(header, row, count=101):
        path = tmp_path / "own.csv"
        path.write_text("".join(f"{line}\n" for line in [header, *map(row, range(count))]))
        return read_drive(path)

    return read


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Time (ms),Speed (km/h)", lambda s: f'"{1000 * s:,}",36'),
        ("Zeit [ms];Geschwindigkeit [km/h]", lambda s: f"{1000 * s:,};36".replace(",", ".")),
        ("Time (s),Speed (mph)", lambda s: f'"{950 + s:,}",36'),
        ("Time (s),Speed (mph)", lambda s: f'"{1200 + s:,}",36'),
        ("Time (s),Speed (mph)", lambda s: f"{1 + s}.000,36"),
        ("Time (ms),Speed (km/h)", lambda s: f"{1000 * s}.000,36"),
        ("Time,Speed (km/h)", lambda s: f"{SERIAL + s / 86400},36"),
        ("Time [d],Speed (km/h)", lambda s: f"{s / 86400},36"),
    ],
)
def test_a_count_of_time_is_read_the_one_way_that_it_can_be(load, header, row):
    assert max(sample.t_ns for sample in load(header, row).samples) == 100 * 10**9


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("Time (ms),Speed (km/h)", lambda s: f"{s},36", "101 rows take only 0.1 s"),
        ("Time (s),Speed (mph)", lambda s: f"{SERIAL + s / 86400},36", r"dates.*\[d\]"),
        ("time_s,speed_kmh", lambda s: f"{SERIAL + s / 86400},36", "too fast"),
        ("time_s,speed_kmh", lambda s: f'"{950 + s:,}",36', "no thousands separator"),
        ("Time,Speed (km/h)", lambda s: f"{SERIAL + s},36", "has no unit"),
    ],
)
def test_times_that_cannot_be_right_are_refused(load, header, row, cause):
    with pytest.raises(SafeGapError, match=cause):
        load(header, row)


@pytest.mark.parametrize(
    ("header", "row", "start"),
    [
        ("Time", lambda s: SERIAL + s / 86400, "2026-06-01T06:00:00.000"),
        ("Time", lambda s: f"06.01.2026 08:00:{s}", "2026-01-06T08:00:00.000"),
        ("Time", lambda s: f"06/13/2026 08:00:{s}", "2026-06-13T08:00:00.000"),
        ("Time", lambda s: f"06/01/2026 08:00:{s}", None),
        ("# StartTime = 12/06/2024 07:50:34.5 PM\nTime (sec)", str, "2024-12-06T19:50:34.500"),
    ],
)
def test_a_local_start_needs_a_date_that_reads_one_way(load, header, row, start):
    facts = load(f"{header},Speed (km/h)", lambda s: f"{row(s)},36", 30).facts
    assert (facts.get("start_local"), facts.get("start_utc")) == (start, None)


def test_columns_that_are_not_read_are_named(load):
    (note,) = load("Zeit [s];Geschwindigkeit [km/h];Abstand [m]", lambda s: f"{s};36;10,5").notes
    assert "not read: 'Abstand [m]'" in note
    assert "--column gap='Abstand [m]'" in note


@pytest.mark.parametrize("speed", ["speed_kmh", "speed_mph"])
@pytest.mark.parametrize(("gap", "cell"), [("gap_ft", 100), ("Gap (mm)", 30480)])
def test_a_gap_in_any_unit_is_read_beside_any_speed(load, speed, gap, cell):
    drive = load(f"time_s,{speed},{gap}", lambda s: f"{s},36,{cell}")
    assert {round(s.gap_m, 6) for s in drive.samples if type(s) is Gap} == {30.48}


@pytest.mark.parametrize("row", [[1, "=30*2"], ["=1+1", 60]])
def test_a_formula_with_no_saved_result_is_named_as_the_cause(tmp_path, row):
    book = openpyxl.Workbook()
    for cells in (["Time (s)", "Speed (km/h)"], row, row):
        book.active.append(cells)
    book.save(tmp_path / "own.xlsx")
    with pytest.raises(SafeGapError, match=r"no saved result, as in cell [AB]2"):
        read_drive(tmp_path / "own.xlsx")


@pytest.mark.parametrize(
    ("unit", "cell", "gap_m"), [("mm", "25,000", 25), ("cm", "2.500", 25), ("cm", "250.125", 2.5)]
)
def test_a_gap_in_a_small_unit_may_have_a_thousands_mark(load, unit, cell, gap_m):
    drive = load(f"Time (s),Speed (mph),Gap ({unit})", lambda s: f'{s},36,"{cell}"')

    assert {round(s.gap_m, 1) for s in drive.samples if type(s) is Gap} == {gap_m}
