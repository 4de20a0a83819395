"""The protection envelope: up to what closing speed the sensors that work now can warn in time."""

from functools import lru_cache
from math import floor

from edge_app.core.alerts.tracker import CONFIRM_NS
from edge_app.core.outputs import Envelope, Output
from edge_app.core.readings import CAMERA_REACH_M, Readings
from edge_app.core.units import KMH_PER_MPS, SECOND_NS

WARNING_S = 2.1  # What NHTSA's stopped-car test asks for.


@lru_cache(maxsize=8)
def protected_closing_kmh(reach_m: float) -> int:
    """A target is first seen at the reach, and must be confirmed before it may warn."""
    return floor(round(reach_m * KMH_PER_MPS / (WARNING_S + CONFIRM_NS / SECOND_NS), 6))


class EnvelopeWatch:
    def __init__(self, readings: Readings, outputs: list[Output]) -> None:
        self._readings = readings
        self._outputs = outputs
        self.envelope: Envelope | None = None

    def check(self, t_ns: int) -> None:
        closing_kmh, reason = self._assess(t_ns)
        was = self.envelope
        if was is None or closing_kmh != was.closing_kmh or reason != was.reason:
            self.envelope = Envelope(t_ns, closing_kmh, reason)
            self._outputs.append(self.envelope)

    def _assess(self, t_ns: int) -> tuple[int | None, str]:
        readings = self._readings
        lidar, camera = readings.valid_gap("lidar", t_ns), readings.camera(t_ns)
        reaches_m: list[tuple[float, str]] = []
        if lidar and not readings.lidar_is_suspect:
            reaches_m.append((lidar.reach_m, f"the lidar sees {lidar.reach_m:g} m"))
        obstacles = readings.valid_gap("mobileye", t_ns)
        if obstacles and (camera or readings.last_camera is None):
            reaches_m.append((obstacles.reach_m, f"the Mobileye sees {obstacles.reach_m:g} m"))
        elif camera:
            # A headway in tenths of a second cannot be tracked, so all rests on the camera.
            reason = "by the Mobileye's own warning"
            if reaches_m:
                reason += f"; {protected_closing_kmh(reaches_m[0][0])} km/h by the lidar"
            reaches_m.append((CAMERA_REACH_M, reason))
        if reaches_m:
            reach_m, reason = max(reaches_m)
            return protected_closing_kmh(reach_m), reason
        if lidar:
            return 0, "the lidar has seen nothing for too long to be trusted"
        if "file" in readings.gaps or "file" in readings.speeds:
            return None, "a drive file does not say how far its sensor sees"
        return 0, "no lidar or camera is working"
