"""The seconds around each alert: the pre-crash view that the driver-profiling paper proposes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from markupsafe import Markup
from numpy.typing import NDArray

from edge_app.core.units import KMH_PER_MPS, SECOND_NS
from fleet_app.pages.charts import AMBER, BLUE, GREEN, GREY, PURPLE, RED, Spec, chart
from fleet_app.pages.render import UNKNOWN, number
from fleet_app.report.marks import ALERT_COLOURS, Row, column
from fleet_app.report.panels import Panel, keyed, line, stack
from fleet_app.tables.indicators import MOVING_KMH
from fleet_app.tables.moments import AFTER_NS, BEFORE_NS, STEP_NS

STEP_S = STEP_NS / SECOND_NS
OFFSETS_S = (-10, -5, -3, -2, -1, 0, 1, 2, 4)
UNFOLDED = 6
QUANTITIES = (
    *("time_s", "speed_kmh", "speed_limit_kmh", "gap_m", "gap_valid", "brake"),
    *("accel_long_mps2", "accel_lat_mps2"),
)


class CloseUp(NamedTuple):
    alert: Row
    is_unfolded: bool
    plot: Markup | None
    readings: list[tuple[int, list[str]]]  # By the seconds from the alert.
    headings: list[str]


def close_ups(due: list[Row], moments: pa.Table) -> list[CloseUp]:
    """In the order of time. The most urgent few start unfolded, and so are printed."""
    moments = moments.sort_by([("alert", "ascending"), ("time_s", "ascending")])
    owners, columns = column(moments, "alert"), {n: column(moments, n) for n in QUANTITIES}
    urgency = {kind: rank for rank, kind in enumerate(ALERT_COLOURS)}
    by_urgency = sorted(due, key=lambda alert: urgency.get(alert["kind"], len(urgency)))
    unfolded = {alert["alert"] for alert in by_urgency[:UNFOLDED]}
    found = []
    for alert in due:
        first, last = np.searchsorted(owners, [alert["alert"], alert["alert"] + 1])
        own = {name: values[first:last] for name, values in columns.items()}
        own["time_s"] = own["time_s"] - alert["time_s"]
        found.append(CloseUp(alert, alert["alert"] in unfolded, _plot(own), *_readings(own)))
    return found


def _plot(own: dict[str, NDArray[np.float64]]) -> Markup | None:
    speed = line("km/h", own["speed_kmh"], 1, color=BLUE)
    limit = line("limit", own["speed_limit_kmh"], 0, color=RED, shape="hv", width=1)
    braking = np.where(own["brake"] == 1, own["speed_kmh"], np.nan)
    brake = [t | {"hoverinfo": "skip"} for t in line("brake", braking, 1, color=AMBER, width=6)]
    gap = line("m", own["gap_m"], 1, color=GREEN)
    along = line("along", own["accel_long_mps2"], 1, color=PURPLE)
    across = line("across", own["accel_lat_mps2"], 1, color=GREY)
    speed_keys = _keys((speed, "Speed", BLUE), (limit, "limit", RED), (brake, "braking", AMBER))
    accel_keys = _keys((along, "along", PURPLE), (across, "across", GREY))
    panels = [
        Panel(f"{speed_keys}, km/h", 70, brake + limit + speed, {}),
        Panel(f"{keyed('Gap', GREEN)}, m", 70, gap, {"rangemode": "tozero"}),
        Panel(f"Acceleration {accel_keys}, m/s²", 60, across + along, {}),
    ]
    if not (panels := [panel for panel in panels if panel.traces]):
        return None
    axis = {
        "range": [-BEFORE_NS / SECOND_NS, AFTER_NS / SECOND_NS],
        "hoverformat": "+.1f",
        "title": {"text": "Seconds from the alert", "standoff": 4},
    }
    steps = {"x0": round(float(own["time_s"][0]), 1), "dx": STEP_S}
    traces, layout, height_px = stack(panels, axis, steps)
    now = {"type": "line", "x0": 0, "x1": 0, "yref": "paper", "y0": 0, "y1": 1}
    layout["shapes"] = [now | {"line": {"color": RED, "width": 1, "dash": "dot"}}]
    return chart("The seconds around the alert", traces, layout, height_px, on_sight=True)


def _keys(*series: tuple[list[Spec], str, str]) -> str:
    return ", ".join(keyed(name, colour) for traces, name, colour in series if traces)


def _readings(
    own: dict[str, NDArray[np.float64]],
) -> tuple[list[tuple[int, list[str]]], list[str]]:
    steps = np.round(own["time_s"] / STEP_S)
    picks = np.flatnonzero(np.isin(steps, np.round(np.divide(OFFSETS_S, STEP_S))))
    at = {name: values[picks] for name, values in own.items()}
    moving_kmh = np.where(at["speed_kmh"] >= MOVING_KMH, at["speed_kmh"], np.nan)
    gaps = zip(_texts(at["gap_m"], 1), at["gap_valid"] == 1, strict=True)
    cells = {
        "Speed, km/h": _texts(at["speed_kmh"], 0),
        "Gap, m": ["clear" if text == UNKNOWN and sees else text for text, sees in gaps],
        "Headway, s": _texts(at["gap_m"] * KMH_PER_MPS / moving_kmh, 1),
        "Accel., m/s²": _texts(at["accel_long_mps2"], 1),
        "Brake": [{0: "off", 1: "on"}.get(value, UNKNOWN) for value in at["brake"].tolist()],
    }
    cells = {name: texts for name, texts in cells.items() if set(texts) - {UNKNOWN}}
    offsets_s = [round(time_s) for time_s in at["time_s"].tolist()]
    return [(s, [c[i] for c in cells.values()]) for i, s in enumerate(offsets_s)], list(cells)


def _texts(values: NDArray[np.float64], decimals: int) -> list[str]:
    shown = (np.round(values, decimals) + 0.0).tolist()  # Adding zero turns -0.0 into 0.0.
    return [number(value if value == value else None, decimals) for value in shown]
