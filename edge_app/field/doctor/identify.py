"""Tells what is on a serial port: first by listening, and only on a silent port by asking."""

import re
import select
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

import serial

from edge_app.config import ObdConfig
from edge_app.field.doctor.jobs import Deadline
from edge_app.sensors.device import DeviceError, describe, error_number
from edge_app.sensors.elm327 import VOLTAGE_REQUEST, decode_volts
from edge_app.sensors.elm327_port import ask, open_adapter
from edge_app.sensors.nmea import SENTENCE
from firmware_bridge.frame import BAUD, FrameDecoder

Device: TypeAlias = Literal["obd", "range", "gps", "mobileye"]  # As the config's sections.

TALKERS_BAUDS = (BAUD, 9600, 4800, 38400, 57600, 19200)
LISTEN_S = 1.2  # A GPS receiver speaks once a second.
STRAY_BYTES = 48  # Up to this may be the end of an ELM327's reply to the service.
SLCAN_FRAME = re.compile(rb"\rt[0-7][0-9A-F]{2}[0-8](?:[0-9A-F]{2})*\r")
# Lawicel's version, or a CANable's. V is no hex digit, so an ELM327 keeps it from the car.
SLCAN_VERSION_REQUEST, SLCAN_VERSION = b"V\r", re.compile(rb"V[0-9A-F]{4}\r|(?i:canable)")


class Occupant(NamedTuple):
    kind: Device | Literal["silence", "noise", "error"]
    baud: int | None = None
    volts: float | None = None  # At an ELM327's plug.
    problem: str = ""
    errno: int | None = None


SILENCE = Occupant("silence")


def trouble(error: Exception, path: str) -> Occupant:
    return Occupant("error", problem=describe(error, path), errno=error_number(error))


def listen(path: str, first_baud: int, patience_s: float) -> Occupant:
    """Writes nothing. At a wrong rate a talker is still heard, as noise."""
    heard_bytes = 0
    with serial.Serial(path, first_baud, timeout=0, exclusive=True) as port:
        for baud in dict.fromkeys((first_baud, *TALKERS_BAUDS)):
            port.baudrate = baud
            port.reset_input_buffer()
            data, window = b"", Deadline(patience_s if baud == first_baud else LISTEN_S)
            while window.left_s and select.select([port], [], [], window.left_s)[0]:
                if not data and baud == first_baud:
                    window = Deadline(LISTEN_S)
                data += port.read(4096)
                if device := _talker(data[-1024:]):
                    return Occupant(device, baud)
            heard_bytes += len(data)
            if not data and heard_bytes <= STRAY_BYTES:
                return SILENCE
    return Occupant("noise")


def _talker(data: bytes) -> Device | None:
    if len(FrameDecoder().feed(data)) > 1:
        return "range"
    if SENTENCE.search(data):
        return "gps"
    return "mobileye" if SLCAN_FRAME.search(data) else None


def ask_for_elm327(path: str, first_baud: int | None) -> Occupant:
    """Its commands stay in the adapter."""
    for baud in dict.fromkeys((first_baud, None)):
        with suppress(DeviceError), open_adapter(ObdConfig(path, baud)) as port:
            return Occupant("obd", port.baudrate, decode_volts(ask(port, VOLTAGE_REQUEST)))
    return SILENCE


def ask_for_slcan(path: str) -> Occupant:
    """Leaves the CAN channel shut, so nothing reaches the bus."""
    with serial.Serial(path, BAUD, timeout=0.5, write_timeout=0.5, exclusive=True) as port:
        for _ in range(2):  # The first may only end a line of noise from another baud rate.
            port.write(SLCAN_VERSION_REQUEST)
            if SLCAN_VERSION.search(port.read_until(b"\r", 128)):
                return Occupant("mobileye")
    return SILENCE
