"""Tells systemd that the unit is up, and that its alert loop still turns (sd_notify(3))."""

import os
import socket
from contextlib import suppress

# Sealing a trip and starting over take longer than a turn of the loop may.
CHANGEOVER_US = 60_000_000


class Notifier:
    """Does nothing outside a service."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self.is_service = bool(address)
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._watchdog_us = int(os.environ.get("WATCHDOG_USEC", 0))
        self._due_ns = 0
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def ready(self, status: str) -> None:
        self._send(f"READY=1\nSTATUS={status}", self._watchdog_us)

    def feed_watchdog(self, now_ns: int) -> None:
        if self._watchdog_us and now_ns >= self._due_ns:
            self._due_ns = now_ns + self._watchdog_us * 1000 // 4
            self._send("WATCHDOG=1")

    def changing_over(self) -> None:
        self._send("STATUS=Lending the sensors to a technician", CHANGEOVER_US)

    def stopping(self) -> None:
        self._send("STOPPING=1", CHANGEOVER_US)

    def _send(self, message: str, watchdog_us: int = 0) -> None:
        if watchdog_us and self._watchdog_us:
            message += f"\nWATCHDOG_USEC={watchdog_us}"
        if self.is_service:
            with suppress(OSError):
                self._socket.sendto(message.encode(), self._address)
