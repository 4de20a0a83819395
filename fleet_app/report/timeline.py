"""The whole trip on one time axis."""

import numpy as np
import pyarrow as pa
from markupsafe import Markup
from numpy.typing import NDArray

from edge_app.core.zones import ZONE_NAMES
from fleet_app.pages.charts import BLUE, GREEN, GREY, PURPLE, RED, ZONE_COLOURS, Spec, chart
from fleet_app.report.marks import Row, alert_marks, clock_format, column, event_marks, on_axis
from fleet_app.report.panels import Panel, keyed, line, stack

FROM_ZERO = {"rangemode": "tozero"}
LANE_PX = 20
SHORT_S = 12  # Over less, Plotly would put ticks between the seconds.


def timeline(rows: pa.Table, alerts: list[Row], events: list[Row]) -> Markup | None:
    """A panel with nothing known is left out. With none at all, so is the chart."""
    speed = line("km/h", column(rows, "speed_kmh"), 1, color=BLUE)
    limit = line("limit", column(rows, "speed_limit_kmh"), 0, color=RED, shape="hv", width=1)
    gap = line("m", column(rows, "gap_m"), 1, color=GREEN)
    cnn = line("CNN", column(rows, "cnn_probability"), 2, color=PURPLE, shape="vh")
    with_limit = f" and {keyed('limit', RED)}" if limit else ""
    panels = [
        Panel(f"{keyed('Speed', BLUE)}{with_limit}, km/h", 140, limit + speed, FROM_ZERO),
        Panel(f"{keyed('Gap', GREEN)} to the vehicle ahead, m", 100, gap, FROM_ZERO),
        _zones(column(rows, "zone")),
        Panel(
            f"{keyed('CNN', PURPLE)}: probability of aggressive driving",
            60,
            cnn,
            {"range": [-0.04, 1.04], "tickvals": [0, 0.5, 1]},
        ),
        _marks(alerts, events),
    ]
    if not (panels := [panel for panel in panels if panel.traces]):
        return None
    end_s = max([rows.num_rows, 1, *(alert["time_s"] for alert in alerts)])
    axis = {
        "type": "date",
        "range": [on_axis(0), on_axis(1.01 * end_s)],
        "tickformat": clock_format(end_s),
        "tickangle": 0,
        "title": {"text": "Time since the start", "standoff": 4},
    } | ({"dtick": 1000 * -(-end_s // 4)} if end_s < SHORT_S else {})
    about = "Speed, gap, zone, CNN, alerts and harsh events over the trip"
    return chart(about, *stack(panels, axis, {"x0": on_axis(1), "dx": 1000}))


def _zones(zones: NDArray[np.float64]) -> Panel:
    """A lane for each, so that they can be told apart without colour."""
    traces: list[Spec] = []
    for zone, colour in enumerate(ZONE_COLOURS):
        runs = np.flatnonzero(np.diff(np.pad(zones == zone, 1))).reshape(-1, 2).tolist()
        if runs:
            traces.append(
                {
                    "x": [x for first, last in runs for x in (on_axis(first), on_axis(last), None)],
                    "y": [zone, zone, None] * len(runs),
                    "mode": "lines",
                    "line": {"color": colour, "width": 11},
                    "hoverinfo": "skip",
                }
            )
    names = ", ".join(map(keyed, ZONE_NAMES, ZONE_COLOURS))
    return Panel(
        f"Zone: {names.replace(' accident', '')}",
        39,
        traces,
        {"range": [-0.5, 2.5], "visible": False},
    )


def _marks(alerts: list[Row], events: list[Row]) -> Panel:
    due, held = ([a for a in alerts if a["due"] is is_due] for is_due in (True, False))
    faint = {"marker": {"size": 7, "color": GREY, "symbol": "circle-open"}}
    lanes = [
        ("harsh", [e["start_s"] for e in events], event_marks(events)),
        ("held", [a["time_s"] for a in held], alert_marks(held) | faint),
        ("alerts", [a["time_s"] for a in due], alert_marks(due)),
    ]
    lanes = [lane for lane in lanes if lane[1]]
    traces = [
        marks | {"x": list(map(on_axis, times_s)), "y": [number] * len(times_s)}
        for number, (_, times_s, marks) in enumerate(lanes)
    ]
    axis: Spec = {"range": [-0.5, len(lanes) - 0.5], "tickvals": list(range(len(lanes)))}
    axis["ticktext"] = [name for name, _, _ in lanes]
    return Panel("<b>Alerts and harsh events</b>", LANE_PX * len(lanes), traces, axis)
