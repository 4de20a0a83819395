"""Shows how far the reading of a long drive has got."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import Console

from edge_app.core.samples import Sample
from edge_app.core.units import SECOND_NS
from edge_app.drives.drive import Drive
from fleet_app.report.marks import elapsed

EVERY_SAMPLES = 10_000


def with_progress(drive: Drive) -> Drive:
    def samples() -> Iterator[Sample]:
        with Console(stderr=True).status("Reading") as status:
            for count, sample in enumerate(drive.samples):
                if count % EVERY_SAMPLES == 0:
                    time_s = max(0, sample.t_ns - drive.start.t_ns) / SECOND_NS
                    status.update(f"Read {elapsed(time_s)} of the drive")
                yield sample

    return replace(drive, samples=samples())
