"""Installation mistakes: how each is made, and what the doctor must say about it."""

import fcntl
import os
import shutil
from dataclasses import dataclass
from random import Random

from maps.streets import build, road

from edge_app.core.calibration import Calibration, Mounting
from edge_app.model import MODEL_FILE, shipped_model_dir
from edge_app.sim.faults import set_fault
from edge_app.unit.calibration_file import save_calibration
from firmware_bridge.frame import FAULT, NO_TARGET

RANGERS = "lidar ultrasonic_a ultrasonic_b"
MISTAKES = {}


@dataclass
class Mistake:
    make: object
    lines: dict  # By check: a pattern for "VERDICT detail | fix".
    also: set  # Lines that may follow from it.


def mistake(also="", **lines):
    def register(make):
        MISTAKES[make.__name__] = Mistake(make, lines, set(also.split()))

    return register


def alter_frames(car, change):
    send = car.rig.fpga.send
    car.rig.fpga.send = lambda frame: (changed := change(frame)) and send(changed)


@mistake(
    "clock",
    obd=r'FAIL the ELM327 is on \S+obd.tty, and \S+gps.tty holds the GPS.*port = "\S+/obd.tty"',
    gps=r'FAIL the GPS receiver is on \S+gps.tty, and \S+ holds the ELM327.*port = "\S+/gps.tty"',
)
def obd_and_gps_swapped(car):
    car.tables["obd"]["port"], car.tables["gps"]["port"] = "gps.tty", "obd.tty"


@mistake(
    RANGERS,
    range=r'FAIL the FPGA is on .* holds the CAN adapter.*\[range\] set port = "\S+/range.tty"',
    mobileye=r'FAIL the CAN adapter is on .* holds the FPGA.*channel = "\S+/can.tty"',
)
def fpga_and_can_adapter_swapped(car):
    car.tables["range"]["port"] = "can.tty"
    car.tables["mobileye"]["channel"] = str(car.folder / "range.tty")


@mistake("clock", gps=r'FAIL .*No such file.*port = "\S+/by-id/usb-u-blox" and baud = 4800')
def gps_on_an_unconfigured_port(car):
    car.link("root/dev/serial/by-id/usb-u-blox", car.rig.gps.line.link)
    car.tables["gps"]["port"], car.rig.gps.line.baud = "ttyACM0", 4800


@mistake(obd=r'FAIL the ELM327 is on .*\[obd\] set port = "\S+/by-id/usb-FTDI"$')
def obd_on_an_unconfigured_port(car):
    car.link("root/dev/serial/by-id/usb-FTDI", car.rig.obd.line.link)
    car.tables["obd"]["port"] = "ttyUSB0"


@mistake("clock", ports=r"WARN the GPS receiver is on \S+usb-gps, but the config has no \[gps\]",
         map=r"FAIL .*add \[gps\]")  # fmt: skip
def gps_left_out_of_the_config(car):
    car.link("root/dev/serial/by-id/usb-gps", car.rig.gps.line.link)
    del car.tables["gps"]


@mistake("clock", gps=r"FAIL .*38400 baud, not 9600.*\[gps\] set baud = 38400")
def wrong_gps_baud(car):
    car.rig.gps.line.baud = 38400


@mistake(obd=r"FAIL .*38400 baud, not 115200.*\[obd\] set baud = 38400")
def wrong_obd_baud(car):
    car.tables["obd"]["baud"] = 115200


@mistake(obd=r"FAIL .*does not on protocol 3.*remove protocol")
def wrong_obd_protocol(car):
    car.tables["obd"]["protocol"] = "3"


@mistake(obd=r"FAIL the ELM327 is not found: .* only silence.*OBD socket")
def adapter_not_pushed_home(car):
    set_fault(car.rig, "obd", "silent")


@mistake(obd=r"FAIL .*rfcomm0: No such file.*pair the adapter")
def bluetooth_not_bound(car):
    car.tables["obd"]["port"] = "rfcomm0"


@mistake(obd=r"FAIL .*in use by another program.*ModemManager")
def port_held_by_another_program(car):
    held = os.open(car.rig.obd.line.link, os.O_RDWR | os.O_NOCTTY)
    car.callback(os.close, held)
    fcntl.flock(held, fcntl.LOCK_EX)


@mistake(obd=r"WARN the adapter answers but the car does not.*start the engine")
def engine_off(car):
    car.rig.obd.answers = False


@mistake(obd=r"WARN the car has no speed PID.*remove \[obd\]")
def electric_car(car):
    car.rig.obd.has_speed_pid = False


@mistake("clock map", obd=r"FAIL .*no speed PID.*fit a GPS", speed="FAIL no sensor gives")
def electric_car_with_obd_alone(car):
    car.rig.obd.has_speed_pid = False
    del car.tables["gps"], car.tables["mobileye"]


@mistake(obd=r"WARN .*11.2 V: the car's battery is low")
def flat_battery(car):
    car.rig.obd.volts = 11.2


@mistake(RANGERS, range=r"FAIL the FPGA is not found: .*silence.*programmed")
def fpga_not_programmed(car):
    set_fault(car.rig, "range", "silent")


@mistake(RANGERS, range=r"FAIL .*only noise.*ground wire")
def fpga_link_without_ground(car):
    set_fault(car.rig, "range", "noise")


@mistake(RANGERS, range=r"FAIL .*[2-5]\d% lost.*ignition leads")
def fpga_link_loses_frames(car):
    luck = Random(1)
    alter_frames(car, lambda frame: frame if luck.random() > 0.45 else None)


@mistake(range=r"FAIL Linux has its console on .*cmdline.txt")
def console_left_on_the_uart(car):
    name = car.rig.fpga.line.link.resolve().name
    car.write("root/proc/cmdline", f"console={name},115200 console=tty1 rootwait")


@mistake(lidar=r"FAIL does not answer the FPGA.*SCL and SDA")
def lidar_unplugged(car):
    alter_frames(car, lambda frame: frame._replace(status=frame.status | FAULT))


@mistake(lidar=r"FAIL is covered: it reads 0.08 m.*film")
def film_left_on_the_lidar(car):
    alter_frames(car, lambda frame: frame._replace(lidar_cm=8))


@mistake(lidar=r"WARN answers, but sees no target.*aim")
def lidar_aimed_at_the_sky(car):
    alter_frames(car, lambda frame: frame._replace(lidar_cm=1))


@mistake(ultrasonic_b=r"FAIL does not answer the FPGA.*echo on pin 8")
def ultrasonic_b_unplugged(car):
    alter_frames(car, lambda frame: frame._replace(status=frame.status | FAULT << 2))


@mistake(ultrasonic_a=r"WARN hears no echo, though the lidar sees .*aim it")
def ultrasonic_a_aimed_aside(car):
    alter_frames(car, lambda frame: frame._replace(ultrasonic_a_cm=NO_TARGET))


@mistake(imu=r"FAIL nothing answers at 0x68, but a chip does at 0x69.*address = 0x69")
def imu_at_the_other_address(car):
    del car.rig.i2c.chips[0x68], car.tables["steering_imu"]


@mistake(steering_imu=r"FAIL nothing answers at 0x69 \|.*SDA.*AD0 to 3.3 V")
def steering_imu_unplugged(car):
    del car.rig.i2c.chips[0x69]


@mistake(imu=r"FAIL \S+i2c-1: No such file.*turn I2C on")
def i2c_not_enabled(car):
    car.tables["imu"]["bus"] = "i2c-1"


@mistake(imu=r"FAIL the I2C bus hangs.*short", steering_imu="FAIL the I2C bus hangs")
def i2c_bus_shorted(car):
    set_fault(car.rig, "imu", "late")


@mistake(imu=r"FAIL the chip resets itself.*3.3 V")
def imu_supply_loose(car):
    car.rig.stage.every(1.0, car.rig.i2c.chips[0x68].reset)


@mistake(imu=r"WARN has turned by 90 degrees.*calibrate")
def imu_moved_after_calibration(car):
    save_calibration(car.log, Calibration(Mounting((1, 0, 0), (0, 1, 0)), lidar_offset_m=0.3))


@mistake(steering_imu=r"WARN a look-alike chip \(id 0x98\)")
def look_alike_imu(car):
    car.rig.i2c.chips[0x69].chip_id = 0x98
    car.rig.i2c.chips[0x69].reset()


@mistake(mobileye=r"FAIL no Mobileye frames.*bitrate \(now 250000")
def wrong_can_bitrate(car):
    car.tables["mobileye"]["bitrate"] = 250_000


@mistake(mobileye=r"FAIL there is no CAN interface sgtest0.*CAN HAT")
def can_hat_missing(car):
    car.tables["mobileye"] = {"channel": "sgtest0"}


@mistake(mobileye=r"FAIL sgtest0 is down")
def can_interface_down(car):
    car.tables["mobileye"] = {"channel": "sgtest0"}
    car.write("root/sys/class/net/sgtest0/type", "280\n")
    car.write("root/sys/class/net/sgtest0/flags", "0x40080\n")


@mistake(mobileye=r"FAIL reports an internal fault.*set-up tool")
def mobileye_not_set_up(car):
    car.rig.mobileye.warnings["maintenance"] = 1


@mistake("clock", gps=r"WARN .*no fix.*view of the sky")
def gps_under_a_roof(car):
    car.rig.gps.sees_sky = False


@mistake(ignition=r"FAIL reads off.*fuse")
def ignition_line_not_wired(car):
    car.write("ignition", "0")


@mistake(buttons=r"FAIL wrong is stuck down.*BCM 6")
def button_shorted(car):
    car.fit_gpio(low_pins="6")
    car.tables["buttons"] = {}


@mistake(buzzer=r"FAIL .*SOC peripheral.*python3-rpi-lgpio", leds="FAIL .*cannot be driven")
def wrong_gpio_package(car):
    car.fit_gpio("raise RuntimeError('Cannot determine SOC peripheral base address')")
    del car.tables["outputs"]


@mistake(map=r"FAIL there is no map at .*safegap map")
def map_not_copied(car):
    car.tables["map"]["file"] = "absent.map"


@mistake(map=r"WARN has no road around here")
def map_of_another_area(car):
    build(car.folder, road((0, 0), (99, 0), maxspeed="50"), origin=(38.0, 23.7))


@mistake(model=r"FAIL .*does not match the hash.*copy both files again")
def model_copied_in_part(car):
    folder = shutil.copytree(shipped_model_dir(), car.folder / "model")
    os.truncate(folder / MODEL_FILE, 1000)
    car.tables["model"] = {"dir": "model"}


@mistake(calibration=r"FAIL .*not measured.*safegap calibrate")
def not_calibrated(car):
    (car.log / "calibration.json").unlink()


@mistake(disk=r"FAIL only [\d,]+ MB free")
def card_full(car):
    car.tables["log"]["min_free_mb"] = 10**9


@mistake(disk=r"FAIL .* is on an overlay, so trips would vanish")
def log_on_an_overlay(car):
    car.write("root/proc/mounts", "/dev/mmcblk0p2 / ext4 ro 0 0\noverlayroot / overlay rw 0 0\n")


@mistake(disk=r"FAIL .* is in RAM, so trips would vanish")
def log_in_ram(car):
    car.write("root/proc/mounts", f"tmpfs {car.log} tmpfs rw 0 0\n/dev/root / ext4 rw 0 0\n")


@mistake(disk=r"FAIL .* cannot be written")
def trips_folder_unusable(car):
    car.write("log/trips", "")


@mistake(supply=r"FAIL under-voltage now.*5.1 V")
def weak_supply(car):
    car.set_throttled(0x50005)


@mistake(supply=r"WARN under-voltage since boot")
def supply_dips_while_cranking(car):
    car.set_throttled(0x50000)


@mistake(service=r"FAIL is not installed.*safegap install")
def service_not_installed(car):
    (car.root / "etc/systemd/system/safegap.service").unlink()


@mistake(service=r"FAIL safegap-upload.service does not start at boot.*enable")
def uploader_not_enabled(car):
    (car.root / "etc/systemd/system/multi-user.target.wants/safegap-upload.service").unlink()


@mistake(service=r"FAIL is installed, but not running.*journalctl")
def service_stopped(car):
    car.service_runs = False


@mistake(service=r"FAIL runs as nobody, who does not own .*chown")
def log_folder_owned_by_another(car):
    car.write("root/etc/systemd/system/safegap.service", "[Service]\nUser=nobody\n")


@mistake(receiver=r"FAIL the token is not accepted")
def another_cars_token(car):
    car.write("log/token", "sg1_" + "A" * 43)


@mistake(receiver=r"FAIL the token cannot be read.*kit")
def token_missing(car):
    (car.log / "token").unlink()


@mistake(receiver=r"FAIL .*certificate is not trusted.*ca_file")
def certificate_left_out(car):
    del car.tables["upload"]["ca_file"]


@mistake(receiver=r"WARN no answer from the receiver.*trips wait")
def no_network(car):
    car.tables["upload"]["url"] = car.dead_address()


@mistake(receiver=r"WARN gave no answer in time.*trips wait")
def network_swallows_packets(car):
    car.tables["upload"]["url"] = car.dead_address(accepts=True)


@mistake(
    trial=r"WARN P07 .* baseline phase, (until 2099-01-01|as it knows no date).*mute the Mobileye"
)
def mobileye_sounds_in_the_baseline(car):
    car.tables["trial.schedule"]["warnings"] = "2099-01-01"
