"""Maps as plain charts in Web Mercator, so that they need neither tiles nor WebGL."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

from fleet_app.pages.charts import GREY, RED, Spec, chart, plain, rounded
from fleet_app.pages.render import render

DECIMALS = 5  # About a metre.
MERCATOR_LIMIT_DEG = 85.05


class Tiles(NamedTuple):
    url: str  # With {z}, {x} and {y}.
    credit: str


class RankedPlace(NamedTuple):
    latitude: float
    longitude: float
    about: str
    address: str | None = None  # Where a click leads.
    colour: str = RED


def mercator_deg(latitude: ArrayLike) -> NDArray[np.float64]:
    radians = np.radians(np.clip(np.asarray(latitude), -MERCATOR_LIMIT_DEG, MERCATOR_LIMIT_DEG))
    return np.asarray(np.degrees(np.arcsinh(np.tan(radians))), np.float64)


def located(latitude: ArrayLike, longitude: ArrayLike) -> Spec:
    """The part of a trace that says where it is."""
    return {"x": rounded(longitude, DECIMALS), "y": rounded(mercator_deg(latitude), DECIMALS)}


def ranked_layer(places: Sequence[RankedPlace]) -> Spec:
    """Numbered discs, for any measure. The first is the largest, and lies on top."""
    ranks, upwards = range(len(places), 0, -1), places[::-1]
    return located([p.latitude for p in upwards], [p.longitude for p in upwards]) | {
        "mode": "markers+text",
        "text": [str(rank) for rank in ranks],
        "textfont": {"color": "#fff", "size": 11},
        "hovertext": [plain(place.about) for place in upwards],
        "hoverinfo": "text",
        "meta": "links",
        "customdata": [place.address for place in upwards],
        "marker": {
            "size": [round(18 + 14 / rank**0.5) for rank in ranks],
            "color": [place.colour for place in upwards],
            "opacity": 1,
            "line": {"color": "#fff", "width": 1.5},
        },
    }


def map_chart(
    about: str,
    layers: Sequence[Spec],
    *,
    tiles: Tiles | None = None,
    roads_address: str | None = None,
    least_span_deg: float = 0.004,
    height_px: int = 460,
) -> Markup:
    """Opens on all of `layers`. `roads_address` answers a view's bounds with the lines in it."""
    x, y = (np.concatenate([np.array(layer[n], np.float64) for layer in layers]) for n in "xy")
    if _span(x % 360) < _span(x) - 1:  # It lies across the 180th meridian.
        x %= 360
        layers = [layer | {"x": rounded(np.mod(layer["x"], 360), DECIMALS)} for layer in layers]
    roads = {"x": [], "y": [], "mode": "lines", "hoverinfo": "skip", "opacity": 0.6}
    roads["line"] = {"color": GREY, "width": 1.5}
    hidden = {"visible": False, "automargin": False}
    layout = {
        "xaxis": hidden | {"range": _range(x, least_span_deg)},
        "yaxis": hidden | {"range": _range(y, least_span_deg), "scaleanchor": "x"},
        "margin": dict.fromkeys("lrtb", 0),
        "showlegend": False,
        "dragmode": "pan",
        "hovermode": "closest",
    }
    plot = chart(about, [roads, *layers], layout, height_px)
    values = {"plot": plot, "tiles": tiles, "roads_address": roads_address}
    return Markup(render("fleet_app.pages", "map.html", **values))


def _span(values: NDArray[np.float64]) -> float:
    return float(np.nanmax(values) - np.nanmin(values))


def _range(values: NDArray[np.float64], least_span: float) -> list[float]:
    middle = float(np.nanmin(values)) + _span(values) / 2
    half = 0.6 * max(_span(values), least_span)
    return [middle - half, middle + half]
