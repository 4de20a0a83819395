"""Charts of several panels, one above the other, on one time axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fleet_app.pages.charts import Spec, rounded

TITLE_PX, AXIS_PX, LEFT_PX = 32, 40, 44


class Panel(NamedTuple):
    title: str
    height_px: int
    traces: list[Spec]
    axis: Spec


def line(name: str, values: NDArray[np.float64], decimals: int, **style: object) -> list[Spec]:
    """No trace if nothing is known. A reading with no neighbour is a dot, as no line shows it."""
    known = ~np.isnan(values)
    if not known.any():
        return []
    trace: Spec = {"name": name, "y": rounded(values, decimals), "mode": "lines"}
    trace["line"] = {"width": 1.5} | style
    padded = np.pad(known, 1)
    alone = known & ~padded[:-2] & ~padded[2:]
    if not alone.any():
        return [trace]
    dots = {"y": rounded(np.where(alone, values, np.nan), decimals), "mode": "markers"}
    return [trace, dots | {"hoverinfo": "skip", "marker": {"size": 3, "color": style["color"]}}]


def stack(panels: Sequence[Panel], time_axis: Spec, steps: Spec) -> tuple[list[Spec], Spec, int]:
    """Traces, layout and height. `steps` is the x of every trace that has none of its own."""
    inner_px = sum(TITLE_PX + panel.height_px for panel in panels)
    layout: Spec = {
        "xaxis": time_axis | {"anchor": "free", "position": 0, "automargin": False},
        "margin": {"l": LEFT_PX, "r": 8, "t": 0, "b": AXIS_PX},
        "showlegend": False,
        "hovermode": "x",
        "annotations": [],
    }
    traces, top_px = [], inner_px
    for number, panel in enumerate(panels, 1):
        suffix = str(number) if number > 1 else ""
        top_px -= TITLE_PX
        domain = [(top_px - panel.height_px) / inner_px, top_px / inner_px]
        top_px -= panel.height_px
        fixed = {"domain": domain, "fixedrange": True, "automargin": False, "nticks": 5}
        layout[f"yaxis{suffix}"] = fixed | panel.axis
        layout["annotations"].append(
            {"text": panel.title, "showarrow": False, "xref": "paper", "yref": "paper"}
            | {"x": 0, "y": domain[1], "xanchor": "left", "yanchor": "bottom"}
            | {"xshift": -LEFT_PX, "yshift": 3}
        )
        traces += [({} if "x" in t else steps) | t | {"yaxis": f"y{suffix}"} for t in panel.traces]
    return traces, layout, inner_px + AXIS_PX


def keyed(text: str, colour: str) -> str:
    """A title's word in its line's colour, in place of a legend."""
    return f'<span style="color:{colour}"><b>{text}</b></span>'
