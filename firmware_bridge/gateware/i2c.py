# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""A standard-mode I2C master for one device."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib.wiring import Component, In, Out

from firmware_bridge.gateware.inputs import steady
from firmware_bridge.gateware.timing import cycles_per_us, stopwatch

# Standard mode's longest minimum is 4.7 us: clock low, and the bus free before a START.
HALF_BIT_US = 5
STRETCH_TIMEOUT_US = 25_000  # I2C sets no limit; this is SMBus's.
SLOTS_PER_BYTE = 9  # Eight bits and the acknowledgement.
# A device holds SDA for at most its acknowledgement and one byte of zeros.
STOP_ATTEMPTS = SLOTS_PER_BYTE + 1


class I2cMaster(Component):
    """Each transfer is START, address, one or two bytes, STOP: it cannot repeat a START.

    Raise `request` and hold the inputs until `done`. A write sends the high byte of `to_write`
    first; a read leaves its last byte in the low byte of `received`. Whatever the bus does, `done`
    comes, with `failed` set after a NAK, a bit that did not reach the wire, or a stuck line.
    """

    def __init__(self, clock_hz: int, address: int) -> None:
        self._cycles_per_us = cycles_per_us(clock_hz)
        self._address = address
        super().__init__(
            {
                "microsecond": In(1),
                "request": In(1),
                "read": In(1),
                "two_bytes": In(1),
                "to_write": In(16),
                "received": Out(16),
                "done": Out(1),
                "failed": Out(1),
                "scl": In(1, init=1),
                "sda": In(1, init=1),
                "pull_scl": Out(1),
                "pull_sda": Out(1),
            }
        )

    def _slot(self, m: Module, slot: Signal) -> tuple[Signal, Signal, Signal]:
        """For one clock pulse: the level we send, the level we must see, and whether it is data."""
        one, zero = Const(1, 1), Const(0, 1)
        address = Cat(self.read, Const(self._address, 7))[::-1]
        first, second = self.to_write[8:][::-1], self.to_write[:8][::-1]
        released = Const(0xFF, 8)
        # We acknowledge every byte that we read but the last.
        reading = Cat(released, ~self.two_bytes, released, one)
        sends = Cat(address, one, Mux(self.read, reading, Cat(first, one, second, one)))
        expects = Cat(address, zero, Mux(self.read, reading, Cat(first, zero, second, zero)))
        data = Cat(Const(0, SLOTS_PER_BYTE), released, zero, released, zero)
        send, expect, is_data = Signal(), Signal(), Signal()
        m.d.sync += [
            send.eq(sends.bit_select(slot, 1)),
            expect.eq(expects.bit_select(slot, 1)),
            is_data.eq(self.read & data.bit_select(slot, 1)),
        ]
        return send, expect, is_data

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spike_cycles = self._cycles_per_us // 2
        scl = steady(m, self.scl, spike_cycles, idle=1, name="scl")
        sda = steady(m, self.sda, spike_cycles, idle=1, name="sda")

        half_bit_cycles = HALF_BIT_US * self._cycles_per_us
        cycles = stopwatch(m, half_bit_cycles, 1, "cycles")
        half_bit_over = cycles == half_bit_cycles
        stretched_us = stopwatch(m, STRETCH_TIMEOUT_US, self.microsecond, "stretched_us")

        slot = Signal(range(3 * SLOTS_PER_BYTE))
        last_slot = Mux(self.two_bytes, 3 * SLOTS_PER_BYTE - 1, 2 * SLOTS_PER_BYTE - 1)
        send, expect, is_data = self._slot(m, slot)
        stopping = Signal()
        stops = Signal(range(STOP_ATTEMPTS))
        stop_owed = Signal()

        def pulse_clock() -> None:
            m.d.sync += [self.pull_scl.eq(1), cycles.eq(0)]
            m.next = "clock low"

        def fail() -> None:
            m.d.sync += [self.failed.eq(1), stopping.eq(1)]

        with m.FSM():
            with m.State("idle"), m.If(self.request):
                m.d.sync += [self.failed.eq(0), self.received.eq(0), stop_owed.eq(1)]
                m.d.sync += [slot.eq(0), stopping.eq(0), stops.eq(0)]
                with m.If(scl & sda & ~stop_owed):
                    m.d.sync += [self.pull_sda.eq(1), cycles.eq(0)]
                    m.next = "start"
                with m.Else():
                    fail()
                    pulse_clock()

            with m.State("start"), m.If(half_bit_over):
                pulse_clock()

            with m.State("clock low"):
                with m.If(cycles == half_bit_cycles // 2):
                    m.d.sync += self.pull_sda.eq(stopping | ~send)
                with m.If(half_bit_over):
                    m.d.sync += [self.pull_scl.eq(0), stretched_us.eq(0)]
                    m.next = "clock released"

            with m.State("clock released"):
                with m.If(scl):
                    m.d.sync += cycles.eq(0)
                    m.next = "clock high"
                with m.Elif(stretched_us == STRETCH_TIMEOUT_US):
                    m.d.sync += [self.failed.eq(1), self.pull_sda.eq(0)]
                    m.next = "done"

            with m.State("clock high"):
                with m.If(~scl):  # The device may have counted a pulse that we did not send.
                    m.d.sync += self.failed.eq(1)
                with m.If(half_bit_over & stopping):
                    m.d.sync += [self.pull_sda.eq(0), cycles.eq(0)]
                    m.next = "stop"
                with m.Elif(half_bit_over):
                    m.d.sync += [slot.eq(slot + 1), stopping.eq(slot == last_slot)]
                    with m.If(is_data):
                        m.d.sync += self.received.eq(Cat(sda, self.received))
                    with m.If(self.failed | (~is_data & (sda != expect))):
                        fail()
                    pulse_clock()

            # Bus recovery is a STOP tried again: each try clocks one more bit out of a device that
            # has lost its place, and the first bit that leaves SDA free lets the STOP through.
            with m.State("stop"), m.If(half_bit_over):
                with m.If(scl & sda):
                    m.d.sync += stop_owed.eq(0)
                    m.next = "done"
                with m.Elif(stops == STOP_ATTEMPTS - 1):
                    m.next = "done"
                with m.Else():
                    m.d.sync += [self.failed.eq(1), stops.eq(stops + 1)]
                    pulse_clock()

            with m.State("done"):
                m.d.comb += self.done.eq(1)
                m.next = "idle"
        return m
