import pytest

ULTRASONICS = ("ultrasonic_a", "ultrasonic_b")


def test_each_frame_carries_the_reading_taken_just_before_it(rig):
    rig.lidar.target_cm = lambda time_us: 4000 - int(time_us / 10_000) * 31
    rig.run_ms(1100)

    gaps = rig.gaps("lidar", from_ms=70)
    assert len(gaps) == 103
    for gap in gaps:
        taken_us, cm = max(m for m in rig.lidar.measured if m[0] < gap.t_ns / 1000 - 2000)
        assert gap.gap_m == cm / 100
        assert gap.t_ns / 1000 - taken_us < 12_000


def test_first_and_every_hundredth_reading_corrects_the_bias(rig):
    rig.run_ms(2100)

    assert [n for n, (_, command) in enumerate(rig.lidar.commands) if command == 4] == [0, 100, 200]
    rig.assert_undisturbed("lidar")


@pytest.mark.parametrize(
    "no_return", [(0x08, 1), (0x08, 1500), (0x00, 1), (0x00, 5)], ids=lambda r: f"{r[0]}-{r[1]}cm"
)
def test_no_return_is_no_target_and_no_fault(rig, no_return):
    rig.lidar.no_return = no_return
    rig.lidar.target_cm = lambda time_us: None if 100_000 < time_us < 300_000 else 3000
    rig.run_ms(400)

    assert rig.told("lidar") == ["fault", 30.0, "no target", 30.0]
    assert {frame.lidar_cm for frame in rig.frames()} == {3000, 0xFFFF}


@pytest.mark.parametrize("takes_us", [18_000, 70_000])
def test_slow_readings_are_each_sent_as_new_once(rig, takes_us):
    rig.lidar.measure_us = takes_us
    rig.lidar.target_cm = lambda time_us: 1000 + int(time_us / 1000)
    rig.run_ms(500)

    sent_cm = [round(gap.gap_m * 100) for gap in rig.gaps("lidar", from_ms=125)]
    taken_cm = [cm for _, cm in rig.lidar.measured if cm >= sent_cm[0]]
    assert sent_cm == taken_cm[: len(sent_cm)]
    assert len(sent_cm) >= 375_000 // (takes_us + 4_000)


def test_overflow_and_second_return_bits_are_no_fault(rig):
    rig.lidar.status = 0x20 | 0x10 | 0x04 | 0x02
    rig.lidar.target_cm = 6
    rig.run_ms(200)

    assert rig.told("lidar") == ["fault", 0.06]


def test_a_stretched_clock_is_waited_for(rig):
    rig.lidar.stretch_us = 90
    rig.run_ms(200)

    rig.assert_undisturbed("lidar")


def _setting(name, broken, mended):
    return lambda lidar, is_broken: setattr(lidar, name, broken if is_broken else mended)


FAULTS = {
    "unplugged": _setting("plugged", False, True),
    "unhealthy": _setting("status", 0x00, 0x20),
    "process error": _setting("status", 0x60, 0x20),
    "too slow to be true": _setting("stretch_us", 6_000, 0),
    "stretch past the time-out": _setting("stretch_us", 40_000, 0),
    "SDA stuck": lambda lidar, is_broken: lidar.hold("sda", is_broken),
    "SCL stuck": lambda lidar, is_broken: lidar.hold("scl", is_broken),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_reported_stays_local_and_clears_unaided(rig, fault):
    rig.run_ms(205.3)
    FAULTS[fault](rig.lidar, True)  # In the middle of a transfer.
    rig.lidar.target_cm = 1111
    rig.run_ms(400)
    assert rig.level("led_lidar_fault")
    FAULTS[fault](rig.lidar, False)
    rig.run_ms(200)

    assert rig.told("lidar", to_ms=400) == ["fault", 23.45, "fault"]
    assert rig.told("lidar", from_ms=400) == ["fault", 11.11]
    assert not rig.level("led_lidar_fault")
    assert 0x04 in [command for time_us, command in rig.lidar.commands if time_us > 205_300]
    assert rig.lidar.repeated_starts == 0
    rig.assert_undisturbed(*ULTRASONICS)


@pytest.mark.parametrize("line", ["sda", "scl"])
def test_a_line_that_stays_stuck_gets_a_power_cycle_each_second(rig, line):
    rig.lidar.hold(line)
    rig.run_ms(2300)

    assert rig.told("lidar") == ["fault"]
    assert rig.lidar.power_ups == 3


def test_a_stuck_busy_bit_is_cured_through_the_enable_pin(rig):
    rig.run_ms(199)
    rig.lidar.busy_stuck = True
    rig.lidar.target_cm = 1111
    rig.run_ms(1200)

    assert rig.told("lidar", from_ms=205, to_ms=320) == ["fault"]
    assert rig.told("lidar") == ["fault", 23.45, "fault", 11.11]
    assert rig.lidar.power_ups == 2
    rig.assert_undisturbed(*ULTRASONICS)


def test_a_clock_freed_just_as_the_wait_ends_still_gets_a_stop_before_the_next_start(rig):
    stretches_us = [25_001 + step / 4 for step in range(24)]

    def stretch(register):
        if register == 0x0E and stretches_us:
            rig.lidar.hold("scl")
            rig.after(stretches_us.pop(), rig.lidar.hold, "scl", False)

    rig.lidar.strength = 0xFF  # SDA is high too, so the bus looks free.
    rig.lidar.on_reply = stretch
    rig.run_ms(1200)

    assert len([width for _, width in rig.pulses("scl", 0) if width > 25_000]) == 24
    assert rig.lidar.repeated_starts == 0


def test_a_slow_boot_is_not_cut_short(rig):
    rig.lidar.boot_us = 800_000
    rig.run_ms(900)

    assert rig.told("lidar") == ["fault", 23.45]


def test_a_lidar_that_holds_sda_is_clocked_free_at_the_cost_of_one_reading(rig):
    rig.run_ms(109)
    rig.lidar.lose_place()
    rig.run_ms(96)

    assert rig.told("lidar") == ["fault", 23.45]
    assert len(rig.gaps("lidar", from_ms=105)) == 9
    assert rig.lidar.power_ups == 1


@pytest.mark.parametrize(
    ("register", "bits"),
    [(0x0F, 0x08), (0x10, 0x80), (0x01, 0x01)],
    ids=["distance high", "distance low", "busy"],
)
def test_a_flipped_bit_gives_no_wrong_or_old_distance(rig, register, bits):
    rig.run_ms(109)
    rig.lidar.target_cm = 1111
    rig.lidar.spoil[register] = bits
    rig.run_ms(50)

    assert rig.lidar.spoil == {}
    assert rig.told("lidar", from_ms=115) == [11.11]


def test_a_flipped_no_peak_bit_does_not_hide_the_target(rig):
    rig.lidar.measure_us = 500  # So that the first poll is the last.
    rig.run_ms(109)
    rig.lidar.spoil[0x01] = 0x08
    rig.run_ms(50)

    assert rig.told("lidar") == ["fault", 23.45]


def test_a_plug_pulled_between_the_two_distance_bytes_gives_no_wrong_distance(rig):
    rig.run_ms(109)
    rig.lidar.on_reply = lambda register: setattr(rig.lidar, "plugged", register != 0x10)
    rig.run_ms(150)

    assert rig.told("lidar") == ["fault", 23.45, "fault"]
