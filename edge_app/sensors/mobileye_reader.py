"""Listens to the Mobileye's CAN bus. Nothing here, or anywhere in the unit, sends on it."""

import time
from collections.abc import Iterator
from io import BytesIO
from threading import Event
from typing import Any

import can

from edge_app.config import MobileyeConfig
from edge_app.core.samples import DEFAULT_TTL_NS, Note, Sample, Speed
from edge_app.core.units import SECOND_NS
from edge_app.sensors.device import PARKED_PERIOD_S, DeviceError, claim, describe
from edge_app.sensors.mobileye import MobileyeDecoder

WAIT_S = 0.25
# Left alone, python-can's slcan back end wakes every millisecond, and sleeps 2 s on opening.
SLCAN_OPTIONS = {"timeout": WAIT_S, "sleep_after_open": 0.1}
REOPEN_AFTER_NS = 3 * SECOND_NS  # An slcan adapter that has reset says nothing until set up again.
PARKED_REOPEN_AFTER_NS = 300 * SECOND_NS  # The camera goes off with the car, and a start is costly.
BACKLOG_GAP_S = 0.02
LONGEST_BACKLOG_NS = SECOND_NS  # A busy bus never leaves that gap.
BUS_OFF_BIT = 0x40  # In a SocketCAN error frame's id.


class ReadAhead:
    """python-can reads its slcan port a byte at a time, at two system calls each."""

    def __init__(self, port: Any) -> None:
        self._port = port
        self._ahead = BytesIO()
        self.in_waiting = 64  # It then reads up to a line's end before it looks at its clock.

    def read(self, size: int) -> bytes:
        if not (data := self._ahead.read(size)):
            first = self._port.read(1)
            self._ahead = BytesIO(first + self._port.read(self._port.in_waiting))
            data = self._ahead.read(size)
        return data

    def reset_input_buffer(self) -> None:
        self._ahead = BytesIO()
        self._port.reset_input_buffer()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._port, name)


def read(config: MobileyeConfig, driven: Event | None = None) -> Iterator[list[Sample]]:
    is_slcan = config.interface == "slcan"
    options: dict[str, Any] = {}
    if is_slcan:
        claim(config.channel.partition("@")[0])
        options = SLCAN_OPTIONS | {"listen_only": config.listen_only}
    try:
        with can.Bus(
            config.channel, config.interface, ignore_config=True, bitrate=config.bitrate, **options
        ) as bus:
            if is_slcan:
                bus.serialPortOrig = ReadAhead(bus.serialPortOrig)  # type: ignore[attr-defined]
            while True:
                for samples in listen(bus, config, driven):
                    yield samples
                    if driven and not driven.is_set() and any(type(s) is Speed for s in samples):
                        break
                # Parked, a look at the car's speed now and then is enough.
                if driven and not driven.wait(PARKED_PERIOD_S) and is_slcan:
                    bus.flush()  # type: ignore[attr-defined]
    except can.CanOperationError as error:
        hint = "" if is_slcan else f"; {_bus_checks(config)}"
        raise DeviceError(describe(error, config.channel) + hint) from None


def listen(
    bus: can.BusABC, config: MobileyeConfig, driven: Event | None = None
) -> Iterator[list[Sample]]:
    decoder = MobileyeDecoder(config.sign_unit)
    heard_ns = time.monotonic_ns()
    arrived_ns = resumed_ns = heard_ns - SECOND_NS  # Opening the bus ends a silence too.
    complained_ns, set_up_ns = -SECOND_NS, heard_ns
    problem = f"no Mobileye frames on {config.channel}"
    in_backlog = False
    while True:
        message = bus.recv(WAIT_S)
        # python-can's own stamps are wall-clock time, which jumps on a Pi.
        now_ns = time.monotonic_ns()
        samples: list[Sample] = []
        if message is not None and message.is_error_frame:
            state = "is off" if message.arbitration_id & BUS_OFF_BIT else "has errors"
            problem = f"the CAN bus {state}; {_bus_checks(config)}"
            if now_ns - complained_ns >= SECOND_NS:
                complained_ns, samples = now_ns, [Note(now_ns, "mobileye", problem)]
        elif message is not None:
            # Frames carry no time, so the burst that ends a silence may be seconds old.
            waited_ns, arrived_ns = now_ns - arrived_ns, now_ns
            if waited_ns > DEFAULT_TTL_NS:
                in_backlog, resumed_ns = True, now_ns
            elif waited_ns >= BACKLOG_GAP_S * SECOND_NS or now_ns - resumed_ns > LONGEST_BACKLOG_NS:
                in_backlog = False
            if not in_backlog and (samples := decoder.decode(message, now_ns)):
                heard_ns = now_ns
        is_parked = driven is not None and not driven.is_set()
        if now_ns - heard_ns > (PARKED_REOPEN_AFTER_NS if is_parked else REOPEN_AFTER_NS):
            raise DeviceError(problem)
        if config.interface == "slcan" and now_ns - max(heard_ns, set_up_ns) > REOPEN_AFTER_NS:
            set_up_ns = now_ns  # Parked: cranking may reset it, and it may be all that can wake us.
            bus.set_bitrate(config.bitrate)  # type: ignore[attr-defined]
        if samples or message is None:
            yield samples


def _bus_checks(config: MobileyeConfig) -> str:
    return (
        f"check that {config.channel} is up at {config.bitrate} bit/s, "
        "and the HAT's oscillator setting against its crystal"
    )
