"""The demo: a rig, a real unit, and a live view of what the unit reports."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from math import ceil
from pathlib import Path

import msgspec
from rich.console import Console

from edge_app.sim.rig import Rig
from edge_app.sim.scenarios import SCENARIOS, Scenario
from edge_app.sim.unit_process import UnitProcess
from edge_app.unit.journal import Event
from edge_app.unit.view import LiveView


def run_demo(seconds: float | None, keep: Path | None) -> None:
    scenario = _lasting(SCENARIOS["demo"], seconds)
    world = scenario.world()
    end_s = min(seconds or world.duration_s, world.duration_s)
    console = Console(markup=False, highlight=False)
    console.print(f"Simulated drive: {scenario.about}.", soft_wrap=True)
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that the unit is stopped too.
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rig = stack.enter_context(Rig(folder, world))
        rig.tables["rules"] = {"speed_limit_kmh": scenario.speed_limit_kmh}
        view = stack.enter_context(closing(LiveView(console)))
        unit = UnitProcess(rig, "--json", stdout=subprocess.PIPE)
        assert unit.process.stdout
        feed = EventFeed(unit.process.stdout.fileno(), view.add)
        rig.stage.watch(feed.fd, feed.read)
        with closing(unit), suppress(KeyboardInterrupt):
            unit.run_until(rig.is_unit_connected)
            rig.stage.play()
            unit.run_until(lambda: rig.stage.time_s >= end_s)
        while feed.read():
            pass
    if keep:
        console.print(f"The trip log is in {keep / 'log' / 'trips'}", soft_wrap=True)


def _lasting(scenario: Scenario, seconds: float | None) -> Scenario:
    once_s = sum(phase.duration_s for phase in scenario.phases)
    return replace(scenario, phases=scenario.phases * ceil((seconds or once_s) / once_s))


class EventFeed:
    def __init__(self, fd: int, on_event: Callable[[Event], None]) -> None:
        self.fd = fd
        self._on_event = on_event
        self._pending = b""
        self._decode_lines = msgspec.json.Decoder(Event).decode_lines

    def read(self) -> bool:
        data = os.read(self.fd, 65536)
        lines, _, self._pending = (self._pending + data).rpartition(b"\n")
        for event in self._decode_lines(lines):
            self._on_event(event)
        return bool(data)
