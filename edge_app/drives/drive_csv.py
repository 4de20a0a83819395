"""Drive CSVs, read as samples. docs/replay.md describes the format."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise, repeat
from math import isnan
from pathlib import Path
from typing import get_args

import numpy as np

from edge_app.core.labels import ONE_SECOND_AT_MOST_S
from edge_app.core.samples import (
    DEFAULT_TTL_NS,
    Gap,
    Position,
    Sample,
    Signal,
    SignalName,
    Speed,
    Start,
    Tick,
)
from edge_app.drives.csv_columns import REQUIRED, Columns, Values, read_columns
from edge_app.drives.csv_table import Table, open_text
from edge_app.drives.drive import Drive
from edge_app.drives.held_speeds import Proof, without_held_speeds

# "No target" in a file is taken as given, so its reach covers any headway at any speed.
FILE_REACH_M = 10_000.0
TTL_STEPS = 2.5
TYPICAL_OF_STEPS = 9
LOOK_AHEAD_STEPS = 5
# The format has the empty cell for "no reading", so a full one is believed unless plainly held.
PLAINLY_HELD = Proof(fewest_stairs=10, shortest_hold_s=ONE_SECOND_AT_MOST_S)


def read_drive_csv(path: Path) -> Drive:
    """Checks the whole file first, so its samples never stop at a fault half-way."""
    with open_text(path) as file:
        table = Table(path, file, REQUIRED)
        columns = read_columns(table)
    kmh = np.asarray(columns.values["speed_kmh"])
    is_read = ~np.isnan(kmh)
    times_ns = np.asarray(columns.times_ns)[is_read]
    samples = without_held_speeds(
        samples_of(columns), times_ns, kmh[is_read], table.notes, PLAINLY_HELD
    )
    return Drive(Start(0), samples, notes=table.notes)


def check_drive_csv_header(path: Path) -> None:
    with open_text(path) as file:
        Table(path, file, REQUIRED)


def samples_of(columns: Columns) -> Iterator[Sample]:
    times_ns, values = columns.times_ns, columns.values

    def column_ttls(column: Values) -> Iterator[int]:
        read_at = (t_ns for t_ns, value in zip(times_ns, column, strict=True) if not isnan(value))
        return ttls_ns(read_at)

    speeds = values.get("speed_kmh")
    speed_ttls = column_ttls(speeds) if speeds else repeat(DEFAULT_TTL_NS)
    signals = [(n, values[n], column_ttls(values[n])) for n in get_args(SignalName) if n in values]
    latitudes, longitudes = values.get("latitude"), values.get("longitude")
    position_ttls = column_ttls(latitudes) if latitudes else repeat(DEFAULT_TTL_NS)
    gaps, validity, gap_ttls = values.get("gap_m"), values.get("gap_valid"), ttls_ns(times_ns)

    for row, t_ns in enumerate(times_ns):
        if speeds and not isnan(speeds[row]):
            yield Speed(t_ns, "file", speeds[row], next(speed_ttls))
        for name, column, ttls in signals:
            if not isnan(column[row]):
                yield Signal(t_ns, name, column[row], next(ttls))
        if latitudes and longitudes and not isnan(latitudes[row]):
            ttl_ns = next(position_ttls)
            if not isnan(longitudes[row]):
                yield Position(t_ns, "file", latitudes[row], longitudes[row], ttl_ns)
        # Last, as the engine decides on a gap or a tick and should know the whole row by then.
        if gaps is None:
            yield Tick(t_ns)
        else:
            gap_m = None if isnan(gaps[row]) else gaps[row]
            valid = validity is None or validity[row] != 0
            yield Gap(t_ns, "file", gap_m, valid, FILE_REACH_M, next(gap_ttls))


def ttls_ns(times_ns: Iterable[int]) -> Iterator[int]:
    """How long each of a column's readings stands, from the steps that led up to it.

    The first few have too little past and share one figure. No later one depends on what
    follows it, so a drive cut short replays the same up to the cut.
    """
    steps_ns = (after - before for before, after in pairwise(times_ns))
    recent: deque[int] = deque(maxlen=TYPICAL_OF_STEPS)
    early_readings = 1
    for step_ns in steps_ns:
        early_readings += 1
        if step_ns:  # Rows that share a time say nothing about the rate.
            recent.append(step_ns)
            if len(recent) == LOOK_AHEAD_STEPS:
                break
    ttl_ns = _ttl_ns(recent) if recent else DEFAULT_TTL_NS
    yield from repeat(ttl_ns, early_readings)
    for step_ns in steps_ns:
        if step_ns:
            recent.append(step_ns)
            ttl_ns = _ttl_ns(recent)
        yield ttl_ns


def _ttl_ns(steps_ns: deque[int]) -> int:
    typical_ns = sorted(steps_ns)[(len(steps_ns) - 1) // 2]
    return max(DEFAULT_TTL_NS, round(TTL_STEPS * typical_ns))
