"""A real systemd, with namespaces, a cgroup and a root of its own, and emulated devices."""

import os
import subprocess
import sysconfig
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from install.card import flash, put
from live import following

from edge_app.sim.rig import Rig

HERE = Path(__file__).parent
BORROWED = ("/srv/code", "/srv/packages")
DIALOUT = 20
PATIENCE_S = 90
NO_DEFAULTS = "[Unit]\nDefaultDependencies=no\n"
JOURNAL_SOCKET = """[Socket]
ListenStream=/run/systemd/journal/stdout
ListenDatagram=/run/systemd/journal/socket
PassCredentials=yes
"""
STOCK_UNITS = {
    "default.target": "[Unit]\nWants=multi-user.target\n",
    "multi-user.target": "[Unit]\n",
    "poweroff.target": NO_DEFAULTS,
    "basic.target": NO_DEFAULTS,
    "shutdown.target": NO_DEFAULTS,
    "sysinit.target": NO_DEFAULTS + "Wants=systemd-journald.service\n",
    "systemd-journald.socket": NO_DEFAULTS + JOURNAL_SOCKET,
    "systemd-journald.service": NO_DEFAULTS
    + "Requires=systemd-journald.socket\nAfter=systemd-journald.socket\nBefore=sysinit.target\n"
    + "[Service]\nType=notify\nExecStart=/usr/lib/systemd/systemd-journald\nStandardOutput=null\n",
}
# Like lgpio, it needs a working directory that it can write to. A pin outlives its process.
GPIO = """import os  # Stands in for lgpio.
open(".lgd-nfy0", "w").close()
BCM, OUT, LOW = 11, 0, 0
def setwarnings(on): pass
def setmode(mode): pass
def setup(pins, direction, initial):
    for pin in pins:
        output(pin, initial)
def output(pin, level):
    with open("/var/lib/safegap/pins.txt", "a") as file:
        print(os.getpid(), pin, int(level), file=file)
"""


class Sandbox(ExitStack):
    """Fill `card`, then `boot`. From then on its files are under `root`."""

    def __init__(self, speed_kmh=0):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.card = flash(self.folder / "card")
        self.shared = self.folder / "shared"
        self.rig = self.enter_context(
            Rig(self.shared / "rig", following(speed_kmh), ("obd", "range"))
        )
        for name in ("obd.tty", "range.tty"):
            os.chown(self.rig.folder / name, 0, DIALOUT)
            (self.rig.folder / name).chmod(0o660)
        self.sensors = '[obd]\nport = "/mnt/rig/obd.tty"\n[range]\nport = "/mnt/rig/range.tty"\n'
        for name, text in STOCK_UNITS.items():
            put(self.card, f"stock-units/{name}", text)
        put(self.card, "etc/systemd/journald.conf", "[Journal]\nReadKMsg=no\nAudit=\n")
        put(self.card, "etc/machine-id", "0123456789abcdef0123456789abcdef\n")

    def boot(self):
        mounts = psutil.disk_partitions(all=True)
        unified = next(mount.mountpoint for mount in mounts if mount.fstype == "cgroup2")
        cgroup = Path(tempfile.mkdtemp(prefix="safegap-test-", dir=unified))
        cgroup.chmod(0o755)
        self.callback(self._remove, cgroup)
        spaces = "--pid --fork --kill-child --mount --net --cgroup --ipc --uts"
        enter = f'echo $$ > {cgroup}/cgroup.procs && exec unshare {spaces} sh "$@"'
        places = [self.folder, HERE.parents[1], sysconfig.get_path("purelib")]
        parent = subprocess.Popen(
            ["sh", "-c", enter, "sh", HERE / "boot_sandbox.sh", *places], stdin=subprocess.DEVNULL
        )
        self.callback(parent.wait)
        self.callback(parent.kill)

        def booted():
            assert parent.poll() is None, "the sandbox did not boot"
            return [p for p in psutil.Process(parent.pid).children() if p.name() == "systemd"]

        self.init = self.wait_for(booted)[0]
        self.root = Path(f"/proc/{self.init.pid}/root")
        self.wait_for(lambda: self.show("default.target", "ActiveState") == "active")

    def _remove(self, cgroup):
        while "populated 1" in (cgroup / "cgroup.events").read_text():
            time.sleep(0.05)
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()

    def start(self, *command, **options):
        assert self.init.is_running()
        enter = ["nsenter", "--target", str(self.init.pid), "--all", "--root", "--wd"]
        environment = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin"}
        return subprocess.Popen(
            [*enter, *map(str, command)], env=environment, stdin=subprocess.DEVNULL, **options
        )

    def attempt(self, *command):
        """The devices keep playing meanwhile."""
        with tempfile.TemporaryFile("w+") as said:
            process = self.start(*command, stdout=said, stderr=said)
            self.rig.stage.run_until(lambda: process.poll() is not None)
            said.seek(0)
            return process.returncode, said.read().strip()

    def run(self, *command):
        status, said = self.attempt(*command)
        assert status == 0, said
        return said

    def show(self, unit, name):
        return self.attempt("systemctl", "show", "--value", "--property", name, unit)[1]

    def journal(self):
        return self.attempt("journalctl", "--output=cat")[1]

    def process(self, unit):
        pid = self.show(unit, "MainPID")
        for child in self.init.children():
            if f"\t{pid}\nNSpgid" in Path(f"/proc/{child.pid}/status").read_text():
                return child
        raise AssertionError(self.journal())

    def wait_for(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < deadline_s, self.journal()
            self.rig.stage.run_for(0.1)
        return result
