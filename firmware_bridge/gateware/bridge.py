# mypy: allow-subclassing-any, disable-error-code="import-untyped"
"""The whole design: three sensor controllers that share only a clock, and the link to the Pi."""

from collections.abc import Mapping

from amaranth import ClockDomain, Elaboratable, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import connect

from firmware_bridge.frame import BAUD, RATE_HZ
from firmware_bridge.gateware.framer import Framer
from firmware_bridge.gateware.lidar import Lidar
from firmware_bridge.gateware.pins import PINS
from firmware_bridge.gateware.timing import cycles_per_us, every
from firmware_bridge.gateware.uart import UartTransmitter
from firmware_bridge.gateware.ultrasonic import Ultrasonic

FRAME_US = 1_000_000 // RATE_HZ
# Pings carry no identity, so one must die away before the other sensor's turn.
TURN_US = 60_000


class Bridge(Elaboratable):
    """`ports` has one port for each of `PINS`: a real one, or a simulated one."""

    def __init__(self, clock_hz: int, ports: Mapping[str, io.PortLike]) -> None:
        self._clock_hz = clock_hz
        self._ports = ports

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins = {pin.name: io.Buffer(pin.direction, self._ports[pin.name]) for pin in PINS}
        for name, buffer in pins.items():
            m.submodules[f"{name}_pin"] = buffer

        m.domains.sync = sync = ClockDomain()
        m.d.comb += sync.clk.eq(pins["clock"].i)
        # Starting at 1 also resets the design after configuration, which ends at any clock phase.
        m.submodules.reset = FFSynchronizer(~pins["reset_n"].i, sync.rst, init=1, stages=3)

        microsecond = every(m, cycles_per_us(self._clock_hz), 1, "microsecond")
        frame_due = every(m, FRAME_US, microsecond, "frame_due")
        next_turn = every(m, TURN_US // FRAME_US, frame_due, "next_turn")
        whose_turn = Signal()
        m.d.sync += whose_turn.eq(whose_turn ^ next_turn)

        m.submodules.framer = framer = Framer()
        m.submodules.uart = uart = UartTransmitter(self._clock_hz, BAUD)
        m.submodules.lidar = lidar = Lidar(self._clock_hz)
        connect(m, lidar.reading, framer.readings[0])
        m.d.comb += [
            lidar.microsecond.eq(microsecond),
            lidar.due.eq(frame_due),
            lidar.scl.eq(pins["lidar_scl"].i),
            lidar.sda.eq(pins["lidar_sda"].i),
            pins["led_lidar_fault"].o.eq(lidar.reading.fault),
            framer.microsecond.eq(microsecond),
            framer.due.eq(frame_due),
            framer.strength.eq(lidar.strength),
            framer.ready.eq(uart.ready),
            uart.byte.eq(framer.byte),
            uart.valid.eq(framer.valid),
            pins["uart_tx"].o.eq(uart.tx),
        ]
        for name, pull in (
            ("lidar_scl", lidar.pull_scl),
            ("lidar_sda", lidar.pull_sda),
            ("lidar_enable", lidar.pull_enable),
        ):
            m.d.comb += [pins[name].o.eq(0), pins[name].oe.eq(pull)]

        for index, side in enumerate("ab"):
            m.submodules[f"ultrasonic_{side}"] = ultrasonic = Ultrasonic(self._clock_hz)
            connect(m, ultrasonic.reading, framer.readings[1 + index])
            m.d.comb += [
                ultrasonic.microsecond.eq(microsecond),
                ultrasonic.turn.eq(next_turn & (whose_turn == index)),
                ultrasonic.echo.eq(pins[f"echo_{side}"].i),
                pins[f"trigger_{side}"].o.eq(ultrasonic.trigger),
                pins[f"led_{side}_fault"].o.eq(ultrasonic.reading.fault),
            ]

        running = pins["led_running"].o
        m.d.sync += running.eq(running ^ every(m, RATE_HZ // 2, frame_due, "half_second"))
        return m
