from random import Random

import pytest
from driving import only, run

from edge_app.core.outputs import Health, Row
from edge_app.core.samples import Camera, ImuBurst, Speed, SpeedLimit, Tick
from edge_app.core.settings import Rules, Settings
from edge_app.core.units import to_ns

STEPS_PER_READING = {"obd": 1, "mobileye": 2, "gps": 20}


def drive(seconds, **speeds_kmh):
    for step in range(seconds * 20 + 1):
        t_ns = step * 50_000_000
        for source, speed_kmh in speeds_kmh.items():
            if step % STEPS_PER_READING[source] == 0 and (kmh := speed_kmh(step / 20)) is not None:
                yield Speed(t_ns, source, kmh, to_ns(1.5 if source == "gps" else 0.9))
                if source == "mobileye":
                    yield Camera(t_ns)
        yield Tick(t_ns)


def outcome(seconds, **speeds_kmh):
    outputs = run(drive(seconds, **speeds_kmh), sensors=tuple(speeds_kmh))
    faults = [(h.source, h.t_ns / 1e9, h.detail) for h in only(Health, outputs) if not h.ok]
    return only(Row, outputs), faults


def noisy(speed_kmh):
    return lambda t: speed_kmh(t) + Random(t).uniform(-0.3, 0.3)


def test_speed_falls_over_from_obd_to_the_mobileye_to_gps_and_back():
    rows, _ = outcome(
        12,
        obd=lambda t: None if 2 < t < 9.5 else 50,
        mobileye=lambda t: None if t > 5 else 52,
        gps=lambda t: 48,
    )

    assert [row.speed_kmh for row in rows] == [50, 50, 52, 52, 52, 48, 48, 48, 48, 50, 50, 50]
    assert not any(row.aggressive for row in rows)


@pytest.mark.parametrize("others", [{}, {"gps": noisy(lambda t: 113)}], ids=["alone", "with GPS"])
def test_cruise_control_is_not_a_frozen_speed(others):
    rows, faults = outcome(600, obd=lambda t: 120, **others)

    assert ({row.speed_kmh for row in rows}, faults) == ({120}, [])


def test_a_gps_that_lags_through_a_hard_stop_accuses_nobody():
    def truth(time_s):
        return min(100, max(0, 100 - 28 * (time_s - 10)))

    _, faults = outcome(30, obd=lambda t: round(truth(t)), gps=lambda t: truth(t - 1.5))

    assert faults == []


@pytest.mark.parametrize("stuck", ["obd", "mobileye"])
def test_a_stuck_speed_gives_way_within_five_seconds_of_being_contradicted(stuck):
    def truth(time_s):
        return min(90, 50 + 8 * max(0, time_s - 5))

    rows, faults = outcome(30, **{stuck: lambda t: 50 if t < 20 else 90}, gps=noisy(truth))

    [(source, time_s, detail)] = faults
    assert (source, time_s <= 11) == (stuck, True)
    assert "stuck at 50 km/h" in detail
    assert [row.speed_kmh for row in rows[11:]] == pytest.approx([90] * 19, abs=0.3)
    assert rows[-1].speed_kmh == 90


def test_a_speed_pid_that_only_ever_says_zero_is_not_believed_over_the_mobileye():
    rows, _ = outcome(8, obd=lambda t: 0, mobileye=lambda t: 50)

    assert [row.speed_kmh for row in rows[4:]] == [50] * 4


def test_one_faulty_source_does_not_outvote_two_that_agree():
    rows, _ = outcome(20, obd=lambda t: 100, mobileye=lambda t: 101, gps=noisy(lambda t: 60))

    assert {row.speed_kmh for row in rows} == {100}


def test_a_single_wild_speed_is_skipped_and_a_run_of_them_is_a_fault():
    def speed_kmh(time_s):
        return Random(time_s).randrange(255) if 5.5 < time_s < 15 else 0 if time_s == 2 else 80

    rows, faults = outcome(20, obd=speed_kmh)

    assert [row.speed_kmh for row in rows[:5]] == [80] * 5
    assert {row.speed_kmh for row in rows} == {80, None}
    assert [(source, time_s <= 6.5) for source, time_s, _ in faults] == [("obd", True)]
    assert rows[-1].speed_kmh == 80


def test_the_limit_comes_from_a_sign_else_the_map_else_the_config():
    limits = [
        SpeedLimit(to_ns(1.5), "map", 100, to_ns(4)),
        SpeedLimit(to_ns(2.5), "mobileye", 60, to_ns(3)),
        SpeedLimit(to_ns(3.5), "mobileye", None, to_ns(3)),
        SpeedLimit(to_ns(4.5), "map", None, to_ns(1), unlimited=True),
    ]
    samples = sorted([*drive(6, obd=lambda t: 90), *limits], key=lambda sample: sample.t_ns)

    rows = only(Row, run(samples, Settings(rules=Rules(speed_limit_kmh=80))))

    assert [(row.speed_limit_kmh, row.speeding) for row in rows] == [
        (80, True),
        (100, False),
        (60, True),
        (100, False),
        (None, False),
        (80, True),
    ]


@pytest.mark.parametrize(
    ("bad_record", "within_s", "detail"),
    [
        (lambda noise: (0, 0, 0, 0, 0, 0), 1, "1 g"),
        (lambda noise: (5, 9, 8190, 1, 2, 3), 5, "frozen"),
        (lambda noise: (noise.randint(0, 20), 0, 16384, 0, 0, 0), 1, "1 g"),
        (lambda noise: tuple(noise.randint(-32768, 32767) for _ in range(6)), 1, "at random"),
    ],
    ids=["zeros", "frozen", "wrong scale", "babbling"],
)
def test_an_implausible_imu_is_a_fault_until_it_recovers(bad_record, within_s, detail):
    noise = Random(0)

    def samples():
        for step in range(120):
            good = (noise.randint(-20, 20), 0, 8192, 0, 0, 0)
            records = [bad_record(noise) if 20 <= step < 90 else good for _ in range(10)]
            yield ImuBurst(step * 100_000_000, "imu", tuple(records))
            yield Tick(step * 100_000_000)

    changes = only(Health, run(samples(), sensors=("imu",)))

    first_fault = next(health for health in changes if not health.ok)
    assert 2 <= first_fault.t_ns / 1e9 <= 2 + within_s
    assert detail in first_fault.detail
    assert [h.t_ns / 1e9 for h in changes if h.ok and h.t_ns > first_fault.t_ns][:1] == [9.0]


@pytest.mark.parametrize(
    "others",
    [{"mobileye": lambda t: 100}, {"gps": lambda t: 98}, {"gps": noisy(lambda t: 98)}],
    ids=["Mobileye", "steady GPS", "noisy GPS"],
)
def test_a_speed_that_drops_to_zero_on_cruise_control_is_the_one_blamed(others):
    rows, faults = outcome(40, obd=lambda t: 0 if 5.5 < t < 30.5 else 100, **others)

    assert [(source, detail) for source, _, detail in faults] == [("obd", "jumped to 0 km/h")]
    assert all(row.speed_kmh > 97 and not row.aggressive for row in rows)
    assert rows[-1].speed_kmh == 100


@pytest.mark.parametrize("to_kmh", [0, 55, 150])
def test_an_impossible_jump_in_the_only_speed_is_never_a_harsh_manoeuvre(to_kmh):
    rows, _ = outcome(10, obd=lambda t: to_kmh if t > 4.02 else 100)

    assert not any(row.aggressive for row in rows)
    assert rows[-1].speed_kmh == to_kmh


def test_a_mobileye_that_sends_no_speed_says_so():
    cameras = [Camera(step * 100_000_000) for step in range(30)]

    assert only(Health, run(cameras, sensors=("mobileye",)))[-1].detail == "it sends no speed"


def test_a_car_that_updates_its_speed_once_a_second_can_brake_hard_without_a_fault():
    def truth(time_s):
        return min(100, max(0, 100 - 25 * (time_s - 5)))

    rows, faults = outcome(14, obd=lambda t: round(truth(int(t + 0.5))), gps=lambda t: truth(t - 1))

    assert faults == []
    assert sum(bool(row.harsh_brake) for row in rows) == 4
