"""Our engine, as the scorecard runs it."""

from collections.abc import Iterable, Iterator

from edge_app.core.engine import run_drive
from edge_app.core.outputs import Alert
from edge_app.core.samples import Sample, Start
from edge_app.core.settings import Settings
from edge_app.core.units import SECOND_NS


def sounded_alerts(start: Start, samples: Iterable[Sample], settings: Settings) -> Iterator[Alert]:
    """The engine is told nothing of where a drive came from. The CNN makes no sound."""
    for output in run_drive(start, samples, settings, None):
        if isinstance(output, Alert) and output.sounded:
            yield output


def first_warning_s(start: Start, samples: Iterable[Sample], settings: Settings) -> float | None:
    for alert in sounded_alerts(start, samples, settings):
        if alert.kind == "collision":
            return (alert.t_ns - start.t_ns) / SECOND_NS
    return None
