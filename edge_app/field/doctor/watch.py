"""Runs the unit's own readers for a few seconds, side by side, and keeps what they say."""

import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import TypeAlias, TypeVar

from msgspec.structs import replace

from edge_app.config import Config
from edge_app.core.outputs import PowerState
from edge_app.core.samples import Camera, CarSignals, Note, Sample, Source
from edge_app.core.units import MILLISECOND_NS, SECOND_NS
from edge_app.field.doctor.finding import Finding, failed, warned
from edge_app.field.doctor.jobs import Deadline
from edge_app.unit.inputs import Inputs

WATCH_NS = 3 * SECOND_NS
STOPPED_AFTER_NS = 2500 * MILLISECOND_NS

Kind = TypeVar("Kind", bound=Sample)


@dataclass
class Heard:
    """What one sensor's reader said, each sample with the time at which it reached the loop."""

    arrivals: list[tuple[int, Sample]] = field(default_factory=list)
    ended_ns: int = 0

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [sample for _, sample in self.arrivals if isinstance(sample, kind)]

    @property
    def notes(self) -> list[str]:
        return [note.text for note in self.all(Note)]

    def is_enough(self, now_ns: int) -> bool:
        readings = (at_ns for at_ns, sample in self.arrivals if not isinstance(sample, Note))
        return bool(self.arrivals) and now_ns - next(readings, self.arrivals[0][0]) >= WATCH_NS

    def nothing(self, check: str, fix: str) -> Finding:
        return failed(check, self.notes[-1] if self.notes else "gave no reading in time", fix)

    def timed(
        self, finding: Finding, kind: type[Sample], ttl_ns: int, fix: str, records: float = 1.0
    ) -> Finding:
        """Adds the rate, and the delay: how old a reading usually is when the next one comes.

        Past `ttl_ns` the unit counts it as unknown. `records` is how many each sample holds.
        """
        series = [(at_ns, s.t_ns) for at_ns, s in self.arrivals if isinstance(s, kind)]
        if self.ended_ns - series[-1][0] > max(STOPPED_AFTER_NS, 4 * ttl_ns):
            return failed(finding.check, "gave readings, and then stopped", fix)
        span_ns = series[-1][1] - series[0][1]
        if span_ns <= 0:
            return warned(finding.check, f"{finding.detail}; too few readings for a rate", fix)
        delay_ns = median(after[0] - before[1] for before, after in pairwise(series))
        if delay_ns > ttl_ns and finding.verdict != "FAIL":
            detail = f"too slow: a reading counts for only {ttl_ns // MILLISECOND_NS} ms"
            finding = failed(finding.check, detail, fix)
        rate_hz = round(records * (len(series) - 1) * SECOND_NS / span_ns, 1)
        return replace(finding, rate_hz=rate_hz, delay_ms=round(delay_ns / MILLISECOND_NS))


Hearing: TypeAlias = defaultdict[Source, Heard]


def watch(config: Config, deadline: Deadline) -> Hearing:
    hearing: Hearing = defaultdict(Heard)
    now_ns = time.monotonic_ns()
    driving = PowerState(now_ns, on_trip=True, may_poll=True, switch_off=False, reason="doctor")
    with closing(Inputs(replace(config, buttons=None, map=None))) as inputs:
        while deadline.left_s and not all(hearing[s].is_enough(now_ns) for s in config.sensors()):
            samples = [*inputs.tend(driving), *inputs.wait(0.1)]
            now_ns = time.monotonic_ns()
            for sample in samples:
                is_cameras = isinstance(sample, Camera | CarSignals)
                source: Source | None = (
                    "mobileye" if is_cameras else getattr(sample, "source", None)
                )
                if source:
                    hearing[source].arrivals.append((now_ns, sample))
    for heard in hearing.values():
        heard.ended_ns = now_ns
    return hearing
