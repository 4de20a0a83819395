"""What the unit learns about its own installation, and keeps across trips and boots."""

from typing import Annotated

from msgspec import Meta, Struct

from edge_app.core.vectors import Vector

LONGEST_LIDAR_OFFSET_M = 3.5


class Mounting(Struct, frozen=True, omit_defaults=True):
    """How the IMUs sit in the car. Vectors are in the chip's axes; None is not found yet."""

    up: Vector | None = None
    forward: Vector | None = None
    # What the accelerometer reads on a level road at a steady speed: gravity and its own offset.
    level_mps2: Vector | None = None
    steering_axis: Vector | None = None  # In the wheel's chip, up the column towards the driver.


class Calibration(Struct, frozen=True, omit_defaults=True):
    mounting: Mounting = Mounting()
    lidar_empty_km: float = 0.0  # Driven since the lidar last saw anything.
    # How far the lidar sits behind the front of the bumper. None: never measured.
    lidar_offset_m: Annotated[float, Meta(ge=0, le=LONGEST_LIDAR_OFFSET_M)] | None = None
    # What the wheel's IMU read at rest, so that the next calibration can tell if it has moved.
    wheel_rest_mps2: Vector | None = None
