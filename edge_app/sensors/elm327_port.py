"""Talks to the ELM327 itself, with short time-outs and with commands that never reach the car."""

import serial

from edge_app.config import ObdConfig
from edge_app.sensors.device import DeviceError

BAUDS = (38400, 9600, 115200, 230400, 57600, 19200)
REPLY_TIMEOUT_S = 0.4


def open_adapter(config: ObdConfig) -> serial.Serial:
    """The port, at the baud rate at which the adapter answers."""
    port = serial.Serial(config.port, timeout=REPLY_TIMEOUT_S, write_timeout=REPLY_TIMEOUT_S)
    for baud in [config.baud] if config.baud else BAUDS:
        port.baudrate = baud
        # Twice: the first command may only cut short what the adapter was doing.
        if any(_is_prompt(ask(port, b"ATI")) for _ in range(2)):
            return port
    port.close()
    raise DeviceError(f"{config.port}: no ELM327 answers")


def ask(port: serial.Serial, command: bytes) -> str:
    """Never sends a bare carriage return, which would repeat the last request to the car."""
    port.reset_input_buffer()
    port.write(command + b"\r")
    return port.read_until(b">", 256).decode("ascii", "replace")


def _is_prompt(reply: str) -> bool:
    return reply.endswith(">") and reply.isascii() and "\r" in reply
