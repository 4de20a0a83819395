import can
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.core.samples import Camera, CarSignals, Gap, Obstacle, Obstacles, Sign, Speed
from edge_app.sensors.mobileye import MobileyeDecoder

ONE_OBSTACLE = [
    (0x738, "016400F00000"),
    (0x739, "079001F827B00F8B"),
    (0x73A, "3F2432F5FF00087F"),
    (0x73B, "000000009C037300"),
]
# The second is 10 m ahead, in the next lane.
TWO_OBSTACLES = [
    (0x738, "026400F00000"),
    *ONE_OBSTACLE[1:],
    (0x73C, "08A0003040000083"),
    (0x73D, "3F2432F2FF00087F"),
    (0x73E, "0000000000020000"),
]


def message(frame_id, data, **options):
    options = {"is_extended_id": False} | options
    return can.Message(arbitration_id=frame_id, data=bytes.fromhex(data), **options)


def decoded(frame_id, data, unit="kmh", **options):
    return MobileyeDecoder(unit).decode(message(frame_id, data, **options), 5)


def decoded_set(frames):
    decoder = MobileyeDecoder("kmh")
    return [sample for frame in frames for sample in decoder.decode(message(*frame), 5)]


def gaps(frames):
    return [(s.gap_m, s.valid) for s in decoded_set(frames) if isinstance(s, Gap)]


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


@pytest.mark.parametrize(
    ("data", "unit", "limit_kmh"),
    [
        ("0400FFFFFFFFFFFF", "kmh", 50),
        ("0000FFFFFFFFFFFF", "kmh", 10),
        ("6A00FFFFFFFFFFFF", "mph", 104.607),
        ("0B002300FFFFFFFF", "kmh", 80),  # A gantry's 80 beside a fixed 120.
        ("07030B00FFFFFFFF", "kmh", 120),  # 80 with a plate, beside a plain 120.
        ("C8001400FEFFFFFF", "kmh", None),  # No overtaking, and the end of a limit.
        ("FFFFFFFFFFFFFFFF", "kmh", None),
    ],
)
def test_the_limit_in_force(data, unit, limit_kmh):
    [limit] = decoded(0x727, data, unit)

    assert limit.limit_kmh == pytest.approx(limit_kmh, abs=0.001)


@pytest.mark.parametrize("padding", ["", "0000"])
def test_a_passed_sign_in_six_or_eight_bytes(padding):
    assert decoded(0x723, "04001406FE00" + padding) == [Sign(5, 4, 0, 0, 10.0, -3.0, -1.0)]
    assert decoded(0x720, "FE0000000000" + padding) == []


def test_an_obstacle_set_gives_the_obstacle_and_the_gap():
    obstacle = Obstacle(
        7, "car", "moving", 25.0, -0.5, -5.0, True, False, True, True, 1.8, None, 50, -3.0
    )

    assert decoded_set(ONE_OBSTACLE) == [
        Obstacles(5, (obstacle,)),
        Gap(5, "mobileye", 25.0, reach_m=80),
    ]


def test_only_what_is_in_our_lane_and_in_the_count_gives_the_gap():
    assert gaps(TWO_OBSTACLES) == [(25.0, True)]
    assert gaps([(0x738, "006400F00000"), *ONE_OBSTACLE[1:]]) == [(None, True)]
    assert gaps([(0x738, "006400F00002")]) == [(None, False)]


def test_a_set_that_has_lost_its_lead_never_reads_as_an_empty_road():
    status, a, b, c, *beside = TWO_OBSTACLES

    assert gaps([status, b, c, *beside]) == []
    assert gaps([status, a, b, c, status]) == [(25.0, True)]
    assert gaps([ONE_OBSTACLE[0], (0x739, "07FF0FF827B00F8B"), b, c]) == []  # No valid distance.


@given(
    st.lists(st.tuples(st.integers(0x738, 0x742), st.binary(min_size=8, max_size=8)), max_size=12)
)
def test_no_run_of_obstacle_frames_gives_an_impossible_gap(frames):
    for gap_m, _ in gaps([ONE_OBSTACLE[0], *[(frame_id, data.hex()) for frame_id, data in frames]]):
        assert gap_m is None or 0 <= gap_m < 255.9
