"""Signs that the car is being driven. A false one would set the unit polling a locked car."""

from math import dist, hypot

from edge_app.core.geometry import offset_m
from edge_app.core.samples import IMU_COUNTS_PER_DPS, IMU_COUNTS_PER_G, ImuBurst, Position, Speed
from edge_app.core.units import GRAVITY_MPS2, MILLISECOND_NS

# Between buildings a GPS shows some speed and wanders off, but seldom both at once.
GPS_MOVING_KMH, GPS_MOVING_NS, GPS_MOVED_M = 10.0, 2500 * MILLISECOND_NS, 20.0
GPS_SURE_KMH, GPS_SURE_NS = 25.0, 4500 * MILLISECOND_NS
WHEELS_MOVING_KMH, WHEELS_MOVING_NS = 1.0, 500 * MILLISECOND_NS
# Doors, gusts and loading rock a car back and forth. Pulling away or turning pushes one way.
PUSH_MPS2, TURN_DPS, PUSH_NS = 0.6, 4.0, 1500 * MILLISECOND_NS
REST_RECORDS = 1000  # The reading at rest follows a new slope in about ten seconds.


class SpeedMovement:
    def __init__(self) -> None:
        self._since_ns: dict[str, int] = {}
        self._origin: Position | None = None  # Where the GPS began to show speed.
        self._moved_m = 0.0

    def add_position(self, here: Position) -> None:
        origin = self._origin = self._origin if self._origin and "gps" in self._since_ns else here
        self._moved_m = hypot(
            *offset_m((origin.latitude, origin.longitude), (here.latitude, here.longitude))
        )

    def shows(self, speed: Speed) -> bool:
        is_gps = speed.source == "gps"
        if speed.speed_kmh < (GPS_MOVING_KMH if is_gps else WHEELS_MOVING_KMH):
            self._since_ns.pop(speed.source, None)
            return False
        lasted_ns = speed.t_ns - self._since_ns.setdefault(speed.source, speed.t_ns)
        if not is_gps:
            return lasted_ns >= WHEELS_MOVING_NS
        has_moved = lasted_ns >= GPS_MOVING_NS and self._moved_m >= GPS_MOVED_M
        return has_moved or (lasted_ns >= GPS_SURE_NS and speed.speed_kmh >= GPS_SURE_KMH)


class ImuMovement:
    """Needs no alignment: it looks for a lasting departure from whatever the IMU reads at rest."""

    def __init__(self) -> None:
        self._rest: list[float] = []
        self._pushed_ns: int | None = None
        self._push: list[float] = []

    def shows(self, burst: ImuBurst) -> bool:
        means = [sum(axis) / len(axis) for axis in zip(*burst.counts, strict=True)]
        # In units of the thresholds, so that 1 is enough in any direction.
        now = [m / IMU_COUNTS_PER_G * GRAVITY_MPS2 / PUSH_MPS2 for m in means[:3]]
        now += [m / IMU_COUNTS_PER_DPS / TURN_DPS for m in means[3:]]
        rest = self._rest or now
        push = [value - at_rest for value, at_rest in zip(now, rest, strict=True)]
        share = len(burst.counts) / REST_RECORDS
        self._rest = [at_rest + p * share for at_rest, p in zip(rest, push, strict=True)]
        if dist(now, rest) < 1:
            self._pushed_ns = None
            return False
        if self._pushed_ns is None or sum(a * b for a, b in zip(push, self._push, strict=True)) < 0:
            self._pushed_ns, self._push = burst.t_ns, push
        return burst.t_ns - self._pushed_ns >= PUSH_NS
