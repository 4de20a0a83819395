"""The trip log's size, and the ways in which the bench puts logging in trouble."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from edge_app.core.units import SECOND_NS
from edge_app.drives.trip_log_chunks import whole_chunks

STEADY_SHARE = 0.4  # The end of the trip, by when every sensor has long been connected.


@contextmanager
def frozen(recorder: psutil.Process) -> Iterator[None]:
    recorder.suspend()
    try:
        yield
    finally:
        recorder.resume()


@contextmanager
def disk_full(recorder: psutil.Process) -> Iterator[None]:
    """A file size limit of zero fails every write as a full disk does, and needs no root."""
    limits = recorder.rlimit(psutil.RLIMIT_FSIZE)
    recorder.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        recorder.rlimit(psutil.RLIMIT_FSIZE, limits)


def mb_per_hour(trip: Path) -> float:
    with trip.open("rb") as file:
        *chunks, _ = whole_chunks(file)  # The last of a sealed trip is short.
    first, last = chunks[-1 - max(1, round(len(chunks) * STEADY_SHARE))], chunks[-1]
    hours = (last.last_ns - first.last_ns) / SECOND_NS / 3600
    return (last.end_offset - first.end_offset) / 1e6 / hours
