import pytest

from edge_app.core.settings import Rules
from edge_app.errors import SafeGapError
from fleet_app.training.corpus import label_recorded
from fleet_app.training.corrections import apply_corrections, read_corrections

HEADER = "file,start_s,end_s,aggressive\n"


@pytest.fixture
def correct(tmp_path):
    paths = [
        tmp_path / name
        for name in ("mon/a.csv", "mon/b.csv", "tue/b.csv", "tue/c.csv", "i24/d.csv")
    ]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("time_s,speed_kmh\n" + "".join(f"{t},50\n" for t in range(11)))

    def apply(text, corrected_only=True):
        (tmp_path / "fixes.csv").write_bytes(text.encode())
        drives = label_recorded(paths, Rules(), 0, pytest.fail)
        apply_corrections(read_corrections(tmp_path / "fixes.csv", paths), drives)
        return [drive for drive in drives if drive.corrected or not corrected_only]

    return apply


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}a.csv,2,4.5,1\n",
        f"{HEADER}a,2,4.5,yes",
        '\ufeffAggressive;File;Start (s);End (s);Why\r\nTRUE;mon\\a.csv;2;4,5;"a; b"\r\n;;;;\r\n',
    ],
)
def test_a_span_is_read_as_people_save_it(correct, text):
    (drive,) = correct(text)

    assert (drive.path.name, drive.corrected) == ("a.csv", {2: True, 3: True})


def test_a_corrected_drive_is_never_held_out(correct):
    drives = correct(f"{HEADER}a,0,2,1\nmon/b,0,2,1\nc,0,2,1\n")

    assert [drive.split for drive in drives] == ["train"] * 3


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("z.csv,2,4,1", "line 2: 'z.csv' is none of the drives"),
        ("b.csv,2,4,1", "fits 2 drives"),
        ("d.csv,2,4,1", "i24 is never trained on"),
        ("a.csv,20,24,1", "a.csv ends at 10 s"),
        ("a.csv,2.1,2.9,1", "no whole second"),
        ("a.csv,4,2,1", "not after start_s"),
        ("a.csv,,2,1", "start_s is ''"),
        ("a.csv,2,4,maybe", "write 1 or 0"),
        ("a.csv,2,4,1\na.csv,3,5,0", "line 3: an earlier line labels second 4 otherwise"),
        ("", "holds no corrections"),
    ],
)
def test_a_span_that_cannot_be_used_is_an_error(correct, lines, problem):
    with pytest.raises(SafeGapError, match=problem):
        correct(f"{HEADER}{lines}\n")


@pytest.mark.parametrize("name", ["a", "mon/b", "c"])
def test_another_group_takes_the_place_of_a_corrected_one(correct, name):
    drives = correct(f"{HEADER}{name},0,2,1\n", corrected_only=False)

    assert {drive.split for drive in drives} >= {"train", "validation", "test"}
