"""Whether it is dark enough for the LEDs to dazzle. In doubt it is day: dim LEDs get missed."""

from math import asin, atan2, cos, degrees, radians, sin

from edge_app.core.outputs import Night, Output
from edge_app.core.readings import Readings
from edge_app.core.samples import Clock, Position
from edge_app.core.units import SECOND_NS

CAMERA_DAY, CAMERA_NIGHT = 0, 2  # Between them is dusk.
# The sun sets at -0.8 degrees, and civil twilight ends at -6.
DARK_BELOW_DEG, LIGHT_ABOVE_DEG = -4.0, -2.0
# Some countries require headlights all day, so with the sun this high they tell nothing.
BROAD_DAY_DEG = 6.0
# Enough for any tunnel. A car covers about a degree of the earth in this time.
FIX_LASTS_NS = 3600 * SECOND_NS
# A bridge or a flash of the headlights changes nothing. Brightening is the more pressing.
DIM_AFTER_S, BRIGHTEN_AFTER_S = 5, 2
J2000_UNIX_S = 946_728_000


def sun_elevation_deg(latitude: float, longitude: float, utc_ns: int) -> float:
    """The usual low-precision solar position, without refraction."""
    days = (utc_ns / SECOND_NS - J2000_UNIX_S) / 86_400
    anomaly = radians(357.529 + 0.98560028 * days)
    ecliptic = radians(
        280.459 + 0.98564736 * days + 1.915 * sin(anomaly) + 0.020 * sin(2 * anomaly)
    )
    tilt = radians(23.436)
    declination = asin(sin(tilt) * sin(ecliptic))
    right_ascension = atan2(cos(tilt) * sin(ecliptic), cos(ecliptic))
    hour_angle = radians(280.4606 + 360.98564737 * days + longitude) - right_ascension
    north = radians(latitude)
    height = sin(north) * sin(declination) + cos(north) * cos(declination) * cos(hour_angle)
    return degrees(asin(max(-1.0, min(1.0, height))))


class NightWatch:
    def __init__(self, readings: Readings, outputs: list[Output]) -> None:
        self._readings = readings
        self._outputs = outputs
        self._position: Position | None = None
        self._clock: Clock | None = None
        self._contrary_s = 0
        self.is_night = False

    def add_position(self, position: Position) -> None:
        self._position = position

    def add_clock(self, clock: Clock) -> None:
        self._clock = clock

    def add_second(self, t_ns: int) -> None:
        is_night, reason = self._evidence(t_ns)
        self._contrary_s = 0 if is_night == self.is_night else self._contrary_s + 1
        if self._contrary_s >= (DIM_AFTER_S if is_night else BRIGHTEN_AFTER_S):
            self.is_night, self._contrary_s = is_night, 0
            self._outputs.append(Night(t_ns, is_night, reason))

    def _evidence(self, t_ns: int) -> tuple[bool, str]:
        camera, car = self._readings.camera(t_ns), self._readings.car_signals(t_ns)
        if camera and camera.time_of_day == CAMERA_NIGHT:
            return True, "the camera says it is night"
        sun_deg = self._sun_deg(t_ns)
        headlights_are_on = car and (car.low_beam or car.high_beam)
        if headlights_are_on and (sun_deg is None or sun_deg < BROAD_DAY_DEG):
            return True, "the headlights are on"
        if camera and camera.time_of_day == CAMERA_DAY:
            return False, "the camera says it is day"
        if sun_deg is not None:
            is_down = sun_deg < (LIGHT_ABOVE_DEG if self.is_night else DARK_BELOW_DEG)
            return is_down, "the sun is down" if is_down else "there is daylight"
        if camera:
            return self.is_night, "the camera says it is dusk"
        return False, "nothing shows that it is night"

    def _sun_deg(self, t_ns: int) -> float | None:
        position, clock = self._position, self._clock
        if position is None or clock is None or t_ns - position.t_ns > FIX_LASTS_NS:
            return None
        utc_ns = clock.utc_ns + t_ns - clock.t_ns
        return sun_elevation_deg(position.latitude, position.longitude, utc_ns)
