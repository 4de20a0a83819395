# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""Turns the sensors' readings into the bytes of `firmware_bridge.frame`."""

import struct

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import crc
from amaranth.lib.wiring import Component, In, Out

from firmware_bridge import frame
from firmware_bridge.gateware.reading import READING

SENSORS = 3  # In the order of the frame's status bits.
CRC = crc.Algorithm(
    crc_width=16,
    polynomial=0x1021,
    initial_crc=frame.CRC_START,
    reflect_input=False,
    reflect_output=False,
    xor_output=0,
)


def _packed(m: Module, values: frame.Frame) -> Value:
    """Sync and body as one word, first byte lowest, laid out by the host's own struct."""
    fields = [Const(int.from_bytes(frame.SYNC, "little"), 8 * len(frame.SYNC))]
    names, codes = ("version", *values._fields), frame.BODY.format.removeprefix("<")
    for name, code, value in zip(names, codes, (frame.VERSION, *values), strict=True):
        field = Signal(8 * struct.calcsize(f"<{code}"), name=f"frame_{name}")
        m.d.comb += field.eq(value)
        fields.append(field)
    return Cat(fields)


class Framer(Component):
    """At `due` it copies every field in one cycle, so a result that lands later tears nothing."""

    def __init__(self) -> None:
        super().__init__(
            {
                "microsecond": In(1),
                "due": In(1),
                "readings": In(READING).array(SENSORS),
                "strength": In(8),
                "byte": Out(8),
                "valid": Out(1),
                "ready": In(1),
            }
        )

    def _fields(self, m: Module) -> frame.Frame:
        sequence, time_us = Signal(8), Signal(32)
        m.d.sync += [sequence.eq(sequence + self.due), time_us.eq(time_us + self.microsecond)]
        status = Const(0, 8)
        for index, reading in enumerate(self.readings):
            unsent = Signal(name=f"unsent_{index}")
            is_new = (unsent | reading.new) & ~reading.fault
            m.d.sync += unsent.eq(is_new & ~self.due)
            status |= Mux(reading.fault, frame.FAULT << index, 0)
            status |= Mux(is_new, frame.NEW_READING << index, 0)
        lidar_cm, a_cm, b_cm = (Mux(r.fault, frame.NO_TARGET, r.cm) for r in self.readings)
        strength = Mux(self.readings[0].fault, 0, self.strength)
        return frame.Frame(sequence, time_us, lidar_cm, a_cm, b_cm, status, strength)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.checksum = checksum = CRC(data_width=8).create()
        packed = _packed(m, self._fields(m))
        snapshot = Signal(len(packed))
        sent = Signal(range(frame.FRAME_BYTES + 1), init=frame.FRAME_BYTES)
        body_end = len(frame.SYNC) + frame.BODY.size

        m.d.comb += [
            self.valid.eq(sent != frame.FRAME_BYTES),
            self.byte.eq(snapshot[:8]),
            checksum.start.eq(self.due),
            checksum.data.eq(snapshot[:8]),
        ]
        with m.If(sent == body_end):
            m.d.comb += self.byte.eq(checksum.crc[:8])
        with m.Elif(sent == body_end + 1):
            m.d.comb += self.byte.eq(checksum.crc[8:])

        with m.If(self.due):
            m.d.sync += [snapshot.eq(packed), sent.eq(0)]
        with m.Elif(self.valid & self.ready):
            m.d.sync += [snapshot.eq(snapshot[8:]), sent.eq(sent + 1)]
            m.d.comb += checksum.valid.eq((sent >= len(frame.SYNC)) & (sent < body_end))
        return m
