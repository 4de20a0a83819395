"""When a trip is under way, when the car may be asked anything, and when to switch off.

Requests keep a parked car's computers awake, which flattens its battery or sets off its alarm.
"""

from edge_app.core.checks.imu_check import ImuCheck
from edge_app.core.checks.intake import IGNITION_TTL_NS
from edge_app.core.outputs import PowerState
from edge_app.core.power.movement import ImuMovement, SpeedMovement
from edge_app.core.readings import SPEED_SOURCES
from edge_app.core.samples import (
    Battery,
    Ignition,
    ImuBurst,
    Position,
    Press,
    Sample,
    Source,
    Speed,
)
from edge_app.core.settings import Power
from edge_app.core.units import SECOND_NS, to_ns

CRANKING_NS = 2 * SECOND_NS  # The ignition line drops while the starter turns.
STILL_MOVING_NS = 5 * SECOND_NS
LOW_BATTERY_NS = 55 * SECOND_NS
# If speed is lost on the move, the car has not parked: the other warnings carry on this long.
LOST_ON_THE_MOVE_NS = 1800 * SECOND_NS
ON_THE_MOVE_KMH = 15.0


class PowerModel:
    def __init__(self, t_ns: int, sensors: tuple[Source, ...], power: Power) -> None:
        self._power = power
        self._can_tell_parked = any(source in sensors for source in SPEED_SOURCES)
        self._speed_movement = SpeedMovement()
        self._imu_check, self._imu_movement = ImuCheck(), ImuMovement()
        self._driven_ns = t_ns  # The last sign of driving. Starting up counts as one.
        self._moving_ns: int | None = None
        self._running_ns: int | None = None  # Moving, or the engine turning.
        self._replied_ns: int | None = None
        self._last_speed_kmh = self._camera_kmh = 0.0
        self._ignition: Ignition | None = None
        self._off_since_ns = t_ns
        self._low_since_ns: int | None = None
        self._battery_is_low = False

    def add(self, sample: Sample) -> None:
        t_ns = sample.t_ns
        if isinstance(sample, Speed):
            self._last_speed_kmh = 0.0
            if sample.source == "obd":
                self._replied_ns = t_ns
            if self._speed_movement.shows(sample):
                self._last_speed_kmh = sample.speed_kmh
                self._moving_ns = self._running_ns = t_ns
                self._low_since_ns, self._battery_is_low = None, False
                # A Mobileye that has hung repeats its last speed. That keeps a trip going, as it
                # may be cruise control, but is no reason to go on asking a silent car.
                if sample.source != "mobileye" or sample.speed_kmh != self._camera_kmh:
                    self._driven_ns = t_ns
                if sample.source == "mobileye":
                    self._camera_kmh = sample.speed_kmh
        elif isinstance(sample, Position):
            self._speed_movement.add_position(sample)
        elif isinstance(sample, ImuBurst):
            believable = sample.source == "imu" and self._imu_check.accepts(sample)
            if believable and self._imu_movement.shows(sample):
                self._driven_ns = t_ns
        elif isinstance(sample, Ignition):
            self._add_ignition(sample)
        elif isinstance(sample, Battery):
            self._add_battery(sample)
        elif isinstance(sample, Press) and sample.long:
            self._driven_ns = t_ns

    def state(self, t_ns: int) -> PowerState:
        power = self._power
        if self._battery_is_low:
            return PowerState(t_ns, False, False, True, "the battery is low")
        line = self._ignition
        if line and t_ns - line.t_ns <= IGNITION_TTL_NS:
            if line.on:
                return PowerState(t_ns, True, True, False, "the ignition is on")
            # A broken ignition wire must not switch the warnings off on the road.
            if self._moving_ns is not None:
                self._off_since_ns = max(self._off_since_ns, self._moving_ns + STILL_MOVING_NS)
            off_ns = t_ns - self._off_since_ns
            if off_ns >= CRANKING_NS:
                is_due = off_ns >= to_ns(power.hold_s)
                return PowerState(t_ns, False, False, is_due, "the ignition is off")
        return self._state_by_activity(t_ns)

    def _state_by_activity(self, t_ns: int) -> PowerState:
        retry_ns, standstill_ns = to_ns(self._power.retry_s), to_ns(self._power.standstill_s)
        idle_ns = t_ns - self._driven_ns
        is_standing = idle_ns >= standstill_ns
        answers = self._replied_ns is not None and t_ns - self._replied_ns < retry_ns
        # Some cars answer for as long as they are asked, so replies alone prove nothing.
        if idle_ns < retry_ns or (answers and not is_standing):
            return PowerState(t_ns, True, True, False, "the car may be driven")
        lost_on_the_move = self._last_speed_kmh >= ON_THE_MOVE_KMH and idle_ns < LOST_ON_THE_MOVE_NS
        may_be_queueing = self._replied_ns is None and not is_standing
        is_moving = self._moving_ns is not None and t_ns - self._moving_ns < retry_ns
        if is_moving or lost_on_the_move or may_be_queueing or not self._can_tell_parked:
            return PowerState(t_ns, True, False, False, "there is no sign of driving")
        return PowerState(t_ns, False, False, False, "the car is parked")

    def _add_ignition(self, ignition: Ignition) -> None:
        if ignition.source == "obd":
            self._running_ns = ignition.t_ns
        elif ignition.on or self._ignition is None or self._ignition.on:
            if ignition.on and self._ignition and not self._ignition.on:
                self._low_since_ns, self._battery_is_low = None, False
            self._off_since_ns = ignition.t_ns
        if ignition.source == "ignition":
            self._ignition = ignition
        if ignition.on:
            self._driven_ns = ignition.t_ns

    def _add_battery(self, battery: Battery) -> None:
        """A high voltage is no sign of driving: an electric car raises it while it charges."""
        t_ns = battery.t_ns
        is_running = self._running_ns is not None and t_ns - self._running_ns < LOW_BATTERY_NS
        if is_running or battery.volts >= self._power.low_battery_volts:
            self._low_since_ns, self._battery_is_low = None, False
        elif self._low_since_ns is None:
            self._low_since_ns = t_ns
        else:
            self._battery_is_low = t_ns - self._low_since_ns >= LOW_BATTERY_NS
