# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""Fires one HC-SR04 and times its echo."""

from amaranth import Module, Mux, Signal
from amaranth.lib.wiring import Component, In, Out

from firmware_bridge.frame import NO_TARGET
from firmware_bridge.gateware.inputs import steady
from firmware_bridge.gateware.reading import READING
from firmware_bridge.gateware.timing import cycles_per_us, stopwatch

TRIGGER_US = 15  # The datasheet asks for at least 10.
US_PER_CM = 58  # Out and back, at about 20 degrees C.
NEAREST_CM, FARTHEST_CM = 2, 400
SPIKE_US = 10
RISE_TIMEOUT_US = 20_000  # As in Linux's srf04 driver.
# With no echo a healthy unit ends its pulse after 38 to 200 ms, by make.
STUCK_US = 250_000
# A pulse that resumes was cut by a loose contact, and its first part would pass for a near target.
CONFIRM_US = 5_000
QUIET_US = 100_000  # How long a line that has misbehaved must stay low.


class Ultrasonic(Component):
    """Pings at each `turn`, unless the last pulse is still running.

    "No target" is reported only when the long pulse ends, so a stuck line never says "clear".
    """

    def __init__(self, clock_hz: int) -> None:
        self._cycles_per_us = cycles_per_us(clock_hz)
        super().__init__(
            {
                "microsecond": In(1),
                "turn": In(1),
                "reading": Out(READING),
                "trigger": Out(1),
                "echo": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        echo = steady(m, self.echo, SPIKE_US * self._cycles_per_us, idle=0, name="echo")
        waited_us = stopwatch(m, STUCK_US, self.microsecond, "waited_us")
        trigger_us = stopwatch(m, TRIGGER_US, self.microsecond, "trigger_us")
        cm = Signal(range(FARTHEST_CM + 2))
        part_cm_us = Signal(range(US_PER_CM))
        beyond_reach = cm == FARTHEST_CM + 1

        m.d.sync += self.reading.new.eq(0)
        with m.If(trigger_us == TRIGGER_US):
            m.d.sync += self.trigger.eq(0)

        def ping() -> None:
            m.d.sync += [self.trigger.eq(1), trigger_us.eq(0)]

        def wait_in(state: str) -> None:
            m.d.sync += waited_us.eq(0)
            m.next = state

        def fault(state: str) -> None:
            m.d.sync += self.reading.fault.eq(1)
            wait_in(state)

        with m.FSM():
            with m.State("idle"):
                with m.If(echo):
                    fault("distrusted")
                with m.Elif(self.turn):
                    ping()
                    wait_in("pinged")

            with m.State("pinged"):
                with m.If(echo):
                    # Starting half a centimetre in rounds to the nearest.
                    m.d.sync += [cm.eq(0), part_cm_us.eq(US_PER_CM // 2)]
                    wait_in("timing")
                with m.Elif(waited_us == RISE_TIMEOUT_US):
                    fault("idle")

            with m.State("timing"):
                with m.If(self.microsecond & ~beyond_reach):
                    m.d.sync += part_cm_us.eq(part_cm_us + 1)
                    with m.If(part_cm_us == US_PER_CM - 1):
                        m.d.sync += [part_cm_us.eq(0), cm.eq(cm + 1)]
                with m.If(~echo):
                    wait_in("confirming")
                with m.Elif(waited_us == STUCK_US):
                    fault("distrusted")

            with m.State("confirming"):
                with m.If(echo | (cm < NEAREST_CM)):
                    fault("distrusted")
                with m.Elif(waited_us == CONFIRM_US):
                    m.d.sync += [
                        self.reading.cm.eq(Mux(beyond_reach, NO_TARGET, cm)),
                        self.reading.new.eq(1),
                        self.reading.fault.eq(0),
                    ]
                    m.next = "idle"

            with m.State("distrusted"):
                with m.If(echo):
                    m.d.sync += waited_us.eq(0)
                    with m.If(self.turn):  # A unit that waits for ever may yet hear a new ping.
                        ping()
                with m.Elif(waited_us == QUIET_US):
                    m.next = "idle"
        return m
