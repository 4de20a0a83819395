# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""An 8N1 transmitter."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib.wiring import Component, In, Out

BITS_PER_BYTE = 10  # With the start and stop bits.


class UartTransmitter(Component):
    """Takes `byte` in a cycle with both `valid` and `ready`."""

    def __init__(self, clock_hz: int, baud: int) -> None:
        self._bit_cycles = round(clock_hz / baud)
        super().__init__({"byte": In(8), "valid": In(1), "ready": Out(1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        waiting = Signal(8)
        bits_left = Signal(range(BITS_PER_BYTE + 1))
        cycles = Signal(range(self._bit_cycles))
        m.d.comb += self.ready.eq(bits_left == 0)
        with m.If(self.ready & self.valid):
            m.d.sync += [self.tx.eq(0), waiting.eq(self.byte), bits_left.eq(BITS_PER_BYTE)]
        with m.Elif(cycles == self._bit_cycles - 1):
            # The ones that shift in are the stop bit, and then the idle line.
            m.d.sync += Cat(self.tx, waiting).eq(Cat(waiting, Const(1, 1)))
            m.d.sync += [bits_left.eq(bits_left - 1), cycles.eq(0)]
        with m.Elif(~self.ready):
            m.d.sync += cycles.eq(cycles + 1)
        return m
