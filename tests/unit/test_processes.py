import time

import psutil
from driving import only
from live import following, live_unit

from edge_app.core.outputs import Private, Summary
from edge_app.sim.scenarios import Phase, Scenario


def test_readers_outlive_the_forker_and_come_back_without_it(tmp_path):
    with live_unit(tmp_path, following(), ["obd", "range", "imu"]) as unit:
        unit.wait_for(lambda: unit.is_ok("obd", "imu"))
        imu, first_obd = unit.child("imu"), unit.child("obd")
        unit.child("forker").kill()
        first_obd.kill()
        unit.wait_for(lambda: not unit.is_ok("obd"))
        unit.wait_for(lambda: unit.is_ok("obd"))
        family = [imu, *psutil.Process(unit.unit.process.pid).children(recursive=True)]

        assert imu.is_running()
        assert unit.is_ok("imu")

    psutil.wait_procs(family, 5)
    assert [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
    assert unit.unit.process.returncode == 0


def test_a_parked_unit_is_woken_by_a_camera_whose_adapter_has_reset(tmp_path):
    world = Scenario("off", 0, (Phase(10, own_mps2=2), Phase(100))).world()
    power = {"retry_s": 1, "standstill_s": 3}
    with live_unit(tmp_path, world, ["mobileye", "range"], power=power) as unit:
        unit.wait_for(lambda: only(Summary, unit.events))
        asleep_s = time.monotonic() + 2
        unit.wait_for(lambda: time.monotonic() > asleep_s)
        unit.health.clear()
        unit.rig.mobileye.line.on_reset()
        unit.rig.stage.play()
        unit.wait_for(lambda: unit.is_ok("mobileye") and unit.now.speed_kmh)
        unit.rig.press("mute")
        unit.wait_for(lambda: unit.now.muted)


def test_a_long_press_wakes_a_parked_unit_into_a_private_trip(tmp_path):
    world = Scenario("off", 0, (Phase(100),)).world()
    power = {"retry_s": 1, "standstill_s": 3}
    with live_unit(tmp_path, world, ["mobileye", "range"], power=power) as unit:
        unit.wait_for(lambda: only(Summary, unit.events))
        (tmp_path / "buttons/private").touch()
        unit.wait_for(lambda: len(only(Summary, unit.events)) == 2)

    assert len(only(Private, unit.events)) == 1
    assert len(unit.trip_logs()) == 1
