"""The Mobileye's CAN frames as samples."""

from typing import Any, cast

import can

from edge_app.core.samples import Camera, CarSignals, LinkErrors, Sample, Speed
from edge_app.core.units import MILLISECOND_NS
from edge_app.sensors import mobileye_frames as frames
from edge_app.sensors.mobileye_frames import Signals
from edge_app.sensors.mobileye_obstacles import ObstacleAssembler
from edge_app.sensors.mobileye_signs import SignUnit, limit_in_force, passed_sign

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
SLOWEST_PERIOD_NS = 100 * MILLISECOND_NS


class MobileyeDecoder:
    def __init__(self, sign_unit: SignUnit) -> None:
        self._sign_unit = sign_unit
        self._obstacles = ObstacleAssembler()
        self._display_ns: int | None = None

    def decode(self, message: can.Message, t_ns: int) -> list[Sample]:
        layout = frames.LAYOUTS.get(message.arbitration_id)
        if layout is None or message.is_extended_id or message.is_error_frame:
            return []
        if len(message.data) not in (layout.length, 8):
            return []
        signals = cast(Signals, layout.decode(bytes(message.data)))
        if layout is frames.DISPLAY:
            return [*self._count_lost(t_ns), _camera(signals, t_ns)]
        if layout is frames.CAR_INFO:
            return _car_info(signals, t_ns)
        if layout is frames.SIGNS_IN_FORCE:
            return [limit_in_force(signals, self._sign_unit, t_ns)]
        if layout is frames.SIGN:
            return [sign] if (sign := passed_sign(signals, t_ns)) else []
        if layout is frames.OBSTACLE_STATUS:
            return self._obstacles.begin(signals, t_ns)
        return self._obstacles.add(message.arbitration_id, signals, t_ns)

    def _count_lost(self, t_ns: int) -> list[Sample]:
        """The frames have no counter, so this is the least that a pause can have cost."""
        before_ns, self._display_ns = self._display_ns, t_ns
        lost = 0 if before_ns is None else (t_ns - before_ns) // SLOWEST_PERIOD_NS - 1
        return [LinkErrors(t_ns, "mobileye", lost)] if lost > 0 else []


def _camera(signals: Signals, t_ns: int) -> Camera:
    fields: dict[str, Any] = {name: bool(signals[name]) for name in CAMERA_FLAGS}
    fields |= {name: signals[name] for name in CAMERA_NUMBERS}
    if signals["headway_valid"] and signals["headway_ds"] <= LONGEST_HEADWAY_DS:
        fields["headway_s"] = signals["headway_ds"] / 10
    if not signals["no_error"]:
        fields["error_code"] = signals["error_code"]
    return Camera(t_ns, **fields)


def _car_info(signals: Signals, t_ns: int) -> list[Sample]:
    switches = {name: bool(signals[name]) for name in ("brake", "left_blinker", "right_blinker")}
    for name in ("wipers", "low_beam", "high_beam"):
        if signals[f"{name}_available"]:
            switches[name] = bool(signals[name])
    samples: list[Sample] = [CarSignals(t_ns, **switches)]
    if signals["speed_available"]:
        samples.append(Speed(t_ns, "mobileye", float(signals["speed_kmh"])))
    return samples
