"""The results page's charts: the effects with their intervals, and each driver's own rates."""

from collections.abc import Sequence

from markupsafe import Markup

from edge_app.schedule import PHASES
from fleet_app.pages.charts import PHASE_COLOURS, Spec, chart, plain
from fleet_app.tables.rates import MEASURES, Measure
from fleet_app.trial.results import FINDINGS, Effect, Interval, measured, percent, span
from fleet_app.trial.totals import Sums

WIDEST_PERCENT = 150  # One vague interval must not squeeze the rest into a dot.
INK = "#39424e"


def effects_chart(effects: Sequence[Effect]) -> Markup | None:
    shown = [effect for effect in effects if effect.interval]
    if not shown:
        return None
    measures = [m for m in MEASURES if any(effect.measure == m.amount for effect in shown)]
    places = {measure.amount: place for place, measure in enumerate(measures)}
    phases = [phase for phase in PHASES if any(effect.phase == phase for effect in shown)]
    traces: list[Spec] = []
    for index, phase in enumerate(phases):
        own = [effect for effect in shown if effect.phase == phase]
        ys = [places[effect.measure] + 0.2 * (index - (len(phases) - 1) / 2) for effect in own]
        traces += _phase_traces(phase, own, ys)
    ends = [end for effect in shown for end in _ends(effect.joint_interval)]
    line = {"type": "line", "x0": 0, "x1": 0, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    names = {"xref": "paper", "x": 0, "xanchor": "left", "showarrow": False, "bgcolor": "#fff"}
    layout = {
        "xaxis": {
            "title": {"text": "Change from the baseline"},
            "ticksuffix": "%",
            "range": [min(*ends, -10) - 5, min(max(*ends, 10) + 5, WIDEST_PERCENT)],
        },
        "yaxis": {"visible": False, "range": [len(measures) - 0.5, -0.65]},
        "shapes": [line | {"line": {"color": INK, "width": 1}}],
        # Above their rows, as labels on the axis would take half of a phone's width.
        "annotations": [
            names | {"y": places[m.amount] - 0.45, "text": f"<b>{m.label}</b>"} for m in measures
        ],
    }
    about = "Each measure's change from the baseline, with intervals. The table has the figures."
    return chart(about, traces, layout, 90 + 66 * len(measures))


def _phase_traces(phase: str, effects: Sequence[Effect], ys: Sequence[float]) -> list[Spec]:
    colour = PHASE_COLOURS[phase]
    bars = [
        {
            "mode": "lines",
            "x": [x for interval in intervals for x in (*_ends(interval), None)],
            "y": [at for y in ys for at in (y, y, None)],
            "line": {"color": colour, "width": width},
            "hoverinfo": "skip",
            "showlegend": False,
            "legendgroup": phase,
        }
        for intervals, width in (
            ([effect.joint_interval for effect in effects], 1.2),
            ([effect.interval for effect in effects], 4),
        )
    ]
    dots = {
        "mode": "markers",
        "name": phase.capitalize(),
        "legendgroup": phase,
        "x": [effect.change_percent for effect in effects],
        "y": ys,
        "marker": {
            "size": 9,
            "color": [colour if effect.verdict in FINDINGS else "#fff" for effect in effects],
            "line": {"color": colour, "width": 2},
        },
        "text": [
            f"{percent(e.change_percent)} ({span(e.interval)}), {e.drivers} drivers<br>{e.verdict}"
            for e in effects
        ],
        "hoverinfo": "text",
    }
    return [*bars, dots]


def _ends(interval: Interval | None) -> tuple[float, float]:
    assert interval
    high = interval.high_percent
    return interval.low_percent, 2 * WIDEST_PERCENT if high is None else high


def drivers_chart(totals: Sequence[Sums], measure: Measure) -> Markup | None:
    by_phase = {p: measured([row for row in totals if row["phase"] == p], measure) for p in PHASES}
    phases = [phase for phase in PHASES if by_phase[phase]]
    names = sorted({name for drivers in by_phase.values() for name in drivers})
    if not names:
        return None
    # One trace with gaps: a trace for each of a thousand drivers would take seconds to draw.
    points: list[tuple[int | None, float | None, str]] = []
    for name in names:
        for place, phase in enumerate(phases):
            if name in by_phase[phase]:
                amount, km = by_phase[phase][name]
                rate = round(100 * amount / km, 2)
                points.append((place, rate, f"{plain(name)}<br>{rate} over {km:,.0f} km"))
        points.append((None, None, ""))
    x, y, text = zip(*points, strict=True)
    colour = f"rgba(37,99,168,{min(0.6, max(0.06, 3 / len(names) ** 0.55)):.2f})"
    trace = {
        "mode": "lines+markers",
        "x": x,
        "y": y,
        "text": text,
        "hoverinfo": "text",
        "line": {"color": colour, "width": 1.2},
        "marker": {"color": colour, "size": 5},
    }
    layout = {
        "xaxis": {
            "tickvals": list(range(len(phases))),
            "ticktext": [phase.capitalize() for phase in phases],
            "range": [-0.4, len(phases) - 0.4],  # Room for the last name, on a phone too.
            "tickfont": {"size": 11},
            "ticklabeloverflow": "allow",
        },
        "yaxis": {"title": {"text": f"{measure.label} per 100 km"}, "rangemode": "tozero"},
    }
    return chart(f"{measure.label} per 100 km: a line for each driver", [trace], layout, 420)
