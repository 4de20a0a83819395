"""How long a command takes to be of use, from just before its process is made."""

import subprocess
import sys
import time
from pathlib import Path

from edge_app.bench.live import Build, wired_unit
from edge_app.bench.probes import SPEED_KMH, turned_on_ns
from edge_app.core.units import SECOND_NS
from edge_app.sim.scenarios import Phase, Scenario

ELM327_SEARCH_S = 5.0
APPROACHES = 32


def start_to_buzzer_s(folder: Path, build: Build) -> float:
    """Whenever the unit is ready, a stopped car is under two seconds ahead."""
    approach = Phase(1.9, new_lead=(30, 0))  # As long as can be: a new target is confirmed anew.
    world = Scenario("one stopped car after another", SPEED_KMH, (approach,) * APPROACHES).world()
    with wired_unit(folder, world, build, ELM327_SEARCH_S) as unit:
        trace = unit.rig.trace_path
        unit.rig.stage.play()
        began_ns = time.monotonic_ns()
        unit.start()
        unit.wait_for("warn", lambda: bool(turned_on_ns(trace, began_ns, "buzzer")))
        return (turned_on_ns(trace, began_ns, "buzzer")[0] - began_ns) / SECOND_NS


def help_s() -> float:
    began_s = time.perf_counter()
    command = [sys.executable, "-P", "-m", "edge_app", "--help"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began_s
