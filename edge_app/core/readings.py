"""The newest reading of each quantity, and the choice among sensors that measure the same one."""

from edge_app.core.samples import (
    DEFAULT_TTL_NS,
    Camera,
    Gap,
    Signal,
    SignalName,
    Source,
    Speed,
)
from edge_app.core.settings import Rules
from edge_app.core.units import KMH_PER_MPS

SPEED_SOURCES: tuple[Source, ...] = ("file", "obd", "mobileye")  # Best first.
ULTRASONICS: tuple[Source, ...] = ("ultrasonic_a", "ultrasonic_b")
ULTRASONIC_REACH_M = 4.0
# A lidar return this much nearer than the echo is another object, which must not be hidden.
OTHER_OBJECT_M = 1.0
# The vendor gives no range for the headway output; this is a cautious figure.
CAMERA_REACH_M = 80.0


def camera_problem(camera: Camera) -> str | None:
    if camera.error_code is not None:
        return f"reports error {camera.error_code}"
    if camera.maintenance:
        return "reports an internal fault"
    if camera.failsafe:
        return "cannot see: low sun, blur or a blocked lens"
    return None


class Readings:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.speeds: dict[Source, Speed] = {}
        self.gaps: dict[Source, Gap] = {}
        self.signals: dict[SignalName, Signal] = {}
        self.last_camera: Camera | None = None

    def speed(self, t_ns: int) -> Speed | None:
        for source in SPEED_SOURCES:
            speed = self.speeds.get(source)
            if speed is not None and t_ns - speed.t_ns <= speed.ttl_ns:
                return speed
        return None

    def speed_kmh(self, t_ns: int) -> float | None:
        speed = self.speed(t_ns)
        return None if speed is None else speed.speed_kmh

    def signal(self, name: SignalName, t_ns: int) -> float | None:
        signal = self.signals.get(name)
        if signal is None or t_ns - signal.t_ns > signal.ttl_ns:
            return None
        return signal.value

    def speed_limit_kmh(self, t_ns: int) -> float | None:
        return self.signal("speed_limit_kmh", t_ns) or self._rules.speed_limit_kmh

    def steering_rate_dps(self, t_ns: int) -> float | None:
        """Yaw rate stands in where no steering sensor is fitted. The two are never mixed."""
        fitted = "steering_rate_dps" in self.signals
        return self.signal("steering_rate_dps" if fitted else "yaw_rate_dps", t_ns)

    def camera(self, t_ns: int) -> Camera | None:
        camera = self.last_camera
        if camera is None or t_ns - camera.t_ns > DEFAULT_TTL_NS or camera_problem(camera):
            return None
        return camera

    def gap(self, t_ns: int, speed_kmh: float | None) -> Gap | None:
        """The reading to believe about the road ahead; None when blind."""
        far = self._valid_gap("file" if "file" in self.gaps else "lidar", t_ns)
        if speed_kmh is None:
            return far
        far_m = None if far is None else far.gap_m
        if speed_kmh <= self._rules.ultrasonic_max_kmh:
            echo = self._nearest_echo(t_ns, far_m)
            if echo is not None:
                return echo
        if far_m is None and self.last_camera is not None:
            return self._camera_gap(t_ns, speed_kmh) or far
        return far

    def _valid_gap(self, source: Source, t_ns: int) -> Gap | None:
        gap = self.gaps.get(source)
        if gap is None or not gap.valid or t_ns - gap.t_ns > gap.ttl_ns:
            return None
        return gap

    def _nearest_echo(self, t_ns: int, lidar_m: float | None) -> Gap | None:
        nearest, nearest_m = None, ULTRASONIC_REACH_M
        if lidar_m is not None:
            nearest_m = min(nearest_m, lidar_m + OTHER_OBJECT_M)
        for source in ULTRASONICS:
            echo = self._valid_gap(source, t_ns)
            if echo is not None and echo.gap_m is not None and echo.gap_m < nearest_m:
                nearest, nearest_m = echo, echo.gap_m
        return nearest

    def _camera_gap(self, t_ns: int, speed_kmh: float) -> Gap | None:
        camera = self.camera(t_ns)
        if camera is None or speed_kmh == 0:  # A headway says nothing at a standstill.
            return None
        headway_s = camera.headway_s
        gap_m = None if headway_s is None else headway_s * speed_kmh / KMH_PER_MPS
        return Gap(camera.t_ns, "mobileye", gap_m, reach_m=CAMERA_REACH_M)
