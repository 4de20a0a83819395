"""A drive second by second, as arrays with NaN for unknown."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.core.geometry import METRES_PER_DEGREE
from edge_app.core.outputs import Output, Row, Segment
from fleet_app.tables.side_readings import SideReadings

HIDDEN_END_M = 300.0
NOT_NUMBERS = ("t_ns", "steering_from")

Values: TypeAlias = NDArray[np.float64]
Seconds: TypeAlias = dict[str, Values]  # Second k of the drive is at index k - 1.


def seconds_of(outputs: Sequence[Output], side: SideReadings, start_ns: int) -> Seconds:
    """A second that a failing disk lost is there too, with everything unknown."""
    rows = [output for output in outputs if type(output) is Row]
    count = rows[-1].time_s if rows else 0
    places = [row.time_s - 1 for row in rows]
    seconds: Seconds = {}
    for name in Row.__struct_fields__:
        if name not in NOT_NUMBERS:
            seconds[name] = np.full(count, np.nan)
            seconds[name][places] = np.array([getattr(row, name) for row in rows], np.float64)
    seconds["time_s"] = np.arange(1.0, count + 1)
    seconds["zone"] = np.maximum(0, seconds["level"] - 1)
    seconds["cnn_probability"] = np.full(count, np.nan)
    for output in outputs:
        if type(output) is Segment and output.cnn_probability is not None:
            seconds["cnn_probability"][output.start_s : output.end_s] = output.cnn_probability
    seconds |= side.columns(start_ns, range(1, count + 1))
    seconds["distance_km"] = np.nan_to_num(seconds["speed_kmh"]) / 3600
    seconds["near_end"] = _near_end(seconds)
    return seconds


def _near_end(seconds: Seconds) -> Values:
    """Along the road, and also as the crow flies: a trip may circle the block, or pass by again."""
    driven_m = 1000 * np.cumsum(seconds["distance_km"])
    near = (driven_m <= HIDDEN_END_M) | (driven_m >= driven_m[-1:].sum() - HIDDEN_END_M)
    latitude, longitude = seconds["latitude"], seconds["longitude"]
    fixes = np.flatnonzero(~np.isnan(latitude))
    for end in fixes[[0, -1]] if len(fixes) else ():
        east_deg = ((longitude - longitude[end] + 180) % 360 - 180) * np.cos(np.radians(latitude))
        # The true end may lie a second's drive beyond its row.
        radius_m = HIDDEN_END_M + 1000 * seconds["distance_km"][end]
        near |= METRES_PER_DEGREE * np.hypot(east_deg, latitude - latitude[end]) <= radius_m
    return np.asarray(near, np.float64)
