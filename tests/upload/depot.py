"""A real receiver in a process of its own, and units with trips to send to it."""

import os
import random
import re
import subprocess
import sys
import time
from threading import Event
from zlib import crc32

from edge_app.unit.trip_store import FOOTER_START, MCAP0_MAGIC, receipt_path, trips_dir
from edge_app.upload.backoff import Backoff
from edge_app.upload.link import Link
from edge_app.upload.protocol import signing_key
from edge_app.upload.sender import Sender
from fleet_app.receiver.registry import Registry
from fleet_app.roster.configs import Configs
from fleet_app.roster.kit import make_kit

S3_KEY, S3_SECRET = "test-key", "test-secret"
SEAL = FOOTER_START + bytes(20) + MCAP0_MAGIC


def sealed_environment():
    """Nothing of the developer's can point a test at a real bucket, proxy or metadata service."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not re.match(r"AWS_|SAFEGAP_|FSSPEC_|.*_PROXY$", name.upper())
    }
    return kept | {
        "AWS_ACCESS_KEY_ID": S3_KEY,
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def wait_for(condition, limit_s=90):
    deadline_s = time.monotonic() + limit_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


class Receiver:
    def __init__(self, folder, *options):
        self.folder, self.root, self.options = folder, folder / "store", options
        self.log = folder / "receiver.log"
        self.registry = Registry(self.root, create=True)
        self._starts = 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        command = [sys.executable, "-m", "edge_app", "fleet", "serve", "--port", "0"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--store", self.root, *self.options],
                stdout=log,
                stderr=log,
                env=sealed_environment(),
            )

        def new_urls():
            assert self.process.poll() is None, self.log.read_text()
            return re.findall(r"Receiving at (\S+)\n", self.log.read_text())[self._starts :]

        self.url = wait_for(new_urls)[0]
        self.port = int(self.url.rpartition(":")[2])
        self._starts += 1

    def kill(self):
        self.process.kill()
        self.process.wait()

    def unit(self, name):
        return Unit(self.folder / name, name, self.registry.add_token(name))

    def enrol(self, name, participant="P1"):
        """A unit from a roster, with its kit's config and token beside its trips."""
        desk = self.folder / f"desk-{name}"
        desk.mkdir(exist_ok=True)
        (desk / "base.toml").write_text('[gps]\nport = "/absent"\n[log]\ndir = "."\n')
        (desk / "roster.csv").write_text(
            "unit,vehicle,participant,consent,baseline,warnings,feedback,gamification\n"
            f"{name},V{crc32(name.encode())},{participant}-{crc32(name.encode())},v2,"
            "2021-01-01,2098-01-01,,\n"
        )
        make_kit(desk / "roster.csv", self.root, desk, Configs(self.url, None, desk / "base.toml"))
        folder = desk / "units" / name
        return Unit(folder, name, (folder / "token").read_text().strip())

    def stored(self, unit):
        return {path.name: path.read_bytes() for path in self.root.glob(f"trips/{unit.id}/*")}


class Waits(Event):
    """Notes each wait that is asked for, and takes a thousandth of it."""

    def __init__(self):
        super().__init__()
        self.asked_s = []

    def wait(self, timeout=None):
        self.asked_s.append(timeout)
        return super().wait(timeout / 1000)


class Unit:
    def __init__(self, folder, name, token):
        self.folder, self.id, self.token, self.waits = folder, name, token, Waits()
        trips_dir(folder).mkdir(parents=True)

    def record(self, number, size_bytes=2000):
        trip = trips_dir(self.folder) / f"{self.id}-{number:06d}-0123abcd.mcap"
        trip.write_bytes(random.Random(trip.name).randbytes(size_bytes - len(SEAL)) + SEAL)
        return trip

    def trips(self):
        return {path.name: path.read_bytes() for path in trips_dir(self.folder).glob("*.mcap")}

    def receipted(self):
        trips = trips_dir(self.folder).glob("*.mcap")
        return sorted(trip.name for trip in trips if receipt_path(trip).exists())

    def send(self, url, ca_file=None, trial=None):
        link = Link(url, self.id, self.token, ca_file)
        key = signing_key(self.token)
        return Sender(self.folder, self.id, key, link, self.waits, Backoff(), trial=trial).run()

    def config(self, url, extra=""):
        (self.folder / "token").write_text(f"{self.token}\n")
        path = self.folder / "config.toml"
        path.write_text(
            f'[unit]\nid = "{self.id}"\n[log]\ndir = "."\n[upload]\nurl = "{url}"\n{extra}'
        )
        return path
