"""Puts a trip's report together."""

from collections import Counter

from edge_app.core.zones import ZONE_NAMES
from fleet_app.pages.charts import ZONE_COLOURS
from fleet_app.pages.render import render
from fleet_app.report.close_ups import close_ups
from fleet_app.report.marks import ALERT_COLOURS, elapsed
from fleet_app.report.route import route
from fleet_app.report.summary import rates
from fleet_app.report.timeline import timeline
from fleet_app.tables.ends import HIDDEN_END_M
from fleet_app.tables.flags import DEFAULT_THRESHOLDS, Thresholds
from fleet_app.tables.schema import TripTables

GENERATOR = "SafeGap trip report"
FORMAT_VERSION = 1
SERIES = {
    "speed_kmh": "speed",
    "speed_limit_kmh": "speed limit",
    "gap_m": "gap",
    "zone": "zone",
    "cnn_probability": "CNN",
}


def render_report(
    tables: TripTables,
    standalone: bool,
    show_ends: bool = False,
    tiles_url: str | None = None,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    **more: object,
) -> str:
    """`more` is for the frame, such as the dashboard's navigation."""
    trip, rows = tables.trips.to_pylist()[0], tables.rows.sort_by("time_s")
    alerts = tables.alerts.sort_by("alert").to_pylist()
    events = tables.events.sort_by("start_s").to_pylist()
    due = [alert for alert in alerts if alert["due"]]
    values = {
        "generator": f"{GENERATOR} {FORMAT_VERSION}",
        "trip": trip,
        "rates": rates(trip),
        "thresholds": thresholds,
        "timeline": timeline(rows, alerts, events),
        "absent": [name for key, name in SERIES.items() if rows[key].null_count == len(rows)],
        "route": route(rows, alerts, events, show_ends, None if standalone else tiles_url),
        "has_positions": rows["latitude"].null_count < len(rows),
        "show_ends": show_ends,
        "hidden_end_m": HIDDEN_END_M,
        "close_ups": close_ups(due, tables.moments),
        "due_counts": Counter(alert["kind"] for alert in due),
        "held_back": [alert for alert in alerts if not alert["due"]],
        "events": events,
        "alert_colours": ALERT_COLOURS,
        "zone_keys": list(zip(ZONE_NAMES, ZONE_COLOURS, strict=True))[1:],
        "elapsed": elapsed,
    }
    return render("fleet_app.report", "report.html", standalone=standalone, **more | values)
