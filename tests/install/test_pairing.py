"""Against a script that answers in bluetoothctl's words. No radio is involved."""

import os
import sys

import pytest
from install.card import put

from edge_app.field.install import pairing

ADDRESS = "00:1D:A5:68:98:8B"
TOOL = """
import pathlib, sys
paired = pathlib.Path(__file__).with_name("paired")
if sys.argv[1] == "info":
    sys.exit(print("\\tPaired: yes" if paired.exists() else "Device not available"))
print("Agent registered", flush=True)
for line in map(str.strip, sys.stdin):
    if line == "power on":
        print("Changing power on succeeded")
    elif line == "scan on":
        print(f"Discovery started\\n[\\x1b[0;92mNEW\\x1b[0m] Device {SEEN} OBDII")
    elif line == f"pair {SEEN}":
        print("Request PIN code\\n[agent] Enter PIN code: ", end="")
    elif line == PIN:
        paired.touch()
        print("Pairing successful")
    elif line:
        print("Failed to pair: org.bluez.Error.AuthenticationFailed")
    sys.stdout.flush()
"""


@pytest.mark.parametrize(
    ("seen", "pin", "problem"),
    [
        (ADDRESS, "1234", None),
        (ADDRESS, "6789", None),
        (ADDRESS, "4711", "refused the usual PINs"),
        ("11:22:33:44:55:66", "1234", "not in sight"),
    ],
)
def test_pairing(tmp_path, monkeypatch, seen, pin, problem):
    put(tmp_path, "bluetoothctl", f"#!{sys.executable}\nSEEN, PIN = {seen, pin}{TOOL}", 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    if seen != ADDRESS:
        monkeypatch.setattr(pairing, "SEARCH_S", 0.2)
    found = pairing.pair(ADDRESS.lower())
    assert problem in found if problem else found is None
    assert (tmp_path / "paired").exists() == (not problem)
