"""Runs a real `safegap run` against emulated devices, and follows what it reports."""

import subprocess
import time
from contextlib import closing, contextmanager

from edge_app.core.outputs import Health
from edge_app.sim.demo import EventFeed
from edge_app.sim.rig import DEVICES, Rig
from edge_app.sim.scenarios import Phase, Scenario
from edge_app.sim.unit_process import UnitProcess
from edge_app.unit.journal import Snapshot
from edge_app.unit.processes import find_child

PATIENCE_S = 45


def following(speed_kmh=50, gap_m=35, seconds=300):
    return Scenario("steady", speed_kmh, (Phase(seconds, new_lead=(gap_m, speed_kmh)),)).world()


class LiveUnit:
    def __init__(self, rig):
        self.rig = rig
        self.events = []
        self.now = None
        self.health = {}
        self.unit = UnitProcess(rig, "--json", stdout=subprocess.PIPE)
        self._feed = EventFeed(self.unit.process.stdout.fileno(), self.add)
        rig.stage.watch(self._feed.fd, self._feed.read)

    def add(self, event):
        self.events.append(event)
        if isinstance(event, Snapshot):
            self.now = event
        elif isinstance(event, Health):
            self.health[event.source] = event

    def is_ok(self, *sources):
        return all(source in self.health and self.health[source].ok for source in sources)

    def wait_for(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        self.unit.run_until(lambda: (self.now and condition()) or time.monotonic() > deadline_s)
        assert condition(), (self.now, self.health)

    def child(self, word):
        return find_child(self.unit.process.pid, word)

    def close(self):
        self.unit.close()
        while self._feed.read():
            pass

    def pin_changes(self):
        lines = self.rig.trace_path.read_text().splitlines()
        return [(int(t), name, int(level)) for t, name, level in (x.split(",") for x in lines)]

    def pin_levels(self):
        return {name: level for _, name, level in self.pin_changes()}

    def trip_logs(self):
        return sorted(self.rig.folder.glob("log/trips/*.mcap"))


@contextmanager
def live_unit(folder, world=None, devices=DEVICES, **tables):
    with Rig(folder, world or following(), devices) as rig:
        for name, table in tables.items():
            rig.tables[name] = rig.tables.get(name, {}) | table
        with closing(LiveUnit(rig)) as unit:
            yield unit
