"""What a sensor shows at one moment, and how each step ended."""

from typing import Literal, TypeAlias

from msgspec import Struct

from edge_app.core.calibration import Calibration
from edge_app.core.vectors import Vector
from edge_app.field.calibrate.board import Aim, Board

State: TypeAlias = Literal[
    "waiting",
    "silent",
    "fault",
    "unsteady",
    "on the board",
    "misses the board",
    "hits the road or bonnet",
    "wrong distance",
    "clear",
    "not clear",
    "at rest",
    "shakes",
    "moves",
    "not 1 g",
]
StepName: TypeAlias = Literal["aim", "offset", "imu", "steering_imu"]


class Finding(Struct, frozen=True, omit_defaults=True):
    state: State
    text: str
    distance_m: float | None = None
    accel_mps2: Vector | None = None
    gyro_dps: Vector | None = None

    @property
    def is_good(self) -> bool:
        return self.state in ("on the board", "clear", "at rest")

    def __str__(self) -> str:
        return f"{self.state}: {self.text}"


class Step(Struct, frozen=True, omit_defaults=True):
    name: StepName
    result: Literal["PASS", "WARN", "FAIL", "SKIP"]
    text: str
    finding: Finding | None = None
    board: Board | None = None
    aim: Aim | None = None
    board_away: Finding | None = None


class Report(Struct):
    steps: list[Step]
    calibration: Calibration  # What the unit uses from now on.
    finished: bool = False
    format_version: Literal[1] = 1
