"""Each mistake gets its own cause and fix, and leaves the other lines as they were."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from doctor.garage import UNCONFIRMED
from doctor.mistakes import MISTAKES, RANGERS

# Mistakes that touch different lines share a car. The rest are made only one at a time.
CARS = {
    "hangs": "i2c_bus_shorted network_swallows_packets adapter_not_pushed_home button_shorted "
    "fpga_link_without_ground can_hat_missing trips_folder_unusable uploader_not_enabled",
    "swaps": "obd_and_gps_swapped fpga_and_can_adapter_swapped imu_at_the_other_address "
    "log_on_an_overlay another_cars_token weak_supply map_not_copied service_stopped",
    "bauds": "wrong_gps_baud wrong_obd_baud wrong_can_bitrate lidar_unplugged i2c_not_enabled "
    "certificate_left_out model_copied_in_part card_full service_not_installed",
    "by-id": "gps_on_an_unconfigured_port obd_on_an_unconfigured_port film_left_on_the_lidar "
    "ultrasonic_b_unplugged steering_imu_unplugged ignition_line_not_wired token_missing "
    "not_calibrated wrong_gpio_package can_interface_down log_in_ram",
    "set-up": "wrong_obd_protocol mobileye_not_set_up imu_supply_loose fpga_link_loses_frames "
    "map_of_another_area log_folder_owned_by_another",
    "no fail": "electric_car gps_under_a_roof no_network lidar_aimed_at_the_sky look_alike_imu "
    "imu_moved_after_calibration mobileye_sounds_in_the_baseline supply_dips_while_cranking",
    "healthy": "",
}
IN_CI = {name: car for car, names in CARS.items() for name in names.split()}


def examine_all(new_garage, cars, at_once):
    """Several at once, so that each doctor works on a loaded machine."""
    with ExitStack() as stack, ThreadPoolExecutor(at_once) as pool:
        garages = {car: stack.enter_context(new_garage()) for car in cars}
        for car, names in cars.items():
            for name in names.split():
                MISTAKES[name].make(garages[car])
        list(pool.map(lambda garage: garage.examine(), garages.values()))
    return garages


def assert_named(garage, name):
    for check, pattern in MISTAKES[name].lines.items():
        assert re.match(pattern, "{verdict} {detail} | {fix}".format(**garage.lines[check]))


def assert_rest_is_healthy(garage, names):
    touched = {c for name in names for c in (*MISTAKES[name].lines, *MISTAKES[name].also)}
    if touched >= {"obd", "gps", "mobileye"}:
        touched.add("speed")
    if "clock" in touched:  # With no date, the trial stays in its first phase.
        touched.add("trial")
    for check, line in garage.lines.items():
        assert (line["verdict"] == "PASS") == (line["fix"] is None), line
        if check not in touched:
            assert line["verdict"] == ("WARN" if check in UNCONFIRMED else "PASS"), line
    fails = [check for check, line in garage.lines.items() if line["verdict"] == "FAIL"]
    assert garage.status == bool(fails)
    assert garage.rig.mobileye.frames_from_host == 0
    # Mode 01 reads values, and 06 and 09 their lists. V is the question for a CAN adapter.
    assert all(re.match("AT|0[169]|V$", command) for command in garage.rig.obd.commands)


@pytest.fixture(scope="module")
def garages(new_garage):
    return examine_all(new_garage, CARS, at_once=4)


@pytest.mark.parametrize("name", IN_CI)
def test_a_mistake_among_others_gets_its_cause(garages, name):
    assert_named(garages[IN_CI[name]], name)


@pytest.mark.parametrize("car", CARS)
def test_the_other_lines_stay_healthy_and_the_car_is_only_read(garages, car):
    assert_rest_is_healthy(garages[car], CARS[car].split())


@pytest.mark.parametrize("car", ["healthy", "no fail"])
def test_a_sound_unit_has_no_fail_even_in_an_electric_car_indoors(garages, car):
    assert garages[car].status == 0


def test_every_fitted_sensor_has_its_rate_and_delay(garages):
    lines = garages["healthy"].lines
    for check in ("obd", *RANGERS.split(), "imu", "steering_imu", "mobileye", "gps"):
        assert lines[check]["rate_hz"] > 0
        assert lines[check]["delay_ms"] > 0
    assert "CAN 11-bit 500k, speed PID, 14.1 V" in lines["obd"]["detail"]


@pytest.fixture(scope="module")
def single_garages(new_garage):
    garages, names = {}, list(MISTAKES)
    for first in range(0, len(names), 12):
        garages |= examine_all(new_garage, {n: n for n in names[first : first + 12]}, at_once=4)
    return garages


@pytest.mark.soak
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_by_itself(single_garages, name):
    garage = single_garages[name]
    print(f"{name}: {garage.report['duration_s']} s")
    assert_named(garage, name)
    assert_rest_is_healthy(garage, [name])
