"""Feeds a recorder as the alert process would, and reads back what it made of that."""

import os
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from random import Random

import psutil
import pytest
from live import live_unit

from edge_app.config import Config, LogConfig, PowerConfig, UnitConfig
from edge_app.core.outputs import Summary
from edge_app.core.samples import Gap, Start
from edge_app.core.units import MILLISECOND_NS
from edge_app.drives.trip_log import read_trip_log
from edge_app.drives.trip_log_chunks import whole_chunks
from edge_app.unit.recorder import Recorder
from edge_app.unit.recorder_messages import Batch
from edge_app.unit.trip_store import numbered_trips

TICK_NS = 100 * MILLISECOND_NS


def config_in(folder, **log):
    return Config(
        unit=UnitConfig("car-7"),
        log=LogConfig(str(folder), **{"min_free_mb": 0} | log),
        power=PowerConfig(off_request=str(folder / "off")),
    )


def summary_at(t_ns):
    return Summary(t_ns, 1.0, 0.0, None, 0, 0, {}, {}, {"lidar": 0.5}, {})


class Feed:
    """One trip, with a gap for each tick."""

    def __init__(self, folder, start_ns=0):
        self.config, self.start = config_in(folder), Start(start_ns, ("lidar",))
        self.t_ns, self.index, self.gaps, self.reports = start_ns, 0, [], []
        self.restart()
        self.send(self.start)

    def restart(self):
        self.recorder = Recorder(self.config, None, self.reports.append)

    def send(self, *records):
        self.recorder.write(Batch(self.t_ns, self.start, self.index, False, list(records)))
        self.index += len(records)

    def drive(self, ticks):
        for _ in range(ticks):
            self.t_ns += TICK_NS
            self.gaps.append(Gap(self.t_ns, "lidar", len(self.gaps) / 7))
            self.send(self.gaps[-1])

    def finish(self, *records):
        self.send(*records, summary_at(self.t_ns))
        self.recorder.close()


def read_whole(trip):
    drive = read_trip_log(trip)
    return list(drive.samples), drive.facts


def make_image(image, size_mb):
    with image.open("wb") as file:
        file.truncate(size_mb * 2**20)
    try:
        subprocess.run(["mkfs.ext4", "-q", "-m0", "-b4096", image], check=True)
    except FileNotFoundError:
        pytest.skip("mkfs.ext4 is not installed")
    return image


@contextmanager
def mounted(image, folder):
    folder.mkdir(exist_ok=True)
    if os.geteuid() or subprocess.run(["mount", "-o", "loop", image, folder]).returncode:
        pytest.skip("loop devices cannot be mounted here")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def kill_at_random(folder, kills, log_dir=None):
    """Boots a unit again and again, and gives the times at which its processes were all killed."""
    log_dir, moments, cuts_ns = log_dir or folder / "log", Random(folder.name), []
    for boot in range(1, kills + 1):
        with live_unit(folder, devices=["range"], log={"dir": str(log_dir)}) as unit:
            unit.wait_for(partial(is_keeping_up, log_dir, boot))
            daemon = psutil.Process(unit.unit.process.pid)
            processes = [daemon, *daemon.children(recursive=True)]
            unit.rig.stage.run_for(moments.uniform(0, 1.6))
            cuts_ns.append(time.monotonic_ns())
            for process in processes:  # Stopped first, so that none reacts to another's death.
                process.suspend()
            for process in processes:
                process.kill()
    return cuts_ns


def is_keeping_up(log_dir, number):
    """False while the recorder is still starting, or working off what queued up meanwhile."""
    for _, trip in numbered_trips(log_dir)[number - 1 :]:
        with trip.open("rb") as file:
            times_ns = [chunk.last_ns for chunk in whole_chunks(file)]
        return len(times_ns) > 1 and time.monotonic_ns() - times_ns[-1] < 5 * TICK_NS
    return False
