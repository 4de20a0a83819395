"""The newest reading of each quantity, and the choice among sensors that measure the same one."""

from math import inf

from edge_app.core.samples import (
    DEFAULT_TTL_NS,
    Camera,
    CarSignals,
    Gap,
    Signal,
    SignalName,
    Source,
    Speed,
    SpeedLimit,
)
from edge_app.core.settings import Rules
from edge_app.core.units import KMH_PER_MPS

SPEED_SOURCES: tuple[Source, ...] = ("file", "obd", "mobileye", "gps")  # Best first.
ULTRASONICS: tuple[Source, ...] = ("ultrasonic_a", "ultrasonic_b")
ULTRASONIC_REACH_M = 4.0
# A lidar return this much nearer than the echo is another object, which must not be hidden.
OTHER_OBJECT_M = 1.0
# The vendor gives no range for the headway output; this is a cautious figure.
CAMERA_REACH_M = 80.0


class Readings:
    def __init__(self, rules: Rules, has_steering_sensor: bool = False) -> None:
        self._rules = rules
        self.speeds: dict[Source, Speed] = {}
        self.gaps: dict[Source, Gap] = {}
        self.signals: dict[SignalName, Signal] = {}
        self.last_camera: Camera | None = None
        self.camera_works = True
        self.lidar_is_suspect = False
        self._has_steering_sensor = has_steering_sensor
        self._limits: dict[Source, SpeedLimit] = {}
        self._car_signals: CarSignals | None = None

    def add_limit(self, limit: SpeedLimit) -> None:
        self._limits[limit.source] = limit

    def add_car_signals(self, signals: CarSignals) -> None:
        self._car_signals = signals

    def car_signals(self, t_ns: int) -> CarSignals | None:
        signals = self._car_signals
        return signals if signals and t_ns - signals.t_ns <= DEFAULT_TTL_NS else None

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
        """From a drive file or a sign, else the map, else the config. Infinite if there is none."""
        if limit_kmh := self.signal("speed_limit_kmh", t_ns):
            return limit_kmh
        for source in ("mobileye", "map") if self._limits else ():
            limit = self._limits.get(source)
            if limit and t_ns - limit.t_ns <= limit.ttl_ns and (limit.limit_kmh or limit.unlimited):
                return limit.limit_kmh or inf
        return self._rules.speed_limit_kmh

    def has_steering_sensor(self) -> bool:
        return self._has_steering_sensor or "steering_rate_dps" in self.signals

    def steering_rate_dps(self, t_ns: int) -> float | None:
        """Yaw rate stands in where no steering sensor is fitted. The two are never mixed."""
        return self.signal(
            "steering_rate_dps" if self.has_steering_sensor() else "yaw_rate_dps", t_ns
        )

    def camera(self, t_ns: int) -> Camera | None:
        camera = self.last_camera
        if camera is None or t_ns - camera.t_ns > DEFAULT_TTL_NS or not self.camera_works:
            return None
        return camera

    def gap(self, t_ns: int, speed_kmh: float | None) -> Gap | None:
        """The reading to believe about the road ahead; None when blind."""
        far = self.valid_gap("file" if "file" in self.gaps else "lidar", t_ns)
        far_m = None if far is None else far.gap_m
        if self.uses_echoes(speed_kmh):
            echo = self._nearest_echo(t_ns, far_m)
            if echo is not None:
                return echo
        if far_m is None and (self.last_camera is not None or "mobileye" in self.gaps):
            return self._camera_gap(t_ns, speed_kmh) or far
        return far

    def uses_echoes(self, speed_kmh: float | None) -> bool:
        return speed_kmh is not None and speed_kmh <= self._rules.ultrasonic_max_kmh

    def trusts_empty(self, gap: Gap | None) -> bool:
        return not (gap and gap.source == "lidar" and self.lidar_is_suspect)

    def valid_gap(self, source: Source, t_ns: int) -> Gap | None:
        gap = self.gaps.get(source)
        if gap is None or not gap.valid or t_ns - gap.t_ns > gap.ttl_ns:
            return None
        return gap

    def _nearest_echo(self, t_ns: int, lidar_m: float | None) -> Gap | None:
        nearest, nearest_m = None, ULTRASONIC_REACH_M
        if lidar_m is not None:
            nearest_m = min(nearest_m, lidar_m + OTHER_OBJECT_M)
        for source in ULTRASONICS:
            echo = self.valid_gap(source, t_ns)
            if echo is not None and echo.gap_m is not None and echo.gap_m < nearest_m:
                nearest, nearest_m = echo, echo.gap_m
        return nearest

    def _camera_gap(self, t_ns: int, speed_kmh: float | None) -> Gap | None:
        """A measured distance where the obstacle frames give one, else the headway."""
        camera = self.camera(t_ns)
        if camera is None and self.last_camera is not None:
            return None
        measured = self.valid_gap("mobileye", t_ns)
        if camera is None or (
            measured and (measured.gap_m is not None or camera.headway_s is None)
        ):
            return measured
        if camera.headway_s is None:
            return Gap(camera.t_ns, "mobileye", None, reach_m=CAMERA_REACH_M)
        if not speed_kmh:  # A headway says nothing at a standstill.
            return None
        gap_m = camera.headway_s * speed_kmh / KMH_PER_MPS
        return Gap(camera.t_ns, "mobileye", gap_m, reach_m=CAMERA_REACH_M)
