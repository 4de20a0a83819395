import pytest

SIDES = {"a": ("ultrasonic_a", "ultrasonic_b"), "b": ("ultrasonic_b", "ultrasonic_a")}


def test_distances_round_to_the_nearest_centimetre_over_the_whole_range(rig):
    targets_cm = [2, 2.4, 17.6, 99.4, 255.6, 256.4, 399.6, 400.4]
    for cm in targets_cm:
        rig.a.target_cm = cm
        rig.run_ms(120)

    gaps_m = [gap.gap_m for gap in rig.gaps("ultrasonic_a") if gap.valid]
    assert gaps_m == [round(cm) / 100 for cm in targets_cm]


@pytest.mark.parametrize("pulse_ms", [24, 38, 70, 118, 200])
def test_no_echo_is_no_target_and_no_fault(rig, pulse_ms):
    rig.run_ms(150)
    rig.a.target_cm, rig.a.no_echo_us = None, pulse_ms * 1000
    rig.run_ms(500)
    rig.a.target_cm = 55
    rig.run_ms(350)

    assert rig.told("ultrasonic_a") == ["fault", 1.23, "no target", 0.55]
    assert {frame.ultrasonic_a_cm for frame in rig.frames()} == {123, 55, 0xFFFF}
    assert rig.a.pings_while_listening == 0
    rig.assert_undisturbed("ultrasonic_b", "lidar")


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("level", [0, 1], ids=["low", "high"])
def test_a_stuck_echo_is_a_fault_that_stays_local_and_clears_unaided(rig, side, level):
    sensor, (source, other) = getattr(rig, side), SIDES[side]
    rig.run_ms(170)
    before_m = sensor.target_cm / 100
    sensor.force(level)
    rig.run_ms(500)
    assert rig.level(f"led_{side}_fault")
    sensor.force(None)
    sensor.target_cm = 55
    rig.run_ms(300)

    assert rig.told(source, to_ms=320) == ["fault", before_m, "fault"]
    assert rig.told(source, from_ms=175) == ["fault", 0.55]
    assert not rig.level(f"led_{side}_fault")
    rig.assert_undisturbed(other, "lidar")


def test_a_pulse_that_never_ends_is_a_fault_and_never_a_clear_road(rig):
    rig.run_ms(150)
    rig.a.hangs_once = True
    rig.run_ms(800)

    assert rig.told("ultrasonic_a", to_ms=450) == ["fault", 1.23, "fault"]
    assert rig.told("ultrasonic_a") == ["fault", 1.23, "fault", 1.23]
    rig.assert_undisturbed("ultrasonic_b", "lidar")


def test_a_sensor_that_is_slow_to_start_its_pulse_is_still_read(rig):
    rig.a.rise_us = 15_000
    rig.run_ms(250)

    rig.assert_undisturbed("ultrasonic_a")


@pytest.mark.parametrize(("dropout_us", "story"), [(5, [1.23]), (1_000, [1.23, "fault"])])
def test_a_dropout_within_the_pulse_gives_no_near_target(rig, dropout_us, story):
    def drop_out():
        rig.after(3_000, rig.a.force, 0)
        rig.after(3_000 + dropout_us, rig.a.force, None)

    rig.run_ms(150)
    rig.a.on_rise = drop_out
    rig.run_ms(300)

    assert rig.told("ultrasonic_a") == ["fault", *story]


def test_a_pulse_too_short_for_any_echo_is_a_fault(rig):
    rig.a.target_cm = 1
    rig.run_ms(400)

    assert rig.told("ultrasonic_a") == ["fault"]


@pytest.mark.parametrize("half_period_us", [300, 7_000, 23_000])
def test_a_babbling_line_gives_no_distance(rig, half_period_us):
    def babble(level):
        rig.a.force(level)
        rig.after(half_period_us, babble, not level)

    rig.run_ms(150)
    babble(True)
    rig.run_ms(700)

    assert rig.told("ultrasonic_a") == ["fault", 1.23, "fault"]
    rig.assert_undisturbed("ultrasonic_b", "lidar")
