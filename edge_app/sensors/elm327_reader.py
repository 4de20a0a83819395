"""Polls speed through python-obd. Runs only in a process of its own: python-obd is GPL, and it
can block for minutes, which only killing the process ends.
"""

import logging
import time
from collections.abc import Iterator
from typing import Any

from edge_app.config import ObdConfig
from edge_app.core.samples import Battery, Ignition, Note, Sample, Speed
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.sensors.device import DeviceError, claim
from edge_app.sensors.elm327 import (
    CAR_IS_SILENT,
    NO_SPEED,
    RPM_REQUEST,
    SPEED_REQUEST,
    VOLTAGE_REQUEST,
    decode_speeds_kmh,
    decode_volts,
    is_engine_running,
    parse_apart,
)
from edge_app.sensors.elm327_port import open_adapter
from edge_app.sensors.without_pint import without_pint

with without_pint():
    import obd

SPEED_TTL_NS = 900 * MILLISECOND_NS  # A K-line car manages about four replies a second.
RESET_AFTER_NS = 3 * SECOND_NS
RETRY_PERIOD_S = 0.25
STANDSTILL_CHECK_NS = 10 * SECOND_NS
COUNT_DIGIT_TRIES = 3
J1850_PROTOCOLS = ("1", "2")
J1850_MAX_RATE_HZ = 10


def read(config: ObdConfig) -> Iterator[list[Sample]]:
    connection = _connect(config)
    poller = SpeedPoller(connection)
    is_j1850 = connection.protocol_id() in J1850_PROTOCOLS
    period_s = 1 / min(config.max_rate_hz, J1850_MAX_RATE_HZ if is_j1850 else config.max_rate_hz)
    answered_ns = checked_ns = time.monotonic_ns()
    while True:
        asked_ns = time.monotonic_ns()
        speed_kmh = poller.poll()
        now_ns = time.monotonic_ns()
        if speed_kmh is not None:
            answered_ns = now_ns
            # The car was read somewhere in between, so a slow reply arrives already old.
            yield [Speed((asked_ns + now_ns) // 2, "obd", float(speed_kmh), SPEED_TTL_NS)]
            if speed_kmh > 0:
                checked_ns = now_ns
            elif now_ns - checked_ns >= STANDSTILL_CHECK_NS:
                checked_ns = now_ns
                yield _standstill_check(connection)
        elif not connection.is_connected():
            raise DeviceError(f"{config.port}: the adapter has gone")
        elif now_ns - answered_ns > RESET_AFTER_NS:
            raise DeviceError(NO_SPEED)  # Reconnecting resets the adapter.
        else:
            yield [Note(now_ns, "obd", NO_SPEED)]
        pause_s = RETRY_PERIOD_S if speed_kmh is None else period_s
        time.sleep(max(0.0, pause_s - (time.monotonic_ns() - asked_ns) / SECOND_NS))


def _standstill_check(connection: Any) -> list[Sample]:
    """Tells waiting in traffic from a parked car that goes on answering."""
    engine = obd.OBDCommand("RPM", "Engine speed", RPM_REQUEST, 0, is_engine_running)
    is_running = connection.query(engine, force=True).value
    replies = connection.interface.send_and_parse(VOLTAGE_REQUEST) or []
    volts = decode_volts(" ".join(reply.raw() for reply in replies))
    t_ns = time.monotonic_ns()
    samples: list[Sample] = [Ignition(t_ns, "obd", True)] if is_running else []
    return [*samples, Battery(t_ns, volts)] if volts else samples


def _connect(config: ObdConfig) -> Any:
    obd.logger.setLevel(logging.CRITICAL + 1)
    claim(config.port)
    with open_adapter(config) as port:  # python-obd would wait minutes for a silent one.
        baud = port.baudrate
    # Always a named port: without one, python-obd writes to every serial port it finds.
    connection = obd.OBD(config.port, baud, config.protocol, fast=False)
    if connection.status() == obd.OBDStatus.NOT_CONNECTED:
        raise DeviceError(f"{config.port}: no ELM327 answers")
    if not connection.is_connected():
        raise DeviceError(CAR_IS_SILENT)
    adapter = connection.interface
    protocol, send = adapter._ELM327__protocol, adapter._ELM327__send
    adapter.send_and_parse = lambda command: parse_apart(protocol, send(command))
    return connection


class SpeedPoller:
    """Adds the count of replies to the request, where the adapter takes it.

    The adapter then answers at once, instead of waiting up to 200 ms for more ECUs.
    """

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._plain = self._command(b"")
        self._counted: Any = None
        self._tries_left = COUNT_DIGIT_TRIES

    def poll(self) -> int | None:
        response = self._connection.query(self._counted or self._plain, force=True)
        speeds_kmh: list[int] = response.value or []
        if self._counted is None:
            ecus = sum(message.parsed() for message in response.messages)
            if speeds_kmh and self._tries_left:
                self._counted = self._command(b"%X" % min(ecus, 15))
        elif speeds_kmh:
            self._tries_left = COUNT_DIGIT_TRIES
        else:
            self._counted = None
            self._tries_left -= 1
        return speeds_kmh[0] if speeds_kmh else None

    @staticmethod
    def _command(count: bytes) -> Any:
        # A length of 0 stops python-obd from padding the reply.
        return obd.OBDCommand("SPEED", "Vehicle speed", SPEED_REQUEST + count, 0, decode_speeds_kmh)
