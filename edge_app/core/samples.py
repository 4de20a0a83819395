"""Everything that can enter the engine. Trip logs store these as they are.

`t_ns` is monotonic. `ttl_ns` is how long a reading stands for the present; after that the
quantity is unknown, not zero. Logs leave out fields that are at their default, so changing a
default changes the log format.
"""

from typing import Literal, TypeAlias

from msgspec import Struct

from edge_app.core.calibration import Calibration
from edge_app.core.units import MILLISECOND_NS

Source: TypeAlias = Literal[
    "obd",
    "lidar",
    "ultrasonic_a",
    "ultrasonic_b",
    "mobileye",
    "imu",
    "steering_imu",
    "gps",
    "map",
    "ignition",
    "buttons",
    "file",
]
SignalName: TypeAlias = Literal[
    "accel_long_mps2",
    "accel_lat_mps2",
    "yaw_rate_dps",
    "steering_rate_dps",
    "brake",
    "speed_limit_kmh",
]
Button: TypeAlias = Literal["mute", "wrong"]
TrialPhase: TypeAlias = Literal["baseline", "warnings", "feedback", "gamification"]  # In order.

DEFAULT_TTL_NS = 500 * MILLISECOND_NS
LIDAR_REACH_M = 40.0
IMPOSSIBLE_MPS2 = 12.0  # No tyre gives this much, so a reading that does is the sensor's fault.
# The MPU6050 at +-4 g and +-500 deg/s.
IMU_COUNTS_PER_G = 8192
IMU_COUNTS_PER_DPS = 65.5


class Record(Struct, frozen=True, gc=False, tag=True, omit_defaults=True):
    t_ns: int


class Start(Record, frozen=True):
    """The first sample of a drive. Seconds count from here."""

    sensors: tuple[Source, ...] = ()
    calibration: Calibration = Calibration()
    phase: TrialPhase | None = None  # None: no trial, so the warnings are on.


class Tick(Record, frozen=True):
    """Time has passed: readings may have expired, and sounds may be over."""


class Speed(Record, frozen=True):
    source: Source
    speed_kmh: float
    ttl_ns: int = DEFAULT_TTL_NS
    is_timed: bool = True  # False: it was measured too loosely in time to show a manoeuvre.


class Gap(Record, frozen=True):
    """Distance to what is ahead. None with `valid` set: no target within `reach_m`."""

    source: Source
    gap_m: float | None
    valid: bool = True
    reach_m: float = LIDAR_REACH_M
    ttl_ns: int = DEFAULT_TTL_NS
    strength: int | None = None


class Signal(Record, frozen=True):
    """One quantity in the car's own frame, as a drive file gives it. Left is positive."""

    name: SignalName
    value: float
    ttl_ns: int = DEFAULT_TTL_NS


class Position(Record, frozen=True):
    source: Source
    latitude: float
    longitude: float
    ttl_ns: int = DEFAULT_TTL_NS
    heading_deg: float | None = None  # Clockwise from true north.


class Clock(Record, frozen=True):
    """The UTC time at `t_ns`, as Unix nanoseconds. No interval is timed by it."""

    source: Source
    utc_ns: int


class SpeedLimit(Record, frozen=True):
    """No `limit_kmh`: this source does not know the limit, or, if `unlimited`, there is none."""

    source: Source
    limit_kmh: float | None
    ttl_ns: int
    unlimited: bool = False


class ImuBurst(Record, frozen=True):
    """100 Hz records, the last one at `t_ns`: accel x, y, z, gyro x, y, z in the chip's counts."""

    source: Source
    counts: tuple[tuple[int, int, int, int, int, int], ...]


class Camera(Record, frozen=True):
    """The Mobileye's display and warnings frame. No headway: it tracks no vehicle in our path."""

    headway_s: float | None = None
    headway_level: int = 0
    headway_repeats: bool = False
    collision: bool = False
    pedestrian_collision: bool = False
    pedestrian_in_zone: bool = False
    lane_left: bool = False
    lane_right: bool = False
    lane_warnings_off: bool = False
    error_code: int | None = None
    maintenance: bool = False
    failsafe: bool = False
    tamper: bool = False
    stopped: bool = False
    signs_enabled: bool = False
    sign_warning_level: int = 0
    sound: int = 0
    time_of_day: int = 0


class CarSignals(Record, frozen=True):
    """The car's switches as the Mobileye repeats them. None: the car does not provide it."""

    brake: bool = False
    left_blinker: bool = False
    right_blinker: bool = False
    wipers: bool | None = None
    low_beam: bool | None = None
    high_beam: bool | None = None


class Sign(Record, frozen=True):
    """A traffic sign that the Mobileye has just passed, in its own codes. Left is positive."""

    code: int
    supplement_code: int
    filter_code: int
    ahead_m: float
    left_m: float
    up_m: float


class Obstacle(Struct, frozen=True, omit_defaults=True):
    """Something that the Mobileye tracks. Left is positive, and so is drawing away."""

    id: int
    kind: str
    status: str
    ahead_m: float | None
    left_m: float | None
    relative_mps: float | None
    in_our_lane: bool
    cutting_in: bool = False
    brake_lights: bool = False
    closest_in_path: bool = False
    width_m: float | None = None
    length_m: float | None = None
    age_frames: int | None = None
    accel_mps2: float | None = None


class Obstacles(Record, frozen=True):
    obstacles: tuple[Obstacle, ...]
    complete: bool = True


class Ignition(Record, frozen=True):
    """From the supply's ignition line, or from OBD, which can only ever tell that it is on."""

    source: Source
    on: bool


class Battery(Record, frozen=True):
    volts: float


class Press(Record, frozen=True):
    """The driver has pressed a button, briefly or for some seconds, and let it go."""

    button: Button
    long: bool = False


class Buttons(Record, frozen=True):
    """The buttons can be read."""

    stuck: tuple[Button, ...] = ()


class LinkErrors(Record, frozen=True):
    """What a link has lost since it last reported."""

    source: Source
    lost_frames: int
    skipped_bytes: int = 0


class Note(Record, frozen=True):
    """What a reader has to say about its device, such as why it gives no readings."""

    source: Source
    text: str
    lasting: bool = False  # It holds even while the device works.


Sample: TypeAlias = (
    Start
    | Tick
    | Speed
    | Gap
    | Signal
    | Position
    | Clock
    | SpeedLimit
    | ImuBurst
    | Camera
    | CarSignals
    | Sign
    | Obstacles
    | Ignition
    | Battery
    | Press
    | Buttons
    | LinkErrors
    | Note
)
