"""A Mobileye, behind a serial-line (slcan) CAN adapter.

It raises no warnings unless told to, so any that sound are the unit's own.
"""

from pathlib import Path

from edge_app.core.readings import CAMERA_REACH_M
from edge_app.core.zones import time_headway_s
from edge_app.sensors.mobileye import LONGEST_HEADWAY_DS
from edge_app.sensors.mobileye_frames import DBC
from edge_app.sensors.mobileye_signs import FIXED_LIMITS
from edge_app.sim.serial_line import SerialLine
from edge_app.sim.stage import Stage

RATE_HZ = 15
EMPTY_SLOT = 255
BITRATE_COMMAND = b"S6"  # 500 kbit/s. At any other, the adapter hears nothing.


class MobileyeEmulator:
    def __init__(self, stage: Stage, link: Path) -> None:
        self._stage = stage
        self.line = SerialLine(stage, link, self._on_bytes)
        self._typed = b""
        self.is_open = False
        self._is_in_step = True
        self.frames_from_host = 0
        self.sends_obstacles = False
        self.warnings: dict[str, int] = {}  # Display signals to raise, such as "lane_left".
        self.line.on_reset = self._shut
        stage.every(1 / RATE_HZ, self._report)

    def close(self) -> None:
        self.line.close()

    def _shut(self) -> None:
        self.is_open = False

    def _on_bytes(self, data: bytes) -> None:
        *commands, self._typed = (self._typed + data)[-256:].split(b"\r")
        for command in commands:
            if command in (b"O", b"L", b"C"):
                self.is_open = command != b"C"
            elif command.startswith(b"S"):
                self._is_in_step = command == BITRATE_COMMAND
            self.frames_from_host += command[:1] in (b"t", b"T", b"r", b"R")
            self.line.write(b"V1013\r" if command == b"V" else b"\r")

    def _report(self) -> None:
        world, time_s = self._stage.world, self.line.time_s
        speed_kmh, gap_m = world.speed_kmh(time_s), world.gap_m(time_s)
        headway_s = time_headway_s(gap_m, speed_kmh) if gap_m and gap_m < CAMERA_REACH_M else None
        self.send(
            "CarInfo",
            brake=round(world.value("brake", time_s) or 0),
            speed_available=speed_kmh is not None,
            speed_kmh=min(255, round(speed_kmh or 0)),
        )
        self.send(
            "Display",
            no_error=1,
            failsafe=not world.sees_ahead(time_s),
            stopped=speed_kmh == 0,
            headway_valid=headway_s is not None,
            headway_ds=min(LONGEST_HEADWAY_DS, round(10 * (headway_s or 0))),
            headway_level=0 if headway_s is None else 1 if headway_s > 0.6 else 2,
            **self.warnings,
        )
        self._report_signs(world.value("speed_limit_kmh", time_s))
        if self.sends_obstacles:
            self._report_obstacles(gap_m if gap_m and gap_m < CAMERA_REACH_M else None)

    def _report_signs(self, limit_kmh: float | None) -> None:
        code = next((code for code, kmh in FIXED_LIMITS.items() if kmh == limit_kmh), EMPTY_SLOT)
        slots = {f"code_{n}": EMPTY_SLOT for n in range(4)}
        self.send("SignsInForce", **slots | {"code_0": code})

    def _report_obstacles(self, gap_m: float | None) -> None:
        self.send("ObstacleStatus", count=gap_m is not None)
        if gap_m is not None:
            self.send("ObstacleA", ahead_m=gap_m, relative_mps=-128, cut=1, status=3, valid=2)
            self.send("ObstacleB", width_m=1.8, lane=1, closest_in_path=1)
            self.send("ObstacleC")

    def send(self, name: str, **signals: float) -> None:
        message = DBC.get_message_by_name(name)
        data = message.encode({signal.name: 0 for signal in message.signals} | signals)
        if self.is_open and self._is_in_step:
            self.line.write(f"t{message.frame_id:03X}{len(data)}{data.hex().upper()}\r".encode())
