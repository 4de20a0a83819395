"""Distance and scores over time, for the fleet or for one driver."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from fleet_app.dashboard.pooling import Figures, by_phase, pooled, together
from fleet_app.pages import charts
from fleet_app.pages.charts import Spec, chart, plain
from fleet_app.tables.rates import MEASURES
from fleet_app.warehouse.warehouse import Warehouse

MOST_DAYS_SHOWN_SINGLY, MOST_TICKS = 21, 4
NO_PHASE = "no trial"
SCORES = {
    "total_score": ("Total", "#1c232c"),
    "tailgating_score": ("Tailgating", charts.BLUE),
    "speeding_score": ("Speeding", charts.AMBER),
    "acceleration_score": ("Acceleration", charts.GREEN),
    "braking_score": ("Braking", charts.RED),
}


def summary(warehouse: Warehouse, participant: str | None = None) -> dict[str, Any]:
    """What summary.html shows, from one pass over the trips."""
    whose = ("true", []) if participant is None else ("participant = ?", [participant])
    days = pooled(warehouse, "epoch_ms(start_utc) // 86400000 AS day, phase", *whose)
    dated = [group for group in days if group["day"] is not None]
    return {
        "total": together(days),
        "phases": by_phase(days),
        "measures": MEASURES,
        "scores": SCORES,
        "undated": sum(group["trips"] for group in days if group["day"] is None),
        "trend": _trend(dated) if dated else None,
    }


def _trend(days: Sequence[Figures]) -> dict[str, Any]:
    is_weekly = days[-1]["day"] - days[0]["day"] >= MOST_DAYS_SHOWN_SINGLY
    periods: dict[date, list[Figures]] = defaultdict(list)
    for group in days:
        day = date(1970, 1, 1) + timedelta(days=group["day"])
        periods[day - timedelta(days=day.weekday() * is_weekly)].append(group)
    period = "week" if is_weekly else "day"
    ticks = {"tickvals": _ticks(min(periods), max(periods), 7 if is_weekly else 1), "tickangle": 0}
    formats = {"tickformat": "%e %b<br>%Y", "hoverformat": "%e %b %Y"}
    layout = {"xaxis": {"type": "date", **formats, **ticks}, "hovermode": "x unified"}
    bars = {"barmode": "stack", "showlegend": True, "legend": {"traceorder": "normal"}}
    return {
        "period": period,
        "distance": chart(
            f"Kilometres each {period}, by phase",
            _distance_bars(periods, 7 if is_weekly else 1),
            layout | bars | {"yaxis": {"ticksuffix": " km", "hoverformat": ",.0f"}},
            260,
        ),
        "scores": chart(
            f"Scores each {period}",
            _score_lines(periods),
            layout | {"yaxis": {"range": [0, 103], "hoverformat": ".0f"}},
            260,
        ),
    }


def _ticks(first: date, last: date, period_days: int) -> list[date]:
    """Evenly spaced, however the trips bunch. Plotly's own fall on Sundays, or between days."""
    span_days = (last - first).days
    step_days = period_days * (span_days // period_days // MOST_TICKS + 1)
    return [first + timedelta(days) for days in range(0, span_days + 1, step_days)]


def _distance_bars(periods: dict[date, list[Figures]], period_days: int) -> list[Spec]:
    split = [by_phase(groups) for groups in periods.values()]
    return [
        {
            "type": "bar",
            "name": plain(phase or NO_PHASE),
            "x": list(periods),
            "y": [phases[phase]["distance_km"] if phase in phases else None for phases in split],
            "width": 0.8 * period_days * 86_400_000,
            "marker": {"color": charts.PHASE_COLOURS.get(phase or "", charts.AMBER)},
        }
        for phase in by_phase([group for groups in periods.values() for group in groups])
    ]


def _score_lines(periods: dict[date, list[Figures]]) -> list[Spec]:
    totals = [together(groups) for groups in periods.values()]
    return [
        {
            "name": name,
            "mode": "lines+markers",
            "x": list(periods),
            "y": [total[score] for total in totals],
            "line": {"color": colour, "width": 3 if score == "total_score" else 1.3},
            "marker": {"size": 4},
        }
        for score, (name, colour) in SCORES.items()
        if any(total[score] is not None for total in totals)
    ]
