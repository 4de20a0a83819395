import random

import pytest
from gateware.rig import TARGETS_M


def test_frames_go_on_saying_fault_with_nothing_plugged_in(rig):
    rig.lidar.plugged = False
    rig.a.force(0)
    rig.b.force(0)
    rig.run_ms(2605)

    frames = rig.frames()
    assert [frame.sequence for frame in frames] == [n % 256 for n in range(260)]
    assert {frame.status for frame in frames} == {0b000_111}
    assert [round(width_us) for _, width_us in rig.pulses("led_running")] == [500_000] * 2


def test_a_result_that_lands_as_a_frame_leaves_is_sent_whole_and_once(rig):
    """Moves the result in quarter microseconds across the instant at which a frame is copied."""
    sent_cm = [255 + n % 2 for n in range(24)]  # Both bytes change.
    for n, cm in enumerate(sent_cm):
        rig.a.target_cm = cm
        rig.a.rise_us = 30_000 - 5_000 - 58 * cm - 28 + n / 4
        rig.run_ms(120)

    new = [frame for frame in rig.frames() if frame.status & 0x10]
    assert [frame.ultrasonic_a_cm for frame in new] == sent_cm
    assert {frame.time_us % 120_000 for frame in new} == {90_000, 100_000}


def test_the_reset_button_starts_again_from_fault(rig):
    rig.run_ms(205)
    rig.drive("reset", True)
    rig.run_ms(20)
    rig.drive("reset", False)
    rig.run_ms(200)

    for source, gap_m in TARGETS_M.items():
        assert rig.told(source) == ["fault", gap_m, "fault", gap_m]
    assert rig.lidar.power_ups == 2


@pytest.mark.parametrize("seconds", [4, pytest.param(20, marks=pytest.mark.soak)])
def test_random_shorts_on_the_i2c_bus_give_no_wrong_or_old_distance(rig, seconds):
    chance = random.Random(1)
    rig.lidar.target_cm = lambda time_us: 500 + len(rig.lidar.measured)
    while rig.now_us < seconds * 1e6:
        line = chance.choice(["scl", "sda"])
        rig.run_ms(chance.uniform(0, 20))
        rig.lidar.hold(line)
        rig.run_ms(10 ** chance.uniform(-3, 1))
        rig.lidar.hold(line, False)
    rig.run_ms(150)

    gaps = [gap for gap in rig.gaps("lidar") if gap.valid]
    for gap in gaps:
        recent = [cm for at_us, cm in rig.lidar.measured if 0 < gap.t_ns / 1000 - at_us < 92_000]
        assert gap.gap_m in [cm / 100 for cm in recent]
    assert len({gap.gap_m for gap in gaps}) == len(gaps)
    assert 30 * seconds < len(gaps) < 95 * seconds
    assert rig.gaps("lidar")[-1].valid
    rig.assert_undisturbed("ultrasonic_a", "ultrasonic_b")
