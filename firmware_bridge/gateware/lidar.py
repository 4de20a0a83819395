# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""Reads a Garmin LIDAR-Lite v3. Registers and their order follow Garmin's Arduino library."""

from collections.abc import Iterator
from contextlib import contextmanager

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from firmware_bridge.frame import NO_TARGET
from firmware_bridge.gateware.i2c import I2cMaster
from firmware_bridge.gateware.reading import READING
from firmware_bridge.gateware.timing import stopwatch

ADDRESS = 0x62
COMMAND, STATUS, STRENGTH = 0x00, 0x01, 0x0E
DISTANCE = 0x8F  # 0x0F and 0x10: bit 7 makes the register number step.
MEASURE, MEASURE_WITH_BIAS_CORRECTION = 0x03, 0x04
# The other status bits, overflows and a second return, come with good readings too.
BUSY, NO_PEAK, HEALTHY, PROCESS_ERROR = 0x01, 0x08, 0x20, 0x40
STATUS_MASK = BUSY | NO_PEAK | HEALTHY | PROCESS_ERROR

NEAREST_CM = 6  # With no return it reads about 1 cm.
READINGS_PER_BIAS_CORRECTION = 100
AFTER_COMMAND_US = 1_000
READING_TIMEOUT_US = 80_000  # It takes about 4 ms, and several times that with no return.
OFF_US = 20_000
BOOT_US = 30_000  # It needs about 22 ms.
FAULT_AFTER_US = 100_000  # One spoilt transfer costs a reading, and does not flash a fault.
POWER_CYCLE_AFTER_US = 1_000_000  # Long, so that a slow boot is never cut short again and again.


class Lidar(Component):
    """Takes one reading for each `due`, or as many as the sensor manages."""

    def __init__(self, clock_hz: int) -> None:
        self._clock_hz = clock_hz
        super().__init__(
            {
                "microsecond": In(1),
                "due": In(1),
                "reading": Out(READING),
                "strength": Out(8),
                "scl": In(1, init=1),
                "sda": In(1, init=1),
                "pull_scl": Out(1),
                "pull_sda": Out(1),
                "pull_enable": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.i2c = i2c = I2cMaster(self._clock_hz, ADDRESS)
        m.d.comb += [i2c.microsecond.eq(self.microsecond), i2c.scl.eq(self.scl)]
        m.d.comb += [i2c.sda.eq(self.sda), self.pull_scl.eq(i2c.pull_scl)]
        m.d.comb += self.pull_sda.eq(i2c.pull_sda)

        waited_us = stopwatch(m, READING_TIMEOUT_US, self.microsecond, "waited_us")
        blind_us = stopwatch(m, POWER_CYCLE_AFTER_US, self.microsecond, "blind_us")
        since_correction = Signal(range(READINGS_PER_BIAS_CORRECTION))
        is_due, status, cm = Signal(), Signal(8), Signal(16)
        in_time = waited_us != READING_TIMEOUT_US
        received_status = i2c.received & STATUS_MASK

        m.d.sync += self.reading.new.eq(0)
        with m.If(self.due):
            m.d.sync += is_due.eq(1)
        with m.If(blind_us == FAULT_AFTER_US):
            m.d.sync += self.reading.fault.eq(1)

        def wait_in(state: str) -> None:
            m.d.sync += waited_us.eq(0)
            m.next = state

        @contextmanager
        def transfer(state: str, size: int, write: Value | int | None = None) -> Iterator[None]:
            """A state that runs one transfer. The body is what follows its success."""
            with m.State(state):
                m.d.comb += [i2c.request.eq(1), i2c.two_bytes.eq(size == 2)]
                m.d.comb += i2c.read.eq(1) if write is None else i2c.to_write.eq(write)
                with m.If(i2c.done & i2c.failed):
                    m.next = "failed"
                with m.Elif(i2c.done):
                    yield

        @contextmanager
        def read(state: str, register: int, size: int) -> Iterator[None]:
            """Two transfers with a STOP between: after a repeated START the v3 answers 0."""
            with transfer(state, 1, write=register << 8):
                m.next = f"{state}, reply"
            with transfer(f"{state}, reply", size):
                yield

        def go_on_if(condition: Value, state: str) -> None:
            m.next = "failed"
            with m.If(condition):
                m.next = state

        with m.FSM():
            with m.State("off"), m.If(waited_us == OFF_US):
                m.d.sync += [self.pull_enable.eq(0), blind_us.eq(0)]
                wait_in("booting")

            with m.State("booting"), m.If(waited_us == BOOT_US):
                m.next = "idle"

            with m.State("idle"), m.If(is_due):
                m.d.sync += is_due.eq(0)
                m.next = "command"

            command = Mux(since_correction == 0, MEASURE_WITH_BIAS_CORRECTION, MEASURE)
            with transfer("command", 2, write=COMMAND << 8 | command):
                wait_in("measuring")

            with m.State("measuring"), m.If(waited_us == AFTER_COMMAND_US):
                m.next = "status"

            with read("status", STATUS, 1):
                m.d.sync += status.eq(received_status)
                with m.If(received_status & BUSY):
                    go_on_if(in_time, "status")
                with m.Else():
                    go_on_if(received_status & (HEALTHY | PROCESS_ERROR) == HEALTHY, "same status")

            # I2C has no checksum. One wrong bit would pass the last distance off as new, or move
            # the target by metres, so both registers are read twice.
            with read("same status", STATUS, 1):
                go_on_if(received_status == status, "distance")

            with read("distance", DISTANCE, 2):
                m.d.sync += cm.eq(i2c.received)
                m.next = "same distance"

            with read("same distance", DISTANCE, 2):
                go_on_if(i2c.received == cm, "strength")

            with read("strength", STRENGTH, 1):
                go_on_if(in_time, "report")  # A stretched clock can make a right distance old.

            with m.State("report"):
                no_target = (status & NO_PEAK).any() | (cm < NEAREST_CM)
                wraps = since_correction == READINGS_PER_BIAS_CORRECTION - 1
                m.d.sync += [
                    self.reading.cm.eq(Mux(no_target, NO_TARGET, cm)),
                    self.reading.new.eq(1),
                    self.reading.fault.eq(0),
                    self.strength.eq(i2c.received),
                    since_correction.eq(Mux(wraps, 0, since_correction + 1)),
                    blind_us.eq(0),
                ]
                m.next = "idle"

            with m.State("failed"):
                m.d.sync += since_correction.eq(0)  # It may have rebooted.
                m.next = "idle"
                with m.If(blind_us == POWER_CYCLE_AFTER_US):
                    m.d.sync += self.pull_enable.eq(1)
                    wait_in("off")
        return m
