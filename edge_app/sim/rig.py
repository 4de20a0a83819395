"""A car's worth of emulated devices in a folder, with the config that connects a unit to them."""

import os
from collections.abc import Collection
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from edge_app.core.samples import LIDAR_REACH_M, Button
from edge_app.errors import SafeGapError
from edge_app.sim.elm327 import Elm327Emulator
from edge_app.sim.fpga import FpgaEmulator
from edge_app.sim.gps import GpsEmulator
from edge_app.sim.mobileye import MobileyeEmulator
from edge_app.sim.mpu6050 import I2cBusEmulator, Mpu6050Emulator
from edge_app.sim.stage import Stage
from edge_app.sim.world import World
from edge_app.unit.locks import try_lock

DEVICES = ("obd", "range", "imu", "mobileye", "gps")
CONFIG_HEADING = "# Written by `safegap sim`, which replaces it. Copy it to keep changes.\n"
READY_AFTER_SPEED_REPLIES = 3


class Rig(ExitStack):
    def __init__(
        self,
        folder: Path,
        world: World,
        devices: Collection[str] = DEVICES,
        lidar_reach_m: float = LIDAR_REACH_M,
    ) -> None:
        super().__init__()
        self.folder = folder = folder.absolute()
        self.config_path = folder / "sim.toml"
        self.trace_path = folder / "pins.csv"
        self.buttons_dir = folder / "buttons"
        self.stage = stage = Stage(world)
        self._claim_folder()
        self.buttons_dir.mkdir(exist_ok=True)
        self.tables: dict[str, dict[str, object]] = {
            "log": {"dir": "log"},
            "outputs": {"trace": self.trace_path.name},
            "buttons": {"dir": self.buttons_dir.name},
        }
        self.obd: Elm327Emulator | None = None
        self.fpga: FpgaEmulator | None = None
        self.i2c: I2cBusEmulator | None = None
        self.mobileye: MobileyeEmulator | None = None
        self.gps: GpsEmulator | None = None
        if "obd" in devices:
            self.obd = self.enter_context(closing(Elm327Emulator(stage, folder / "obd.tty")))
            self.tables["obd"] = {"port": "obd.tty"}
        if "range" in devices:
            fpga = FpgaEmulator(stage, folder / "range.tty", lidar_reach_m)
            self.fpga = self.enter_context(closing(fpga))
            self.tables["range"] = {"port": "range.tty", "lidar_reach_m": lidar_reach_m}
        if "imu" in devices:
            bus = I2cBusEmulator(stage, folder / "i2c.sock", {0x68: Mpu6050Emulator(stage)})
            self.i2c = self.enter_context(closing(bus))
            self.tables["imu"] = {"bus": "i2c.sock"}
            if world.has("steering_rate_dps"):
                bus.chips[0x69] = Mpu6050Emulator(stage, in_wheel=True)
                self.tables["steering_imu"] = {"bus": "i2c.sock"}
        if "gps" in devices:
            self.gps = self.enter_context(closing(GpsEmulator(stage, folder / "gps.tty")))
            self.tables["gps"] = {"port": "gps.tty"}
        if "mobileye" in devices:
            self.mobileye = self.enter_context(closing(MobileyeEmulator(stage, folder / "can.tty")))
            self.tables["mobileye"] = {"interface": "slcan", "channel": str(folder / "can.tty")}

    def write_config(self) -> None:
        lines = [CONFIG_HEADING]
        for name, table in self.tables.items():
            lines.append(f"\n[{name}]\n")
            # JSON's strings, numbers and booleans are TOML's too.
            lines += [f"{key} = {msgspec.json.encode(v).decode()}\n" for key, v in table.items()]
        self.config_path.write_text("".join(lines), encoding="utf-8")

    def press(self, button: Button) -> None:
        (self.buttons_dir / button).touch()

    def is_unit_connected(self) -> bool:
        """Judged by the device that takes longest to connect."""
        if self.obd:
            first_speed_kmh = self.stage.world.speed_kmh(0)
            answered = self.obd.car_requests if first_speed_kmh is None else self.obd.speed_replies
            return answered >= READY_AFTER_SPEED_REPLIES
        if self.mobileye:
            return self.mobileye.is_open
        return self.trace_path.exists() and self.trace_path.stat().st_size > 0

    def _claim_folder(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.config_path.exists() and not self.config_path.read_bytes().startswith(
            CONFIG_HEADING.encode()
        ):
            raise SafeGapError(f"{self.config_path} is not ours to replace; choose another --dir")
        lock = os.open(self.folder, os.O_RDONLY)
        self.callback(os.close, lock)
        if not try_lock(lock):
            self.close()
            raise SafeGapError(f"another sim is using {self.folder}; choose another --dir")
        if self.config_path.exists():  # An earlier run's trace would pass for a live unit's.
            self.trace_path.unlink(missing_ok=True)
