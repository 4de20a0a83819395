import pytest

from edge_app.core.readings import Readings
from edge_app.core.samples import Camera, Gap, Speed
from edge_app.core.settings import Rules

FAULT = "fault"


def chosen(speed_kmh, camera=None, **gaps_m):
    readings = Readings(Rules())
    readings.last_camera = camera
    readings.camera_works = not (camera and camera.failsafe)
    for source, gap_m in gaps_m.items():
        readings.gaps[source] = Gap(0, source, None if gap_m == FAULT else gap_m, gap_m != FAULT)
    gap = readings.gap(0, speed_kmh)
    return gap and (gap.source, gap.gap_m)


def test_the_nearer_ultrasonic_gives_the_distance_under_4_m_at_low_speed():
    assert chosen(8, lidar=2.7, ultrasonic_a=2.9, ultrasonic_b=2.8) == ("ultrasonic_b", 2.8)
    assert chosen(8, lidar=None, ultrasonic_a=3.5) == ("ultrasonic_a", 3.5)


@pytest.mark.parametrize("speed_kmh", [60, None])
def test_echoes_are_ignored_at_speed_or_at_an_unknown_speed(speed_kmh):
    assert chosen(speed_kmh, lidar=30.0, ultrasonic_a=1.2) == ("lidar", 30.0)


@pytest.mark.parametrize("echo", [None, FAULT])
def test_a_valid_lidar_reading_is_never_dropped_for_a_missing_echo(echo):
    assert chosen(8, lidar=2.0, ultrasonic_a=echo, ultrasonic_b=echo) == ("lidar", 2.0)


def test_an_echo_does_not_hide_something_nearer_that_the_lidar_sees():
    assert chosen(8, lidar=1.5, ultrasonic_a=3.8) == ("lidar", 1.5)


def test_silent_ultrasonics_do_not_vouch_for_the_road_when_the_lidar_is_out():
    assert chosen(18, lidar=FAULT, ultrasonic_a=None) is None


def test_the_camera_fills_in_beyond_the_lidar_unless_it_cannot_see():
    assert chosen(90, Camera(0, 2.0), lidar=None) == ("mobileye", 50.0)
    assert chosen(90, Camera(0, 1.0), lidar=24.0) == ("lidar", 24.0)
    assert chosen(90, Camera(0, failsafe=True), lidar=FAULT) is None


def test_a_stale_speed_gives_way_to_the_next_source_and_then_to_unknown():
    readings = Readings(Rules())
    readings.speeds = {"obd": Speed(0, "obd", 50), "mobileye": Speed(400_000_000, "mobileye", 52)}

    assert [readings.speed_kmh(ms * 1_000_000) for ms in (450, 700, 1000)] == [50, 52, None]
