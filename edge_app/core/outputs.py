"""Everything that can leave the engine. None always means unknown."""

from typing import Literal, TypeAlias

from msgspec import field

from edge_app.core.calibration import Calibration
from edge_app.core.samples import Record, Source

# Most urgent first.
AlertKind: TypeAlias = Literal[
    "collision", "pedestrian", "lane", "headway", "speeding", "aggressive"
]
# "neutral": the sensors work, but cannot vouch for the road. "blind": they do not work.
RoadLight: TypeAlias = Literal["green", "amber", "red", "neutral", "blind"]
Acknowledgement: TypeAlias = Literal["muted", "unmuted", "marked", "private"]
Light: TypeAlias = RoadLight | AlertKind | Acknowledgement | Literal["dark"]
# Where the headway chime has two stages, the first has a gentler sound.
Sound: TypeAlias = AlertKind | Literal["headway_first"]


class Row(Record, frozen=True):
    """One second of driving, with the expert rules' labels."""

    time_s: int
    speed_kmh: float | None
    gap_m: float | None
    gap_valid: bool  # With no `gap_m`, True means no target.
    accel_mps2: float | None
    speed_limit_kmh: float | None
    steering_rate_dps: float | None
    steering_z: float | None
    headway_s: float | None
    level: int | None
    speeding: bool | None
    tailgating: bool | None
    harsh_accel: bool | None
    harsh_brake: bool | None
    harsh_steering: bool | None
    aggressive: bool | None
    steering_from: Literal["steering", "yaw_rate"] | None = None
    # What could have been seen in this second. Outside these, "none seen" does not mean "none".
    gap_covered: bool = False
    events_covered: bool = False  # Harsh acceleration and braking.
    cornering_covered: bool = False


class Segment(Record, frozen=True):
    start_s: int
    end_s: int
    aggressive: bool | None
    cnn_probability: float | None


class ZoneInterval(Record, frozen=True):
    start_s: float
    end_s: float
    zone: int | None
    level: int | None


class Forecast(Record, frozen=True):
    time_s: int
    headway_s: float
    headway_in_2s: float


class HarshEvent(Record, frozen=True):
    """A harsh manoeuvre, put out when it is over."""

    start_ns: int
    end_ns: int
    kind: Literal["acceleration", "braking", "cornering"]
    level: Literal["low", "medium", "high"]
    peak_mps2: float
    measured_by: Literal["imu", "speed"]


class Calibrated(Record, frozen=True):
    """The next trip should start with this."""

    calibration: Calibration


class Alert(Record, frozen=True):
    kind: AlertKind
    sounded: bool
    reason: str
    silenced: bool = False  # It would have sounded, but for a trial's baseline.


class AlertEnd(Record, frozen=True):
    kind: AlertKind


class MarkedWrong(Record, frozen=True):
    """The driver says that the alert put out at `alert_ns` was wrong."""

    kind: AlertKind
    alert_ns: int


class Muted(Record, frozen=True):
    on: bool


class Private(Record, frozen=True):
    """The driver wants no record of this trip."""


class Night(Record, frozen=True):
    on: bool
    reason: str


class Envelope(Record, frozen=True):
    """The highest closing speed at which the sensors that work now allow 2.1 s of warning."""

    closing_kmh: int | None
    reason: str


class Display(Record, frozen=True):
    """What the driver should see and hear from now on."""

    light: Light
    sound: Sound | None
    sensor_fault: bool
    dim: bool = False


class Health(Record, frozen=True):
    source: Source
    ok: bool
    detail: str  # Why not; or, for a sensor that works, any advice.


class PowerState(Record, frozen=True):
    on_trip: bool
    may_poll: bool  # Whether anything may be sent to the car.
    switch_off: bool
    reason: str


class Summary(Record, frozen=True):
    """The last output of a drive."""

    duration_s: float
    distance_km: float
    max_speed_kmh: float | None
    known_rows: int
    aggressive_rows: int
    alerts_sounded: dict[str, int]
    alerts_held_back: dict[str, int]
    valid_share: dict[str, float]
    lost_frames: dict[str, int]
    alerts_marked_wrong: dict[str, int] = field(default_factory=dict)
    alerts_silenced: dict[str, int] = field(default_factory=dict)  # Of those held back.
    # By kind. None where the readings were too slow, or too few, to show any.
    harsh_events: dict[str, int | None] = field(default_factory=dict)
    envelope_kmh: int | None = None  # The one that held longest.
    envelope_share: dict[str, float] = field(default_factory=dict)  # Of the rows, by its km/h.
    # Of the rows on the move, those slow enough that a stopped car would have had its warning.
    within_envelope_share: float | None = None


Output: TypeAlias = (
    Row
    | Segment
    | ZoneInterval
    | Forecast
    | HarshEvent
    | Calibrated
    | Alert
    | AlertEnd
    | MarkedWrong
    | Muted
    | Private
    | Night
    | Envelope
    | Display
    | Health
    | PowerState
    | Summary
)
