import pytest
from driving import display_at, only, run, sounded

from edge_app.core.outputs import Alert, Row, ZoneInterval
from edge_app.core.samples import Camera, CarSignals, Gap, Speed


def drive(seconds, camera, speed_kmh=72, car=None, **gaps_m):
    for step in range(seconds * 10 + 1):
        time_s, t_ns = step / 10, step * 100_000_000
        yield Speed(t_ns, "mobileye", speed_kmh)
        yield CarSignals(t_ns, **car or {})
        yield Camera(t_ns, **camera(time_s))
        for source, gap_m in gaps_m.items():
            yield Gap(t_ns, source, gap_m(time_s), reach_m=40 if source == "lidar" else 80)


@pytest.mark.parametrize(
    ("headway_s", "zone", "light"),
    [(None, 0, "green"), (2.0, 0, "green"), (1.4, 1, "amber"), (1.3, 2, "red")],
)
def test_the_standard_headway_alone_drives_the_zones(headway_s, zone, light):
    outputs = run(drive(2, lambda t: {"headway_s": headway_s}, speed_kmh=103))

    assert [interval.zone for interval in only(ZoneInterval, outputs)] == [zone]
    assert display_at(outputs, 2).light == light


@pytest.mark.parametrize(
    ("flag", "kind"),
    [("collision", "collision"), ("pedestrian_collision", "pedestrian"), ("lane_left", "lane")],
)
def test_its_warnings_sound_through_our_arbiter_and_end(flag, kind):
    outputs = run(drive(5, lambda t: {flag: 1 <= t < 2}))

    assert sounded(outputs) == [(kind, 1.0)]
    assert (display_at(outputs, 1.5).sound, display_at(outputs, 3).sound) == (kind, None)


def test_a_collision_warning_outranks_a_pedestrian_who_is_then_heard_again():
    outputs = run(drive(6, lambda t: {"pedestrian_collision": t >= 1, "collision": 2 <= t < 3}))

    assert [display_at(outputs, t).sound for t in (1.5, 2.5, 4.5)] == [
        "pedestrian",
        "collision",
        "pedestrian",
    ]


def test_leaving_the_lane_while_signalling_is_only_logged():
    outputs = run(drive(2, lambda t: {"lane_right": t > 1}, car={"right_blinker": True}))

    [alert] = only(Alert, outputs)
    assert (alert.sounded, "signalling" in alert.reason) == (False, True)


@pytest.mark.parametrize("fault", [{"error_code": 0}, {"failsafe": True}, {"maintenance": True}])
def test_a_camera_that_reports_a_fault_is_blind_and_silent(fault):
    outputs = run(drive(2, lambda t: {"collision": True} | fault, mobileye=lambda t: None))

    assert (sounded(outputs), display_at(outputs, 2).light) == ([], "blind")


def test_obstacle_frames_warn_of_a_stopped_car_beyond_the_lidars_reach():
    def gap_m(time_s):
        return 125 - 25 * time_s

    outputs = run(
        drive(
            4,
            lambda t: {},
            speed_kmh=90,
            mobileye=lambda t: 1.05 * gap_m(t) if gap_m(t) < 76 else None,
            lidar=lambda t: gap_m(t) if gap_m(t) < 40 else None,
        )
    )

    [(kind, time_s)] = sounded(outputs)
    assert (kind, gap_m(time_s) >= 50) == ("collision", True)
    assert only(Row, outputs)[-1].gap_m == gap_m(4)


def test_a_beam_that_passes_beside_a_nearer_vehicle_earns_no_green():
    outputs = run(drive(2, lambda t: {"headway_s": 1.0}, speed_kmh=50, lidar=lambda t: 35 + t / 10))

    assert display_at(outputs, 2).light == "red"
