# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""The microsecond tick that every duration counts, so that the clock is only a parameter."""

from amaranth import Module, Signal, Value

MEGAHERTZ = 1_000_000
# Below this, whole clock cycles cannot make the UART's bit time to within 1 %.
SLOWEST_CLOCK_HZ = 4 * MEGAHERTZ


def cycles_per_us(clock_hz: int) -> int:
    if clock_hz < SLOWEST_CLOCK_HZ or clock_hz % MEGAHERTZ:
        raise ValueError(f"the clock must be a whole number of MHz, 4 or more, not {clock_hz} Hz")
    return clock_hz // MEGAHERTZ


def every(m: Module, count: int, tick: Value | int, name: str) -> Signal:
    """A strobe of one cycle after each `count` ticks."""
    ticks = Signal(range(count), name=f"{name}_count")
    strobe = Signal(name=name)
    m.d.sync += strobe.eq(0)
    with m.If(tick):
        m.d.sync += ticks.eq(ticks + 1)
        with m.If(ticks == count - 1):
            m.d.sync += [ticks.eq(0), strobe.eq(1)]
    return strobe


def stopwatch(m: Module, limit: int, tick: Value | int, name: str) -> Signal:
    """Counts ticks and stops at `limit`. A later assignment of 0 restarts it."""
    elapsed = Signal(range(limit + 1), name=name)
    with m.If(tick & (elapsed != limit)):
        m.d.sync += elapsed.eq(elapsed + 1)
    return elapsed
