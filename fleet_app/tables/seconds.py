"""A drive second by second, as arrays with NaN for unknown."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_app.core.outputs import Output, Row, Segment
from fleet_app.tables import ends
from fleet_app.tables.side_readings import SideReadings

NOT_NUMBERS = ("t_ns", "steering_from")

Values: TypeAlias = NDArray[np.float64]
Seconds: TypeAlias = dict[str, Values]  # Second k of the drive is at index k - 1.


def seconds_of(
    outputs: Sequence[Output],
    side: SideReadings,
    start_ns: int,
    speeding_percent: float,
    restarts_s: Sequence[float] = (),
) -> Seconds:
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
    # The harsh-events paper's speeding has a tolerance. Ours is the chime's.
    tolerated_kmh = seconds["speed_limit_kmh"] * (1 + speeding_percent / 100)
    seconds["past_tolerance"] = np.asarray(seconds["speed_kmh"] > tolerated_kmh, np.float64)
    seconds["near_end"] = ends.near_ends(seconds, restarts_s)
    return seconds
