"""Runs in place of a service's program, and prints what its hardening lets it do."""

import ctypes
import json
import os
import socket
from pathlib import Path


def outcome(action):
    try:
        action()
    except OSError as error:
        return error.strerror
    return "done"


def send_to_self():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        own.sendto(b"", own.getsockname())


def clock_state():
    return ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512))


status = dict(line.split(":\t", 1) for line in Path("/proc/self/status").read_text().splitlines())
found = {
    "root": os.geteuid() == 0,
    "capabilities": int(status["CapBnd"], 16),
    "no new privileges": status["NoNewPrivs"] == "1",
    "filtered calls": status["Seccomp"] == "2",
    "IP socket": outcome(lambda: socket.socket(socket.AF_INET)),
    "IP traffic": outcome(send_to_self),
    "Unix socket": outcome(lambda: socket.socket(socket.AF_UNIX)),
    "writable": [
        place
        for place in ("/etc", "/mnt", "/opt", "/var/lib/safegap", "/sys/fs/cgroup", "/run/safegap")
        if Path(place).exists() and not os.statvfs(place).f_flag & os.ST_RDONLY
    ],
    "sees home": os.access("/home/pi", os.F_OK),
    "sees tmp": os.access("/tmp/left-here", os.F_OK),
    "sees process 1": os.access("/proc/1/status", os.F_OK),
    "sees devices": os.access("/dev/i2c-1", os.R_OK | os.W_OK),
    "sees boot id": os.access("/proc/sys/kernel/random/boot_id", os.R_OK),
    "reads the clock": clock_state() >= 0,
}
print(json.dumps(found))
