"""Tables from numpy columns, and the seconds of a bulk trip."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from edge_app.core.units import KMH_PER_MPS
from fleet_app.simulation.region import Way
from fleet_app.tables.schema import SCHEMAS

INTERVAL_S, END_S = 30, 45
AROUND_ALERT_S = np.arange(-150, 51) / 10


def table_of(name: str, count: int, columns: Mapping[str, Any]) -> pa.Table:
    """A single value stands for every row. NaN, and a column that is not given, are null."""
    arrays = []
    for field in SCHEMAS[name]:
        values = columns.get(field.name)
        if isinstance(values, np.ndarray | list):
            values = pa.array(values, from_pandas=True).cast(field.type)
        elif not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.repeat(pa.scalar(values, field.type), count)
        arrays.append(values)
    return pa.Table.from_arrays(arrays, schema=SCHEMAS[name])


def trip_detail(trip: Mapping[str, Any], way: Way, alerts: pa.Table) -> dict[str, pa.Table]:
    """Rows, intervals and moments of the right size and shape. They do not sum to the trip's."""
    owner = {name: trip[name] for name in ("trip", "participant", "phase")}

    def at(time_s: np.typing.NDArray[Any]) -> dict[str, Any]:
        speed_kmh = (trip["mean_speed_kmh"] * (1 + 0.4 * np.sin(time_s / 20))).round()
        headway_s = 1.8 + 1.1 * np.sin(time_s / 33)
        share = time_s / trip["duration_s"]
        level = 3 - np.digitize(headway_s, (1.4, 2.0, 2.5))
        return owner | {
            **dict.fromkeys(("gap_valid", "gap_covered", "events_covered"), True),
            **dict.fromkeys(("time_s", "start_s"), time_s),
            **dict.fromkeys(("speed_kmh", "mean_speed_kmh"), speed_kmh),
            **dict.fromkeys(("headway_s", "mean_headway_s"), headway_s),
            **dict.fromkeys(("speed_limit_kmh", "median_speed_limit_kmh"), 50.0),
            **dict.fromkeys(("lead_share", "gap_covered_share"), 1.0),
            "end_s": time_s + INTERVAL_S,
            "distance_km": speed_kmh * INTERVAL_S / 3600,
            "gap_m": headway_s * speed_kmh / KMH_PER_MPS,
            "level": level,
            "zone": np.maximum(0, level - 1),
            "speeding": speed_kmh > 50,
            "tailgating": headway_s < 0.96,
            "latitude": np.interp(share, way.share, way.latitude),
            "longitude": np.interp(share, way.share, way.longitude),
            "near_end": (time_s < END_S) | (time_s > trip["duration_s"] - END_S),
        }

    seconds = np.arange(1, int(trip["duration_s"]) + 1)
    starts_s = seconds[::INTERVAL_S] - 1
    moments_s = (alerts["time_s"].to_numpy()[:, None] + AROUND_ALERT_S).ravel()
    numbers = np.repeat(alerts["alert"].to_numpy(), len(AROUND_ALERT_S))
    return {
        "rows": table_of("rows", len(seconds), at(seconds)),
        "intervals": table_of("intervals", len(starts_s), at(starts_s)),
        "moments": table_of("moments", len(moments_s), at(moments_s) | {"alert": numbers}),
    }
