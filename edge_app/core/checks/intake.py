"""Lets only believable samples into the readings, and keeps each sensor's health up to date."""

from msgspec.structs import replace

from edge_app.core.checks.health import SensorHealth
from edge_app.core.checks.imu_check import ImuCheck
from edge_app.core.checks.range_check import RangeCheck
from edge_app.core.checks.speed_check import SpeedCheck
from edge_app.core.readings import ULTRASONICS, Readings
from edge_app.core.samples import (
    DEFAULT_TTL_NS,
    Camera,
    Gap,
    Ignition,
    ImuBurst,
    Note,
    Source,
    Speed,
    Start,
)
from edge_app.core.units import SECOND_NS

IGNITION_TTL_NS = 2 * SECOND_NS
# Ten minutes of empty motorway is ordinary. This is more, and adds up across trips.
LIDAR_SUSPECT_KM = 30.0


def camera_problem(camera: Camera) -> str | None:
    if camera.error_code is not None:
        return f"reports error {camera.error_code}"
    if camera.maintenance:
        return "reports an internal fault"
    if camera.failsafe:
        return "cannot see: low sun, blur or a blocked lens"
    return None


class Intake:
    """A drive file's readings are taken as given: its sensors and their noise are unknown."""

    def __init__(self, start: Start, readings: Readings, health: SensorHealth) -> None:
        self._readings = readings
        self._health = health
        self._range_checks = {source: RangeCheck(source) for source in ("lidar", *ULTRASONICS)}
        self._imu_checks: dict[Source, ImuCheck] = {"imu": ImuCheck(), "steering_imu": ImuCheck()}
        self._speed_check = SpeedCheck()
        self._camera_speed_problem: str | None = None
        self._lidar_saw_target = False
        self.lidar_empty_km = start.calibration.lidar_empty_km
        self._lidar_offset_m = start.calibration.lidar_offset_m
        self._judge_lidar()

    def from_bumper(self, gap: Gap) -> Gap:
        """A return from behind our own bumper becomes 0, which at speed counts as a cover."""
        offset_m = self._lidar_offset_m
        if not offset_m or gap.source != "lidar":
            return gap
        gap_m = gap.gap_m and max(0.0, round(gap.gap_m - offset_m, 3))
        return replace(gap, gap_m=gap_m, reach_m=max(0.0, gap.reach_m - offset_m))

    def gap(self, gap: Gap, speed_kmh: float | None) -> bool:
        source = gap.source
        if check := self._range_checks.get(source):
            if not check.accepts(gap, speed_kmh):
                if check.problem:
                    self._readings.gaps.pop(source, None)
                    self._health.failed(source, check.problem)
                return False
            self._health.heard(source, gap.t_ns + gap.ttl_ns)
            if gap.gap_m is not None and source == "lidar":
                self._lidar_saw_target = True
        elif source == "mobileye" and self._readings.last_camera is None and gap.valid:
            self._health.heard(source, gap.t_ns + gap.ttl_ns)
        self._readings.gaps[source] = gap
        return True

    def speed(self, speed: Speed) -> bool:
        source = speed.source
        believed = source == "file" or self._speed_check.accepts(speed)
        problem = None if believed else self._speed_check.problem(source)
        if believed:
            self._readings.speeds[source] = speed
        elif problem:
            self._readings.speeds.pop(source, None)
        if source == "mobileye":  # Its health is that of its vision, which needs its speed.
            if believed or problem:
                self._camera_speed_problem = problem and f"its speed is wrong: {problem}"
        elif believed:
            self._health.heard(source, speed.t_ns + speed.ttl_ns)
        elif problem:
            self._health.failed(source, problem)
        return believed

    def camera(self, camera: Camera) -> None:
        problem = camera_problem(camera) or self._camera_speed_problem
        self._readings.last_camera, self._readings.camera_works = camera, problem is None
        if problem:
            self._health.failed("mobileye", problem)
        else:
            self._health.heard("mobileye", camera.t_ns + DEFAULT_TTL_NS)

    def imu(self, burst: ImuBurst) -> bool:
        check = self._imu_checks[burst.source]
        if check.accepts(burst):
            self._health.heard(burst.source, burst.t_ns + DEFAULT_TTL_NS)
            return True
        if check.problem:
            self._health.failed(burst.source, check.problem)
        return False

    def ignition(self, ignition: Ignition) -> None:
        if ignition.source == "ignition":
            self._health.heard("ignition", ignition.t_ns + IGNITION_TTL_NS)

    def note(self, note: Note) -> None:
        if note.lasting or note.source == "map":
            self._health.remark(note.source, note.text)
        else:
            self._health.explain(note.source, note.text)

    def add_second(self, speed_kmh: float | None) -> None:
        if camera := self._readings.last_camera:
            speed = self._readings.speeds.get("mobileye")
            has_speed = speed is not None and camera.t_ns - speed.t_ns <= speed.ttl_ns
            self._health.advise("mobileye", None if has_speed else "it sends no speed")
        lidar = self._health.states.get("lidar")
        if self._lidar_saw_target:
            self._lidar_saw_target, self.lidar_empty_km = False, 0.0
        elif speed_kmh and lidar and lidar.ok:
            self.lidar_empty_km += speed_kmh / 3600
        self._judge_lidar()

    def _judge_lidar(self) -> None:
        suspect = self._readings.lidar_is_suspect = self.lidar_empty_km >= LIDAR_SUSPECT_KM
        advice = f"no target for {LIDAR_SUSPECT_KM:.0f} km: clean it, and check its aim"
        self._health.advise("lidar", advice if suspect else None)
