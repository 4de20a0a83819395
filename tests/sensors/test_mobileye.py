import can
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.core.samples import Camera, CarSignals, Speed
from edge_app.sensors.mobileye import decode


def decoded(frame_id, data, **options):
    options = {"is_extended_id": False} | options
    return decode(can.Message(arbitration_id=frame_id, data=bytes.fromhex(data), **options), 5)


@pytest.mark.parametrize(
    ("data", "fields"),
    [
        ("0000190100800001", {"headway_s": 1.2, "headway_level": 1, "signs_enabled": True}),
        (
            "16000B0108800202",
            {"headway_s": 0.5, "headway_level": 2, "collision": True, "signs_enabled": True}
            | {"sign_warning_level": 2, "sound": 6, "time_of_day": 2},
        ),
        (
            "0600000101860000",
            {"sound": 6, "lane_warnings_off": True, "signs_enabled": True}
            | {"pedestrian_collision": True, "pedestrian_in_zone": True},
        ),
        (
            "08200000C1A00000",
            {"time_of_day": 1, "stopped": True, "error_code": 0, "lane_warnings_off": True}
            | {"maintenance": True, "failsafe": True, "tamper": True, "signs_enabled": True},
        ),
        ("0100180102000004", {"sound": 1, "lane_left": True, "headway_repeats": True}),
    ],
)
def test_display_frames(data, fields):
    assert decoded(0x700, data) == [Camera(5, **fields)]


def test_car_info_gives_only_what_is_marked_available():
    assert decoded(0x760, "13B8480000000000") == [
        CarSignals(5, True, True, False, wipers=False, low_beam=True, high_beam=False),
        Speed(5, "mobileye", 72.0),
    ]
    assert decoded(0x760, "1000480000000000") == [CarSignals(5)]


def test_short_extended_and_foreign_frames_give_nothing():
    assert decoded(0x700, "00001901") == []
    assert decoded(0x700, "0000190100800001", is_extended_id=True) == []
    assert decoded(0x7E8, "03410D3200000000") == []


@given(st.integers(0x6F0, 0x770), st.binary(max_size=8))
def test_no_payload_gives_an_impossible_headway(frame_id, data):
    for sample in decoded(frame_id, data.hex()) + decoded(0x700, data.hex()):
        assert 0 <= (getattr(sample, "headway_s", None) or 0) <= 9.9
