"""The Mobileye's CAN frames as samples. The bit positions are in mobileye.dbc."""

from pathlib import Path
from typing import Any, cast

import can
import cantools

from edge_app.core.samples import Camera, CarSignals, Sample, Speed

DBC = cast(
    cantools.database.Database,
    cantools.database.load_file(Path(__file__).with_name("mobileye.dbc")),
)
DISPLAY = DBC.get_message_by_name("Display")
CAR_INFO = DBC.get_message_by_name("CarInfo")

CAMERA_FLAGS = (
    "collision",
    "pedestrian_collision",
    "pedestrian_in_zone",
    "lane_left",
    "lane_right",
    "lane_warnings_off",
    "maintenance",
    "failsafe",
    "tamper",
    "stopped",
    "signs_enabled",
    "headway_repeats",
)
CAMERA_NUMBERS = ("headway_level", "sign_warning_level", "sound", "time_of_day")
LONGEST_HEADWAY_DS = 99


def decode(message: can.Message, t_ns: int) -> list[Sample]:
    if message.is_extended_id or message.is_error_frame or len(message.data) != 8:
        return []
    if message.arbitration_id == DISPLAY.frame_id:
        return [_camera(cast(dict[str, int], DISPLAY.decode(bytes(message.data))), t_ns)]
    if message.arbitration_id == CAR_INFO.frame_id:
        return _car_info(cast(dict[str, int], CAR_INFO.decode(bytes(message.data))), t_ns)
    return []


def _camera(signals: dict[str, int], t_ns: int) -> Camera:
    fields: dict[str, Any] = {name: bool(signals[name]) for name in CAMERA_FLAGS}
    fields |= {name: signals[name] for name in CAMERA_NUMBERS}
    if signals["headway_valid"] and signals["headway_ds"] <= LONGEST_HEADWAY_DS:
        fields["headway_s"] = signals["headway_ds"] / 10
    if not signals["no_error"]:
        fields["error_code"] = signals["error_code"]
    return Camera(t_ns, **fields)


def _car_info(signals: dict[str, int], t_ns: int) -> list[Sample]:
    switches = {name: bool(signals[name]) for name in ("brake", "left_blinker", "right_blinker")}
    for name in ("wipers", "low_beam", "high_beam"):
        if signals[f"{name}_available"]:
            switches[name] = bool(signals[name])
    samples: list[Sample] = [CarSignals(t_ns, **switches)]
    if signals["speed_available"]:
        samples.append(Speed(t_ns, "mobileye", float(signals["speed_kmh"])))
    return samples
