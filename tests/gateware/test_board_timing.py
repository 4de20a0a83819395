"""The 50 MHz design against the figures in the datasheets and the I2C standard."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

import pytest
from gateware.bench import BIT_US
from gateware.rig import TARGETS_M


def test_all_three_distances_reach_the_unit_exactly(board_run):
    board_run.assert_undisturbed(*TARGETS_M)
    assert board_run.gaps("lidar")[-1].strength == 117


def test_first_frame_is_these_bytes_and_says_fault_not_clear(board_run):
    first = bytes(byte for _, byte in board_run.uart_bytes()[:18])

    assert first == bytes.fromhex("a55a 01 00 10270000 ffff ffff ffff 07 00 e544")


def test_frames_leave_every_10_ms_numbered_and_dated_with_nothing_between(board_run):
    frames, received = board_run.frames(), board_run.uart_bytes()

    assert [(f.sequence, f.time_us) for f in frames] == [(n, 10_000 * (n + 1)) for n in range(39)]
    assert len(received) == 39 * 18
    for (before_us, _), (after_us, _) in pairwise(received[::18]):
        assert after_us - before_us == pytest.approx(10_000, abs=0.02)


def test_baud_rate_is_within_a_thousandth(board_run):
    for _, width_us in board_run.pulses("uart_tx", 0):
        assert width_us == pytest.approx(round(width_us / BIT_US) * BIT_US, rel=0.001)


def test_triggers_take_turns_60_ms_apart_and_last_10_us_or_more(board_run):
    pings = sorted((*p, side) for side in "ab" for p in board_run.pulses(f"trigger_{side}"))

    assert "".join(side for _, _, side in pings) == "ababab"
    assert all(10 <= width_us <= 20 for _, width_us, _ in pings)
    assert [round(after[0] - before[0]) for before, after in pairwise(pings)] == [60_000] * 5


def test_i2c_keeps_to_standard_mode(board_run):
    scl_us, scl_levels = zip(*board_run.edges["scl"], strict=True)
    assert min(width_us for _, width_us in board_run.pulses("scl", 0)) >= 4.7
    assert min(width_us for _, width_us in board_run.pulses("scl", 1)) >= 4.0
    assert min(b - a for (a, _), (b, _) in pairwise(board_run.pulses("scl", 0))) >= 10

    stop_us = 0
    for time_us, level in board_run.edges["sda"][1:]:
        last = bisect_right(scl_us, time_us) - 1
        if not scl_levels[last]:
            assert scl_us[bisect_left(scl_us, time_us + 1e-6)] - time_us >= 0.25  # Data set-up.
        elif level:
            assert time_us - scl_us[last] >= 4.0  # STOP set-up.
            stop_us = time_us
        else:
            assert time_us - stop_us >= 4.7  # Bus free.
            assert scl_us[last + 1] - time_us >= 4.0  # START hold.
    assert stop_us > 390_000
    assert board_run.lidar.repeated_starts == 0


def test_lidar_is_left_alone_while_it_boots_and_for_1_ms_after_a_command(board_run):
    enabled_us = board_run.edges["enable"][1][0]
    starts_us = [time_us for time_us, _ in board_run.pulses("scl", 0)]

    assert starts_us[0] - enabled_us >= 22_000
    for command_us, _ in board_run.lidar.commands:
        # The command's own acknowledgement and STOP take two more pulses.
        assert starts_us[bisect_right(starts_us, command_us + 20)] - command_us >= 1000
