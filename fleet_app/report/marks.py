"""How times, alerts and harsh events are written and drawn, alike in every part of a report."""

from datetime import datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from edge_app.core.units import DAY_S
from fleet_app.pages.charts import AMBER, BLUE, GREEN, GREY, PURPLE, RED, Spec, plain

Row: TypeAlias = dict[str, Any]

# Most urgent first.
ALERT_COLOURS = {
    "collision": RED,
    "pedestrian": "#c2438f",
    "lane": GREEN,
    "headway": AMBER,
    "speeding": BLUE,
    "aggressive": PURPLE,
}
EVENT_SYMBOLS = {"acceleration": "triangle-up", "braking": "triangle-down", "cornering": "diamond"}
EVENT_COLOUR = "#39424e"
CLOCK_ZERO = datetime(2000, 1, 1)  # Plotly writes hours and minutes only for dates.
CROWD = 60


def column(table: pa.Table, name: str) -> NDArray[np.float64]:
    """With NaN for unknown."""
    return np.asarray(table[name].cast(pa.float64()).to_numpy(), np.float64)


def clock_format(time_s: float) -> str:
    return "%H:%M:%S" if time_s < DAY_S else "day %j %H:%M:%S"


def elapsed(time_s: float) -> str:
    return f"{CLOCK_ZERO + timedelta(seconds=time_s):{clock_format(time_s)}}"


def on_axis(time_s: float) -> str:
    return (CLOCK_ZERO + timedelta(seconds=time_s)).isoformat(timespec="milliseconds")


def alert_marks(alerts: list[Row]) -> Spec:
    """A trace but for its x and y. A click on an alert that was due leads to its seconds."""
    is_crowded = len(alerts) > CROWD  # Then each outline would hide the dot before it.
    return {
        "mode": "markers",
        "hoverinfo": "text",
        "hovertext": [
            f"{elapsed(a['time_s'])} {plain(a['kind'])}<br>"
            + "<br>".join(map(plain, a["reason"].split("; ")))
            for a in alerts
        ],
        "meta": "links",
        "customdata": [f"#alert-{a['alert']}" if a["due"] else None for a in alerts],
        "marker": {
            "size": 7 if is_crowded else 11,
            "color": [ALERT_COLOURS.get(a["kind"], GREY) for a in alerts],
            "line": {"color": "#fff", "width": 0 if is_crowded else 1},
        },
    }


def event_marks(events: list[Row]) -> Spec:
    return {
        "mode": "markers",
        "hoverinfo": "text",
        "hovertext": [
            plain(f"{elapsed(e['start_s'])} harsh {e['kind']}, {e['peak_mps2']:.1f} m/s²")
            for e in events
        ],
        "marker": {
            "size": 9,
            "color": EVENT_COLOUR,
            "symbol": [EVENT_SYMBOLS[event["kind"]] for event in events],
        },
    }
