"""Trips and the power model, on simulated time."""

from math import sin
from random import Random

import pytest
from driving import only

from edge_app.core.outputs import PowerState, Summary
from edge_app.core.power.trips import Trips
from edge_app.core.samples import Battery, Ignition, ImuBurst, Position, Press, Speed, Start, Tick
from edge_app.core.settings import Power, Settings

HOUR_S = 3600
COUNTS_PER_MPS2 = 835


class Car:
    """Stands in for the readers: like the daemon, it asks the car only while that is allowed."""

    def __init__(self, *sensors):
        self.records = []
        self.trips = Trips(Start(0, sensors), Settings(), Power(), None, self.records)
        self.sensors = sensors
        self.time_s = self.north_m = 0.0
        self.requests_s = []
        self.noise = Random(0)

    def spend(self, seconds, kmh=0, answers=True, engine=False, line=None, volts=12.6, push=None):
        for _ in range(seconds * 2):
            self.time_s += 0.5
            for sample in self._samples(kmh, answers, engine, line, volts, push):
                self.trips.step(sample)
        return self.trips.power

    def _samples(self, kmh, answers, engine, line, volts, push):
        t_ns, noise = round(self.time_s * 1e9), self.noise
        if "obd" in self.sensors and self.trips.power.may_poll:
            self.requests_s.append(self.time_s)
            if answers:
                yield Speed(t_ns, "obd", kmh)
            if answers and engine:
                yield Ignition(t_ns, "obd", True)
        if "obd" in self.sensors and self.time_s % 30 == 0:
            yield Battery(t_ns, volts)
        if "gps" in self.sensors and self.time_s % 1 == 0:
            multipath_kmh = {0: 30, 1: 12}.get(self.time_s % 600 // 4, 0)
            self.north_m += kmh / 3.6
            yield Position(t_ns, "gps", 48 + (self.north_m + noise.uniform(0, 8)) / 111_200, 11)
            yield Speed(t_ns, "gps", kmh + multipath_kmh + noise.uniform(0, 4), 1_500_000_000)
        if "mobileye" in self.sensors:
            yield Speed(t_ns, "mobileye", kmh)
        if "imu" in self.sensors:
            x = round((push(self.time_s) if push else 0) * COUNTS_PER_MPS2) + noise.randint(-9, 9)
            yield ImuBurst(t_ns, "imu", ((x, 0, 8192, 700, 0, 0),))
        if line is not None:
            yield Ignition(t_ns, "ignition", line)
        yield Tick(t_ns)


def doors_and_gusts(time_s):
    return 1.5 * sin(5 * time_s) if time_s % 900 < 20 else 0


@pytest.mark.parametrize(
    ("parked", "quiet_after_s"),
    [
        pytest.param({"answers": False}, 121, id="the car falls silent"),
        pytest.param({"answers": True}, 301, id="the car answers while it is asked"),
        pytest.param({"answers": False, "volts": 14.2}, 121, id="an electric car charges"),
    ],
)
def test_eight_parked_hours_send_nothing_after_the_first_minutes(parked, quiet_after_s):
    car = Car("obd", "gps", "imu")
    car.spend(100, kmh=50)
    car.spend(1)

    car.spend(8 * HOUR_S, push=doors_and_gusts, **parked)

    assert 110 < max(car.requests_s) - 101 <= quiet_after_s
    assert (len(only(Start, car.records)), len(only(Summary, car.records))) == (1, 1)
    assert car.records[-1].t_ns <= (101 + quiet_after_s + 1) * 1e9


@pytest.mark.parametrize(
    ("sensor", "cue"),
    [("gps", {"kmh": 30}), ("imu", {"push": lambda t: 1.2}), ("ignition", {"line": True})],
)
def test_ignition_or_motion_starts_the_next_trip(sensor, cue):
    car = Car("obd", sensor)
    assert not car.spend(400, answers=False).on_trip

    state = car.spend(6, **cue)

    assert (state.on_trip, state.may_poll) == (True, True)
    assert len(only(Start, car.records)) == 2


def test_a_long_wait_with_the_engine_running_is_not_parking():
    car = Car("obd")

    assert car.spend(HOUR_S // 2, engine=True).may_poll


def test_an_electric_car_with_no_speed_reply_keeps_its_trip_through_a_long_red_light():
    car = Car("obd", "gps")
    car.spend(300, kmh=50, answers=False)

    state = car.spend(200, answers=False)

    assert (state.on_trip, state.may_poll) == (True, False)


def test_losing_the_only_speed_on_the_move_stops_the_requests_but_not_the_warnings():
    car = Car("obd", "lidar")
    car.spend(10, kmh=80)

    state = car.spend(600, answers=False)

    assert (state.on_trip, state.may_poll) == (True, False)


def test_ignition_off_seals_the_trip_and_a_minute_later_switches_off():
    car = Car("obd", "ignition")
    car.spend(20, line=True)
    car.spend(1, line=False)  # Cranking.
    assert car.spend(20, line=True).on_trip
    assert only(Summary, car.records) == []

    car.spend(100, line=False)

    states = [(s.t_ns / 1e9, s.on_trip, s.switch_off) for s in only(PowerState, car.records)]
    assert states == [(43.5, False, False), (101.5, False, True)]
    assert max(car.requests_s) == 43.5
    assert not car.spend(1, line=True).switch_off


def test_a_broken_ignition_wire_does_not_switch_off_a_moving_car():
    car = Car("obd", "ignition")
    car.spend(10, kmh=50, line=True)

    car.spend(300, kmh=50, line=False)

    assert only(PowerState, car.records) == []


def test_a_low_battery_seals_the_trip_and_switches_off_but_never_on_the_move():
    car = Car("obd")
    assert not car.spend(300, kmh=50, volts=11.2).switch_off
    assert not car.spend(40, volts=11.2).switch_off

    state = car.spend(120, volts=11.2)

    assert (state.on_trip, state.switch_off, state.reason) == (False, True, "the battery is low")
    assert only(Summary, car.records)


def test_a_hung_mobileye_does_not_keep_up_requests_to_a_silent_car():
    car = Car("obd", "mobileye")

    state = car.spend(HOUR_S, kmh=20, answers=False)

    assert (state.on_trip, max(car.requests_s) < 125) == (True, True)


@pytest.mark.parametrize("is_long", [True, False])
def test_a_long_press_before_moving_off_makes_that_trip_private(is_long):
    car = Car("obd", "gps")
    assert not car.spend(400, answers=False).on_trip

    car.trips.step(Press(round(car.time_s * 1e9), "mute", is_long))
    assert car.trips.power.on_trip == is_long
    car.spend(30, engine=True)
    car.spend(200, kmh=50)

    assert (car.trips.engine.private, car.trips.engine.muted) == (is_long, False)
    assert len(only(Start, car.records)) == 2
    assert not car.spend(400, answers=False).may_poll
