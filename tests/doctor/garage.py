"""A rightly installed trial unit in a parked car, on emulated devices and a made-up Pi.

Every port, socket and system file that the doctor is pointed at is made here.
"""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, closing

from maps.streets import build, road

from edge_app.core.calibration import Calibration, Mounting
from edge_app.sim.mpu6050 import Mpu6050Emulator
from edge_app.sim.rig import Rig
from edge_app.sim.scenarios import Phase, Scenario
from edge_app.unit.calibration_file import save_calibration
from edge_app.unit.locks import VisitWatch, try_lock

UNCONFIRMED = {"buzzer", "leds", "buttons"}  # Off a terminal.
ZONE = (47.31415, 12.27182)
GPIO = """
import os
BCM = IN = OUT = LOW = PUD_UP = PUD_DOWN = 0
def setmode(*_, **__): pass
setup = setwarnings = output = setmode
def input(pin): return str(pin) not in os.environ["LOW_PINS"].split()
"""


class Garage(ExitStack):
    def __init__(self, folder, receiver, ca_file):
        super().__init__()
        world = Scenario("parked", 0, (Phase(10, new_lead=(2, 0)),)).world()
        self.rig = rig = self.enter_context(Rig(folder, world))
        self.folder, self.root, self.log = folder, folder / "root", folder / "log"
        self.unit, self.tables, self.environment = folder.name, rig.tables, {}
        self.service_runs = True
        rig.obd.line.baud, rig.gps.line.baud, rig.fpga.line.baud = 38400, 9600, 115200
        rig.i2c.chips[0x69] = Mpu6050Emulator(rig.stage, in_wheel=True)
        self.token = receiver.registry.add_token(self.unit)
        self.write("log/token", self.token)
        self.write("ignition", "1")
        save_calibration(self.log, Calibration(Mounting((0, 0, 1), (1, 0, 0)), lidar_offset_m=0.3))
        self.tables.update(
            {
                "unit": {"id": self.unit},
                "steering_imu": {"bus": "i2c.sock"},
                "power": {"ignition_file": "ignition"},
                "map": {"file": str(build(folder, road((-200, 0), (200, 0), maxspeed="50")))},
                "upload": {"url": receiver.url, "ca_file": str(ca_file)},
                "trial": {"participant": "P07", "vehicle": "V07", "consent_version": "2"},
                "trial.schedule": {"baseline": "2020-01-01", "warnings": "2020-02-01"},
                "[privacy.zones]": {"latitude": ZONE[0], "longitude": ZONE[1], "radius_m": 300},
            }
        )
        self.write("root/proc/device-tree/model", "Raspberry Pi 4 Model B Rev 1.5\0")
        self.write("root/proc/mounts", "/dev/mmcblk0p2 / ext4 rw 0 0\ntmpfs /run tmpfs rw 0 0\n")
        self.set_throttled(0)
        for name in ("safegap.service", "safegap-upload.service"):
            self.write(f"root/etc/systemd/system/{name}", "[Service]\n")
            self.link(f"root/etc/systemd/system/multi-user.target.wants/{name}", f"../{name}")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def link(self, name, target):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).symlink_to(target)

    def set_throttled(self, flags):
        self.write("root/usr/bin/vcgencmd", f"#!/bin/sh\necho throttled={flags:#x}\n").chmod(0o755)

    def fit_gpio(self, source=GPIO, low_pins=""):
        self.write("python/RPi/__init__.py", "")
        self.write("python/RPi/GPIO.py", source)
        self.environment |= {"PYTHONPATH": str(self.folder / "python"), "LOW_PINS": low_pins}

    def dead_address(self, accepts=False):
        """A port of our own, that refuses connections or else never answers them."""
        server = self.enter_context(closing(socket.socket()))
        server.bind(("127.0.0.1", 0))
        if accepts:
            server.listen()
        return f"https://127.0.0.1:{server.getsockname()[1]}"

    def start_doctor(self, *options, **streams):
        self.rig.write_config()
        if self.service_runs:
            self._hold_the_services_lock()
        command = [sys.executable, "-m", "edge_app", "doctor", "--root", self.root, *options]
        process = subprocess.Popen(
            [*command, "--config", self.rig.config_path],
            env=os.environ | self.environment,
            **{"stdin": subprocess.DEVNULL} | streams,
        )
        self.callback(process.kill)
        return process

    def examine(self):
        """The report's lines by name."""
        out, err = self.folder / "out", self.folder / "err"
        with out.open("w") as stdout, err.open("w") as stderr:
            process = self.start_doctor("--json", stdout=stdout, stderr=stderr)
        self.rig.stage.run_until(lambda: process.poll() is not None)
        self.status, self.stderr = process.returncode, err.read_text()
        assert "Traceback" not in self.stderr, self.stderr
        self.report = json.loads(out.read_text())
        self.lines = {line["check"]: line for line in self.report["checks"]}
        return self.lines

    def _hold_the_services_lock(self):
        """The daemon's side of a visit, without the cost of a daemon."""
        visit, held = VisitWatch(self.log), [os.open(self.log, os.O_RDONLY)]
        assert try_lock(held[0])
        self.rig.stage.every(0.2, lambda: held and visit.is_asked() and os.close(held.pop()))
