"""The unit's TOML config. A sensor whose section is absent is not fitted."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta

from edge_app.config_problems import explain
from edge_app.core.private_zones import PrivateZone
from edge_app.core.samples import LIDAR_REACH_M, Source
from edge_app.core.settings import Positive, Power, Section, Settings
from edge_app.errors import SafeGapError
from edge_app.schedule import Schedule

MAX_CONFIG_BYTES = 64 * 1024
UNIT_ID_PATTERN = r"[A-Za-z0-9_-]{1,64}"  # It becomes part of file names and URLs.
BLUETOOTH_PATTERN = r"[0-9A-Fa-f]{2}(:[0-9A-Fa-f]{2}){5}"
MAX_PRIVATE_ZONES = 100
# Keys that hold a path. A relative one starts from the config file's folder.
PATH_KEYS = [
    ("obd", "port"),
    ("range", "port"),
    ("imu", "bus"),
    ("steering_imu", "bus"),
    ("gps", "port"),
    ("map", "file"),
    ("power", "ignition_file"),
    ("power", "off_request"),
    ("buttons", "dir"),
    ("log", "dir"),
    ("upload", "token_file"),
    ("upload", "ca_file"),
    ("model", "dir"),
    ("outputs", "trace"),
]

Text: TypeAlias = Annotated[str, Meta(min_length=1)]
BcmPin: TypeAlias = Annotated[int, Meta(ge=0, le=27)]


class ObdConfig(Section, frozen=True):
    port: Text = "/dev/rfcomm0"
    baud: Annotated[int, Meta(gt=0)] | None = None
    protocol: Literal["1", "2", "3", "4", "5", "6", "7", "8", "9"] | None = None
    max_rate_hz: Annotated[float, Meta(ge=2, le=20)] = 20.0
    bluetooth: str | None = None  # The adapter's address, which `install` binds to the port.

    def __post_init__(self) -> None:
        if self.bluetooth is not None and not re.fullmatch(BLUETOOTH_PATTERN, self.bluetooth):
            raise ValueError("bluetooth must be an address such as 00:1D:A5:68:98:8B")


class RangeConfig(Section, frozen=True):
    port: Text = "/dev/serial0"
    lidar_reach_m: Positive = LIDAR_REACH_M
    ultrasonics: Annotated[int, Meta(ge=0, le=2)] = 2


class ImuConfig(Section, frozen=True):
    bus: Text = "/dev/i2c-1"
    address: Literal[0x68, 0x69] = 0x68


class SteeringImuConfig(ImuConfig, frozen=True):
    address: Literal[0x68, 0x69] = 0x69


class GpsConfig(Section, frozen=True):
    port: Text = "/dev/ttyACM0"
    baud: Annotated[int, Meta(gt=0)] = 9600


class MapConfig(Section, frozen=True):
    file: Text


class MobileyeConfig(Section, frozen=True):
    interface: Literal["socketcan", "slcan"] = "socketcan"
    channel: Text = "can0"
    bitrate: Annotated[int, Meta(gt=0)] = 500_000
    listen_only: bool = False
    sign_unit: Literal["kmh", "mph"] = "kmh"
    # The CAN HAT, for `install`.
    oscillator_hz: Annotated[int, Meta(ge=1_000_000, le=40_000_000)] = 16_000_000
    interrupt_pin: BcmPin = 25


class PowerConfig(Power, frozen=True):
    ignition_pin: BcmPin | None = None
    ignition_file: Text | None = None
    off_request: Text = "/run/safegap/power-off"


class ButtonsConfig(Section, frozen=True):
    mute_pin: BcmPin = 5
    wrong_pin: BcmPin = 6
    dir: Text | None = None

    def __post_init__(self) -> None:
        if self.mute_pin == self.wrong_pin:
            raise ValueError("each button needs a pin of its own")


class UnitConfig(Section, frozen=True):
    id: str = "unit"

    def __post_init__(self) -> None:
        if not re.fullmatch(UNIT_ID_PATTERN, self.id):
            raise ValueError("id must be 1 to 64 letters, digits, - or _")


class LogConfig(Section, frozen=True):
    dir: Text = "~/.local/state/safegap"
    keep_days: Annotated[float, Meta(ge=0, le=36_500)] = 30.0
    min_free_mb: Annotated[int, Meta(ge=0)] = 200


class UploadConfig(Section, frozen=True):
    url: Text
    token_file: Text | None = None
    ca_file: Text | None = None


class TrialConfig(Section, frozen=True):
    participant: Text
    schedule: Schedule
    vehicle: Text | None = None
    consent_version: Text | None = None
    revision: Annotated[int, Meta(ge=0)] = 0  # Of the schedule. The fleet may send a higher one.


class PrivacyConfig(Section, frozen=True):
    zones: Annotated[tuple[PrivateZone, ...], Meta(max_length=MAX_PRIVATE_ZONES)] = ()


class ModelConfig(Section, frozen=True):
    dir: Text | None = None


class OutputsConfig(Section, frozen=True):
    trace: Text | None = None
    buzzer: Literal["active", "passive"] = "active"
    night_percent: Annotated[float, Meta(ge=1, le=100)] = 15.0
    buzzer_pin: BcmPin = 18
    green_pin: BcmPin = 22
    amber_pin: BcmPin = 23
    red_pin: BcmPin = 24

    def __post_init__(self) -> None:
        if len(self.pins()) < 4:
            raise ValueError("the buzzer and each LED need a pin of their own")

    def pins(self) -> set[int]:
        return {self.buzzer_pin, self.green_pin, self.amber_pin, self.red_pin}


class Config(Settings, frozen=True):
    version: Literal[1] = 1
    obd: ObdConfig | None = None
    range: RangeConfig | None = None
    imu: ImuConfig | None = None
    steering_imu: SteeringImuConfig | None = None
    mobileye: MobileyeConfig | None = None
    gps: GpsConfig | None = None
    map: MapConfig | None = None
    buttons: ButtonsConfig | None = None
    power: PowerConfig = PowerConfig()
    unit: UnitConfig = UnitConfig()
    log: LogConfig = LogConfig()
    upload: UploadConfig | None = None
    trial: TrialConfig | None = None
    privacy: PrivacyConfig = PrivacyConfig()
    model: ModelConfig = ModelConfig()
    outputs: OutputsConfig = OutputsConfig()

    def __post_init__(self) -> None:
        chassis, wheel = self.imu, self.steering_imu
        if chassis and wheel and (chassis.bus, chassis.address) == (wheel.bus, wheel.address):
            raise ValueError("imu and steering_imu need different addresses, 0x68 and 0x69")
        if self.power.ignition_pin in self.outputs.pins():
            raise ValueError("power.ignition_pin is also one of the [outputs] pins")
        if self.buttons and not self.buttons.dir:
            taken = {*self.outputs.pins(), self.power.ignition_pin}
            for key in ("mute_pin", "wrong_pin"):
                if getattr(self.buttons, key) in taken:
                    raise ValueError(f"buttons.{key} is also the ignition's or an output's pin")

    def for_the_record(self) -> "Config":
        """What may leave the unit: a private zone's centre is the very place that it hides."""
        return msgspec.structs.replace(self, privacy=PrivacyConfig())

    def sensors(self) -> tuple[Source, ...]:
        fitted: list[Source] = ["obd"] if self.obd else []
        if self.range:
            on_fpga: list[Source] = ["lidar", "ultrasonic_a", "ultrasonic_b"]
            fitted += on_fpga[: 1 + self.range.ultrasonics]
        others: dict[Source, object] = {
            "imu": self.imu,
            "steering_imu": self.steering_imu,
            "mobileye": self.mobileye,
            "gps": self.gps,
            "ignition": self.power.ignition_file or self.power.ignition_pin is not None,
        }
        fitted += [source for source, section in others.items() if section]
        return tuple(fitted)


def parked_path(path: Path) -> Path:
    """Where a de-install moves the config, so that the unit cannot start again."""
    return path.with_name(f"{path.name}.deinstalling")


def load_config(path: Path) -> Config:
    if not path.exists():
        if parked_path(path).exists():
            raise SafeGapError(
                "a de-install was begun, so the unit neither warns nor switches itself off; run "
                f"`safegap deinstall` again, or rename {parked_path(path)} back and reboot"
            )
        raise SafeGapError(f"{path} does not exist; install the unit, or name one with --config")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise SafeGapError(f"{path} is over 64 KiB, so it is no config; name the unit's TOML file")
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SafeGapError(f"{path} is not UTF-8 TOML: {error}; correct the file") from None
    for section, key in PATH_KEYS:
        table = tables.get(section)
        if isinstance(table, dict) and isinstance(table.get(key), str) and table[key]:
            table[key] = str(path.absolute().parent / Path(table[key]).expanduser())
    try:
        return msgspec.convert(tables, Config)
    except msgspec.ValidationError as error:
        raise SafeGapError(f"{path}: {explain(str(error), Config)}") from None
