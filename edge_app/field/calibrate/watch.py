"""Follows one sensor through the unit's own reader, and judges its latest readings."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

from edge_app.config import Config
from edge_app.core.outputs import PowerState
from edge_app.core.samples import Gap, ImuBurst, Note, Source
from edge_app.core.units import SECOND_NS, to_ns
from edge_app.field.calibrate.findings import Finding
from edge_app.unit.inputs import Inputs

WINDOW_NS = to_ns(1.5)
LEAST_READINGS = 30  # Of the 150 that either sensor should give in that time.
PERIOD_NS = to_ns(0.1)
# A reader's process takes seconds to start on a busy Pi.
START_NS = to_ns(5)
SENSORS_ON = PowerState(0, on_trip=True, may_poll=False, switch_off=False, reason="calibrating")


def watch(
    config: Config, source: Source, judge: Callable[[Sequence[Any]], Finding]
) -> Generator[Finding, None, None]:
    """Ten findings a second, for ever. No other device is opened, so nothing is sent to the car."""
    section = "range" if source == "lidar" else source
    alone = Config(**{section: getattr(config, section)})
    window: deque[Gap | ImuBurst] = deque()
    started_ns = time.monotonic_ns()
    first_ns: int | None = None
    problem = None
    with closing(Inputs(alone)) as inputs:
        while True:
            samples = inputs.tend(SENSORS_ON)
            until_ns = time.monotonic_ns() + PERIOD_NS
            while (now_ns := time.monotonic_ns()) < until_ns:
                samples += inputs.wait((until_ns - now_ns) / SECOND_NS)
            for sample in samples:
                if isinstance(sample, Gap | ImuBurst) and sample.source == source:
                    window.append(sample)
                    first_ns, problem = first_ns or now_ns, None
                elif isinstance(sample, Note) and not sample.lasting:
                    problem = sample.text
            while window and window[0].t_ns < now_ns - WINDOW_NS:
                window.popleft()
            if now_ns < (first_ns + WINDOW_NS if first_ns else started_ns + START_NS):
                yield _silent(problem) if problem else Finding("waiting", "for readings")
            else:
                yield judge(list(window)) if _is_enough(window) else _silent(problem)


def _is_enough(window: Sequence[Gap | ImuBurst]) -> bool:
    """A lidar's fault is reported less often than its readings are."""
    readings = sum(len(each.counts) if isinstance(each, ImuBurst) else 1 for each in window)
    return readings >= LEAST_READINGS or any(isinstance(s, Gap) and not s.valid for s in window)


def _silent(problem: str | None) -> Finding:
    return Finding("silent", f"{problem or 'too few readings'}; run `safegap doctor`")
