"""Pairs the OBD adapter, by answering bluetoothctl as a person would."""

import os
import re
import select
import subprocess
import time

from edge_app.errors import SafeGapError
from edge_app.field.install.tools import attempt

USUAL_PINS = ("1234", "0000", "6789")
SEARCH_S = 15.0
ANSWER_S = 15.0


def pair(address: str) -> str | None:
    """What is wrong, or None once it is paired."""
    address = address.upper()
    try:
        # With no Bluetooth service it would wait for ever.
        known = attempt("timeout", ANSWER_S, "bluetoothctl", "info", address).stdout
        if "Paired: yes" in known:
            return None
        with subprocess.Popen(
            ["bluetoothctl", "--agent", "KeyboardOnly"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        ) as tool:
            try:
                return _converse(tool, address, is_known="Paired: no" in known)
            finally:
                tool.kill()
    except (OSError, SafeGapError):
        return "bluetoothctl does not run, so the OBD adapter is not paired; install bluez"


def _converse(tool: subprocess.Popen[bytes], address: str, is_known: bool) -> str | None:
    def ask(line: str, answers: str, limit_s: float) -> str:
        assert tool.stdin
        assert tool.stdout
        tool.stdin.write(f"{line}\n".encode())
        heard, deadline_s = "", time.monotonic() + limit_s
        while not (found := re.search(answers, heard)):
            ready = select.select([tool.stdout], [], [], max(0, deadline_s - time.monotonic()))[0]
            if not ready or not (more := os.read(tool.stdout.fileno(), 4096)):
                return ""
            heard += more.decode(errors="replace")
        return found[0]

    ask("", "Agent registered", ANSWER_S)
    if not ask("power on", "power on succeeded", ANSWER_S):
        return "Bluetooth does not switch on; reboot, and the unit will try to pair again"
    if not is_known and not ask("scan on", f"Device {address}", SEARCH_S):
        return (
            f"the OBD adapter {address} is not in sight; plug it in, switch the ignition on, "
            "disconnect any phone from it, and install again"
        )
    ends = "Pairing successful|AlreadyExists|Failed to pair"
    for pin in USUAL_PINS:
        answer = ask(f"pair {address}", f"Enter PIN code|yes/no|{ends}", ANSWER_S)
        if answer in ("Enter PIN code", "yes/no"):
            answer = ask("yes" if answer == "yes/no" else pin, ends, ANSWER_S)
        if answer in ("Pairing successful", "AlreadyExists"):
            return None
    return f"{address} refused the usual PINs; run `bluetoothctl`, then `pair {address}`"
