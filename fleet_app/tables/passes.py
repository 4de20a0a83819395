"""A trip's passes through the squares of a world grid: what happened, and what could be seen."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_app.core.geometry import METRES_PER_DEGREE, Place
from fleet_app.tables.indicators import GAP_ALERTS
from fleet_app.tables.seconds import Seconds

CELL_M = 250.0
CELL_DEG = CELL_M / METRES_PER_DEGREE
CELLS_PER_ROW = 1_000_000  # More than fit round the equator.
SAME_PASS_S = 120  # A car that waits on a square's edge flits in and out of it.
JOINED_S = 10  # After a longer loss of GPS, nobody knows which road led to the next square.


def cell_of(latitude: ArrayLike, longitude: ArrayLike) -> NDArray[np.int64]:
    """Rows run from the south pole, and each has as many squares as fit round the earth there."""
    row = np.floor(np.add(latitude, 90) / CELL_DEG)
    column = np.floor(np.add(longitude, 180) % 360 / _width_deg(row))
    return np.asarray(row * CELLS_PER_ROW + column, np.int64)


def middle_of(cell: int) -> Place:
    row, column = divmod(cell, CELLS_PER_ROW)
    return (row + 0.5) * CELL_DEG - 90, (column + 0.5) * float(_width_deg(row)) - 180


def _width_deg(row: ArrayLike) -> NDArray[np.float64]:
    latitude = np.add(row, 0.5) * CELL_DEG - 90
    return np.asarray(CELL_DEG / np.abs(np.cos(np.radians(latitude))), np.float64)


def pass_rows(
    seconds: Seconds,
    alerts: Sequence[Mapping[str, Any]],
    events: Sequence[Mapping[str, Any]],
    trip: Mapping[str, Any],
) -> list[dict[str, Any]]:
    """A trip's ends are left out altogether, since a square's number would give them away."""
    latitude, longitude = seconds["latitude"], seconds["longitude"]
    shown = np.flatnonzero(~np.isnan(latitude) & (seconds["near_end"] == 0))
    if not len(shown):
        return []
    cells = cell_of(latitude[shown], longitude[shown])
    order = np.argsort(cells, kind="stable")
    by_cell = shown[order]
    is_new = (np.diff(cells[order]) != 0) | (np.diff(by_cell) > SAME_PASS_S)
    firsts = np.flatnonzero(np.append(True, is_new))
    lasts = np.append(firsts[1:], len(shown)) - 1
    middles = by_cell[(firsts + lasts) // 2]
    is_joined = np.append(np.diff(shown) <= JOINED_S, False)
    columns = {
        "time_s": seconds["time_s"][by_cell[firsts]].astype(int),
        "cell": cells[order[firsts]],
        "next_cell": np.ma.array(np.roll(cells, -1), mask=~is_joined)[order[lasts]],
        "latitude": latitude[middles],
        "longitude": longitude[middles],
    }
    for name, watch in _watches(seconds, alerts, events, trip).items():
        happened, covered = (np.logical_or.reduceat(flags[by_cell], firsts) for flags in watch)
        columns[name] = np.ma.array(happened, mask=~(happened | covered))  # Masked becomes None.
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    rows = [dict(zip(columns, row, strict=True), near_end=False) for row in values]
    return sorted(rows, key=lambda row: row["time_s"])


def _watches(
    seconds: Seconds,
    alerts: Sequence[Mapping[str, Any]],
    events: Sequence[Mapping[str, Any]],
    trip: Mapping[str, Any],
) -> dict[str, tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """For each kind, the seconds in which it happened, and those in which it could be seen."""
    count = len(seconds["time_s"])

    def at(times_s: list[float]) -> NDArray[np.bool_]:
        return np.isin(seconds["time_s"], [min(max(ceil(t), 1), count) for t in times_s])

    def alerted(*kinds: str) -> NDArray[np.bool_]:
        return at([a["time_s"] for a in alerts if a["due"] and a["kind"] in kinds])

    has_gap, has_camera = seconds["gap_covered"] == 1, ~np.isnan(seconds["pedestrian"])
    watches = {
        "gap_alert": (alerted(*GAP_ALERTS), has_gap),
        "pedestrian_alert": (alerted("pedestrian"), has_camera),
        "lane_alert": (alerted("lane"), has_camera),
        "tailgating": (seconds["tailgating"] == 1, has_gap),
        "speeding": (seconds["past_tolerance"] == 1, ~np.isnan(seconds["speeding"])),
    }
    for kind in ("acceleration", "braking", "cornering"):
        coverage = seconds["cornering_covered" if kind == "cornering" else "events_covered"]
        watches[f"harsh_{kind}"] = (
            at([event["start_s"] for event in events if event["kind"] == kind]),
            (coverage == 1) & (trip[f"harsh_{kind}s"] is not None),
        )
    return watches
