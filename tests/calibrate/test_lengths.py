import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.field.calibrate.lengths import BOARD_DISTANCE, LIDAR_HEIGHT


@pytest.mark.parametrize(
    "text", ["5", "5,0", "5.00", "5 m", " 5M ", "5.", "500cm", "5000 mm", "5 metres", "4m 100cm"]
)
def test_five_metres_as_people_type_it(text):
    assert BOARD_DISTANCE.parse_m(text) == 5


def test_feet_and_inches_and_a_bare_number_in_the_prompts_unit():
    assert BOARD_DISTANCE.parse_m("16 ft 5 in") == BOARD_DISTANCE.parse_m("16'5\"") == 5.0038
    assert LIDAR_HEIGHT.parse_m("55") == LIDAR_HEIGHT.parse_m("0,55 m") == 0.55


@pytest.mark.parametrize(
    "text",
    ["", "five", "-5", "nan", "5e0", "5 yd", "5 m 20", "5 5", "5.0.1", "5m 5m", "5" * 10**6],
    ids=lambda text: text[:8],
)
def test_what_is_no_length_is_refused(text):
    with pytest.raises(ValueError, match="is not a length; write it like 5 m"):
        BOARD_DISTANCE.parse_m(text)


def test_centimetres_typed_as_metres_are_refused():
    with pytest.raises(ValueError, match=r"500 m is not between 2 m and 20 m.*add a unit"):
        BOARD_DISTANCE.parse_m("500")


@given(st.text("0123456789.,cmftin '\"-") | st.text())
def test_any_text_is_refused_or_in_range(text):
    try:
        length_m = BOARD_DISTANCE.parse_m(text)
    except ValueError as error:
        message = str(error)
    else:
        message = BOARD_DISTANCE.show(length_m)
        assert 2 <= length_m <= 20
    assert "\n" not in message


@given(st.integers(200, 2000))
def test_what_is_shown_reads_back(cm):
    assert BOARD_DISTANCE.parse_m(BOARD_DISTANCE.show(cm / 100)) == pytest.approx(cm / 100)
