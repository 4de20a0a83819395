from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.core.samples import Gap, LinkErrors
from edge_app.sensors.range_link import RangeDecoder
from firmware_bridge.frame import Frame, FrameDecoder, encode

# Sequence 7 at 1,000,000 us: lidar 12.5 m, A 2.5 m, B no echo, all three new, strength 120.
WIRE = bytes.fromhex("a55a 01 07 40420f00 e204 fa00 ffff 38 78 10a9")
MS = 1_000_000

words = st.integers(0, 0xFFFF)
octets = st.integers(0, 255)
frames = st.builds(Frame, octets, st.integers(0, 2**32 - 1), words, words, words, octets, octets)


def lidar_frames(*readings_cm, first=0):
    return [
        encode(Frame(n % 256, n * 10_000, cm, 0xFFFF, 0xFFFF, 0x08, 0))
        for n, cm in enumerate(readings_cm, first)
    ]


def gaps_m(*readings_cm):
    decoder = RangeDecoder(40.0, 2)
    return [gap.gap_m for gap in decoder.feed(b"".join(lidar_frames(*readings_cm)), 0)]


@pytest.mark.parametrize("cut", range(24))
def test_a_frame_after_a_truncated_one_survives_any_split(cut):
    wire = WIRE[:5] + WIRE
    decoder = RangeDecoder(40.0, 2)

    gaps = decoder.feed(wire[:cut], 7) + decoder.feed(wire[cut:], 7)

    assert gaps == [
        Gap(7, "lidar", 12.5, strength=120),
        Gap(7, "ultrasonic_a", 2.5, reach_m=4.0),
        Gap(7, "ultrasonic_b", None, reach_m=4.0),
    ]


@pytest.mark.parametrize("bit", range(18 * 8))
def test_any_flipped_bit_loses_the_frame(bit):
    damaged = (int.from_bytes(WIRE) ^ 1 << bit).to_bytes(18)

    assert FrameDecoder().feed(damaged) == []


@given(
    st.lists(st.tuples(st.binary(max_size=30), frames), max_size=8), st.lists(st.integers(0, 400))
)
def test_every_frame_is_found_among_noise_however_the_stream_is_split(pieces, cuts):
    wire = b"".join(noise + encode(frame) for noise, frame in pieces)
    decoder = FrameDecoder()

    found = [f for a, b in pairwise([0, *sorted(cuts), 400]) for f in decoder.feed(wire[a:b])]

    assert found == [frame for _, frame in pieces]
    assert decoder.skipped_bytes == sum(len(noise) for noise, _ in pieces)


def test_no_return_is_no_target_and_not_an_obstacle_at_1_cm():
    assert gaps_m(3000, 1, 1, 0, 0xFFFF, 3000) == [30, None, None, None, None, 30]


def test_lost_signal_codes_are_rejected_but_a_real_target_beyond_the_reach_is_kept():
    assert gaps_m(2000, 5000, 5000, 5000, 2000) == [20, None, None, None, 20]
    assert gaps_m(5000, 4990, 4990, 4980) == [None, 49.9, 49.9, 49.8]


def test_a_fault_is_not_a_distance_and_an_old_reading_is_not_a_new_one():
    decoder = RangeDecoder(40.0, 2)

    assert decoder.feed(encode(Frame(1, 0, 900, 100, 100, 0x00, 0)), 0) == []
    assert decoder.feed(encode(Frame(2, 1, 900, 100, 100, 0x09, 0)), 0) == [
        Gap(0, "lidar", None, valid=False)
    ]


def test_frames_held_up_on_the_way_keep_the_time_they_were_sent():
    decoder = RangeDecoder(40.0, 2)
    decoder.feed(lidar_frames(900)[0], 0)

    gaps = decoder.feed(b"".join(lidar_frames(*[900] * 100, first=1)), 1000 * MS)

    assert [gap.t_ns / MS for gap in gaps] == pytest.approx(range(10, 1001, 10), abs=3)


def test_a_slow_fpga_clock_never_makes_frames_look_late():
    decoder = RangeDecoder(40.0, 2)

    for n, frame in enumerate(lidar_frames(*[900] * 2000)):
        assert decoder.feed(frame, n * 11 * MS)[0].t_ns == n * 11 * MS


def test_lost_frames_are_counted_across_a_wrap_of_the_sequence_but_not_across_a_restart():
    decoder = RangeDecoder(40.0, 2)

    def errors(wire, second):
        return [s for s in decoder.feed(wire, second * 1000 * MS) if isinstance(s, LinkErrors)]

    assert errors(lidar_frames(900, first=10)[0], 1) == []
    assert errors(b"noise" + lidar_frames(900, first=14)[0], 2) == [
        LinkErrors(2000 * MS, "lidar", 3, 5)
    ]
    assert errors(lidar_frames(900, first=615)[0], 8) == [LinkErrors(8000 * MS, "lidar", 600)]
    assert errors(lidar_frames(900, first=0)[0], 10) == []
