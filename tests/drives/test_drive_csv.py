from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.core.samples import Gap, Position, Signal, Speed, Start, Tick
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.drives.csv_table import MAX_FILE_MIB
from edge_app.drives.drive import NotADriveError
from edge_app.drives.drive_csv import FILE_REACH_M
from edge_app.drives.files import read_drive
from edge_app.errors import SafeGapError

HEADER = "time_s,speed_kmh,gap_m\n"
CLEAN = "time_s,speed_kmh,brake,gap_m\n0,50,0,30.25\n0.1,51,1,\n0.2,,0,29.5\n0.3,52,1,28.75\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drives")

    def load(content, name="drive.csv"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_drive(folder / name)

    return load


@pytest.fixture(scope="module")
def read(load):
    return lambda content, kind=object: [s for s in load(content).samples if isinstance(s, kind)]


def at_times(times):
    return HEADER + "".join(f"{time},50,20\n" for time in times)


def test_a_row_gives_speed_then_signals_then_position_and_the_gap_last(load):
    drive = load("gap_m,longitude,latitude,yaw_rate_dps,speed_kmh,time_s\n815,4.5,52.25,-3,50,7\n")

    assert drive.start == Start(0)
    assert list(drive.samples) == [
        Speed(0, "file", 50.0),
        Signal(0, "yaw_rate_dps", -3.0),
        Position(0, "file", 52.25, 4.5),
        Gap(0, "file", 815.0, reach_m=FILE_REACH_M),
    ]


def test_without_a_gap_column_every_row_ends_in_a_tick(read):
    samples = read("time_s,speed_kmh\n0,50\n0.1,\n")

    assert samples == [Speed(0, "file", 50.0), Tick(0), Tick(100 * MILLISECOND_NS)]


def test_an_empty_gap_is_no_target_unless_marked_invalid(read):
    text = "time_s,speed_kmh,gap_m,gap_valid\n0,9,,1\n1,9,,0\n2,9,-1,FALSE\n3,9,5,0\n4,9,5,\n"

    assert [(gap.gap_m, gap.valid) for gap in read(text, Gap)] == [
        (None, True),
        (None, False),
        (None, False),
        (None, False),
        (5.0, True),
    ]


@given(first_ms=st.integers(-(10**6), 4 * 10**12))
def test_times_are_exact_wherever_the_clock_starts(read, first_ms):
    text = at_times(first_ms / 1000 + step * 0.1 for step in range(31))

    assert [gap.t_ns for gap in read(text, Gap)] == [n * 100 * MILLISECOND_NS for n in range(31)]


@pytest.mark.parametrize(("step_s", "ttl_s"), [(0.01, 0.5), (0.1, 0.5), (1, 2.5), (5, 12.5)])
def test_readings_expire_in_proportion_to_the_rate(read, step_s, ttl_s):
    samples = read(at_times(n * step_s for n in range(20)))

    assert {sample.ttl_ns for sample in samples} == {ttl_s * SECOND_NS}


@pytest.mark.parametrize("hole_after", [0, 1, 12])
def test_a_hole_does_not_stretch_the_readings_beside_it(read, hole_after):
    samples = read(at_times(n + 60 * (n > hole_after) for n in range(20)))

    assert {sample.ttl_ns for sample in samples} == {2.5 * SECOND_NS}


def test_a_sparse_column_keeps_its_own_rate(read):
    text = HEADER + "".join(f"{n / 10},{'' if n % 10 else 50},20\n" for n in range(200))

    assert {speed.ttl_ns for speed in read(text, Speed)} == {2.5 * SECOND_NS}
    assert {gap.ttl_ns for gap in read(text, Gap)} == {0.5 * SECOND_NS}


def test_expiry_follows_a_change_of_rate(read):
    gaps = read(at_times([*range(20), *range(20, 70, 5)]), Gap)

    assert (gaps[19].ttl_ns, gaps[-1].ttl_ns) == (2.5 * SECOND_NS, 12.5 * SECOND_NS)


def test_rows_that_share_a_time_do_not_shorten_expiry(read):
    assert {s.ttl_ns for s in read(at_times(n // 10 for n in range(100)))} == {2.5 * SECOND_NS}


@given(steps_ms=st.lists(st.integers(1, 9000), min_size=6, max_size=40), data=st.data())
def test_a_drive_cut_short_reads_the_same_up_to_the_cut(read, steps_ms, data):
    times = [ms / 1000 for ms in accumulate(steps_ms)]
    rows = data.draw(st.integers(6, len(times)))

    assert read(at_times(times[:rows])) == read(at_times(times))[: 2 * rows]


SAVED_FORMS = {
    "semicolons": lambda t: t.replace(",", ";"),
    "tabs": lambda t: t.replace(",", "\t"),
    "decimal comma": lambda t: t.replace(",", ";").replace(".", ","),
    "quoted decimal comma": lambda t: "".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in t.splitlines()
    ),
    "capitals": str.upper,
    "units in brackets": lambda t: t.replace("speed_kmh", "Speed (km/h)"),
    "spaces": lambda t: t.replace(",", " , "),
    "byte-order mark": lambda t: "\ufeff" + t,
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "empty rows": lambda t: t.replace("\n", "\n\n,,,\n  \n"),
    "titles": lambda t: "sep=,\nMonday's run, speed_kmh\n\n" + t,
    "comments": lambda t: t.replace("\n0.2", "\n# lap 2\n0.2"),
    "repeated header": lambda t: t.replace("\n0.2", "\n\ufefftime_s,speed_kmh,brake,gap_m\n0.2"),
    "trailing separator": lambda t: t.replace("\n", ",\n"),
    "index column": lambda t: "," + t.replace("\n0", "\n7,0"),
    "flag words": lambda t: t.replace(",0,", ",FALSE,").replace(",1,", ",True,"),
    "missing words": lambda t: t.replace(",,", ",NA,").replace(",\n", ",NaN\n"),
    "dashes": lambda t: t.replace(",,", ",-,").replace(",\n", ",-\n"),
    "no last line end": str.rstrip,
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    saved = SAVED_FORMS[form](CLEAN)

    assert saved != CLEAN
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize("tail", ["0.4", "0.4,5", '0.4,53,0,"2', "\0\0\0\0"])
def test_a_last_line_cut_short_is_left_out_and_noted(load, read, tail):
    assert load(CLEAN + tail).notes == ["line 6, the last, is cut short and was left out"]
    assert read(CLEAN + tail) == read(CLEAN)


def test_a_last_value_that_may_be_cut_is_noted(load):
    assert "may be cut short" in load(CLEAN + "0.4,53,0,2").notes[0]


def test_a_misspelt_column_is_noted_and_its_bytes_need_not_be_utf8(load):
    assert load(b"time_s,speed_kmh,oil_c\n0,50,\xb0\n").notes == ["columns not read: 'oil_c'"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEADER + "0,-5,20\n", "line 2: speed_kmh is '-5'"),
        (HEADER + "0,65535,20\n", "line 2: speed_kmh is '65535'"),
        (HEADER + "0,50 mph,20\n", "line 2: speed_kmh is '50 mph'"),
        (HEADER + "0,50,inf\n", "line 2: gap_m is 'inf'"),
        (HEADER + "0,50,-1\n", "line 2: gap_m is '-1'"),
        (HEADER + "12:00:01,50,20\n", "line 2: time_s is '12:00:01'"),
        (HEADER + "1700000000000,50,20\n", "line 2: time_s is '1700000000000'"),
        (HEADER + "0,50,20\n,50,20\n", "line 3: time_s is missing"),
        (HEADER + "0,50,20\n#N/A,50,20\n", "line 3: time_s is missing"),
        (HEADER + "5,50,20\n\n4,50,20\n", "line 4: time_s runs back from 5.0 to 4.0"),
        (HEADER + "0,50,20\n1700000000,50,20\n", "line 3: time_s 1700000000.0 is over 48 h"),
        (HEADER + "0,50\n1,50,20\n", "line 2: '0,50' has 2 cells under 3"),
        (HEADER + "0,50,20,5\n", "line 2: '0,50,20,5' has 4 cells under 3"),
        (HEADER + "0,50,\n0,5,50,\n", "line 3: '0,5,50,' has 4 cells after a row of 3"),
        (HEADER + "0,5,2\nspeed_kmh,time_s,gap_m\n", "line 3: time_s is 'speed_kmh'"),
        (HEADER + "0,50," + "1" * 70_000, "line 2: over 65,536 characters"),
        (HEADER, "no rows"),
        ('time_s,speed_kmh,remark\n0,50,"wet\n1,50,dry\n', "line 2: a quote"),
        ("time_s,speed_kmh,Speed_kmh\n0,1,2\n", "line 1: two columns are named speed_kmh"),
        ("time_s,speed_kmh,gap_m,gap_valid\n0,1,2,0.5\n", "line 2: gap_valid is '0.5'"),
        ("time_s,rpm\n0,50\n", "has no speed_kmh column"),
        ("frame,speed_kmh\n0,50\n", "has no time_s column"),
        ("time_s speed_kmh\n0 50\n", "line 1: spaces separate"),
        ("time_s\tspeed_kmh\n1,000\t50\n1,001\t50\n", "line 2: '1,000' may be a decimal or"),
        ("time_s;speed_kmh\n1.000;50\n1.001;50\n", "line 2: '1.000' may be a decimal or"),
        ("time_s;speed_kmh\n0;50,5\n1.000;50\n", "line 3: '1.000' and '50,5' on line 2"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_faulty_drive_is_refused_with_its_place_and_a_fix(load, text, expected):
    with pytest.raises(SafeGapError) as refusal:
        load(text)

    message = str(refusal.value)
    assert not isinstance(refusal.value, NotADriveError)
    assert expected in message
    assert "drive.csv" in message
    assert "; " in message


def test_three_decimals_are_read_once_another_cell_proves_the_mark(read):
    gaps = read("time_s;speed_kmh;gap_m\n0;50;1,234\n0,1;50;1,5\n", Gap)

    assert [gap.gap_m for gap in gaps] == [1.234, 1.5]


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("w") as file:
        file.write(CLEAN)
        file.truncate(MAX_FILE_MIB * 2**20 + 1)

    with pytest.raises(SafeGapError, match="over 256 MiB"):
        read_drive(tmp_path / "big.csv")


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "file,seconds\na,1\n"), ("a.csv", ""), ("a.xlsx", CLEAN)]
)
def test_other_files_are_not_drives(load, name, text):
    with pytest.raises(NotADriveError):
        load(text, name)


def test_the_suffix_may_be_in_capitals(load, read):
    assert list(load(CLEAN, "DRIVE.CSV").samples) == read(CLEAN)


@given(
    at=st.integers(0, len(CLEAN)),
    removed=st.integers(0, 4),
    noise=st.text(',;\t"\r\n\0 .-#e0159naif\u2212\u2028', max_size=6),
)
def test_damage_gives_sound_samples_or_a_one_line_error(read, at, removed, noise):
    try:
        samples, message = read(CLEAN[:at] + noise + CLEAN[at + removed :]), None
    except SafeGapError as error:
        samples, message = [], str(error)

    assert samples or len(message.splitlines()) == 1
    assert [s.t_ns for s in samples] == sorted(s.t_ns for s in samples)
    assert all(0 <= s.speed_kmh <= 500 for s in samples if isinstance(s, Speed))
