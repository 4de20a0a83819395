# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""Brings a pin into the clock domain, without the spikes that a car's wiring picks up."""

from amaranth import Module, Signal, Value
from amaranth.lib.cdc import FFSynchronizer


def steady(m: Module, pin: Value, hold_cycles: int, *, idle: int, name: str) -> Signal:
    """The pin's level once it has held. Both edges wait alike, so pulses keep their width."""
    synchronised = Signal(init=idle, name=f"{name}_synchronised")
    m.submodules[f"{name}_synchroniser"] = FFSynchronizer(pin, synchronised, init=idle)
    level = Signal(init=idle, name=f"{name}_level")
    held_cycles = Signal(range(hold_cycles), name=f"{name}_held_cycles")
    with m.If(synchronised == level):
        m.d.sync += held_cycles.eq(0)
    with m.Elif(held_cycles == hold_cycles - 1):
        m.d.sync += [level.eq(synchronised), held_cycles.eq(0)]
    with m.Else():
        m.d.sync += held_cycles.eq(held_cycles + 1)
    return level
