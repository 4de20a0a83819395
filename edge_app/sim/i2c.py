"""An I2C bus carried over a Unix socket, for machines whose kernel has none.

A request is a JSON line of messages, each [address, bytes to write in hex, or a length to read].
The reply is a line with the bytes read in hex, or "!" if nothing acknowledged.
"""

import errno
import json
import os
import socket
from contextlib import chdir
from ctypes import memmove
from pathlib import Path

from smbus2 import SMBus, i2c_msg
from smbus2.smbus2 import I2C_M_RD

NOT_ACKNOWLEDGED = b"!\n"
REMOTE_IO_ERROR = getattr(errno, "EREMOTEIO", errno.EIO)


def is_socket(path: str) -> bool:
    return Path(path).is_socket()


class SocketBus(SMBus):
    """smbus2 with its one ioctl replaced: the driver builds and reads the same messages."""

    def __init__(self, path: str) -> None:
        super().__init__()
        connection = socket.socket(socket.AF_UNIX)
        with chdir(Path(path).parent):  # A socket's whole path may have only about 100 bytes.
            connection.connect(Path(path).name)
        self._stream = connection.makefile("rwb")

    def i2c_rdwr(self, *messages: i2c_msg) -> None:
        request = [[m.addr, m.len if m.flags & I2C_M_RD else bytes(m).hex()] for m in messages]
        self._stream.write(json.dumps(request).encode() + b"\n")
        self._stream.flush()
        reply = self._stream.readline()
        if reply in (NOT_ACKNOWLEDGED, b""):
            raise OSError(REMOTE_IO_ERROR, os.strerror(REMOTE_IO_ERROR))
        data = bytes.fromhex(reply.decode())
        for message in messages:
            if message.flags & I2C_M_RD:
                memmove(message.buf, data, message.len)
                data = data[message.len :]
