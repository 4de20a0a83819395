"""The route, with its alerts and harsh events."""

import numpy as np
import pyarrow as pa
from markupsafe import Markup
from numpy.typing import NDArray

from fleet_app.pages.charts import BLUE, ZONE_COLOURS, Spec
from fleet_app.pages.maps import located, map_chart
from fleet_app.report.marks import Row, alert_marks, column, event_marks
from fleet_app.tables.passes import JOINED_S


def route(
    rows: pa.Table, alerts: list[Row], events: list[Row], show_ends: bool, tiles_url: str | None
) -> Markup | None:
    """Hidden positions are not merely undrawn: nothing made here depends on them."""
    latitude, longitude = column(rows, "latitude"), column(rows, "longitude")
    is_hidden = (column(rows, "near_end") != 0) & (not show_ends)
    fixes = np.flatnonzero(~np.isnan(latitude) & ~is_hidden)
    if not len(fixes):
        return None
    is_joined = (np.diff(fixes) <= JOINED_S) & (np.diff(np.cumsum(is_hidden)[fixes]) == 0)
    latitude, longitude, zones = latitude[fixes], longitude[fixes], column(rows, "zone")[fixes]

    def stretches(steps: NDArray[np.bool_], colour: str, width: int) -> Spec:
        """`steps` says of each fix but the first whether a line leads to it."""
        drawn = np.flatnonzero(np.append(steps, False) | np.append(False, steps))
        breaks = np.flatnonzero(~steps[drawn[:-1]]) + 1
        place = (np.insert(values[drawn], breaks, np.nan) for values in (latitude, longitude))
        style = {"mode": "lines", "hoverinfo": "skip", "line": {"color": colour, "width": width}}
        return located(*place) | style

    def placed(found: list[Row]) -> list[Row]:
        return [r for r in found if r["latitude"] is not None and (show_ends or not r["near_end"])]

    def places(found: list[Row]) -> Spec:
        return located([row["latitude"] for row in found], [row["longitude"] for row in found])

    due, events = placed([alert for alert in alerts if alert["due"]]), placed(events)
    ends = located(latitude[[0, -1]], longitude[[0, -1]]) | {
        "mode": "markers+text",
        "text": ["from", "to"],
        "textposition": ["top center", "bottom center"],
        "hoverinfo": "skip",
        "marker": {"size": 9, "color": "#fff", "line": {"color": BLUE, "width": 2}},
    }
    layers = [
        stretches(is_joined, BLUE, 3),
        *(stretches(is_joined & (zones[1:] == zone), ZONE_COLOURS[zone], 5) for zone in (1, 2)),
        places(events) | event_marks(events),
        places(due) | alert_marks(due),
        ends,
    ]
    return map_chart("The route, with its alerts and harsh events", layers, tiles_url=tiles_url)
