"""Maps as plain charts in Web Mercator, so that they need neither tiles nor WebGL."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

from fleet_app.pages.charts import RED, Spec, chart, plain, rounded
from fleet_app.pages.render import render

DECIMALS = 5  # About a metre.
MERCATOR_LIMIT_DEG = 85.05
FARTHEST_DEG = 10_000
OPEN_STREET_MAP = "\N{COPYRIGHT SIGN} OpenStreetMap contributors"


class View(NamedTuple):
    """A map's edges. South and north are in Mercator's degrees, and east may be past 180."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def parse(cls, text: str) -> "View":
        west, south, east, north = map(float, text.split(","))
        for low, high in ((west, east), (south, north)):
            if not -FARTHEST_DEG < low < high - 10**-DECIMALS < FARTHEST_DEG:
                raise ValueError(text)
        return cls(west, south, east, north)

    @property
    def width(self) -> float:
        return self.east - self.west

    def latitudes(self) -> tuple[float, float]:
        south, north = np.degrees(np.arctan(np.sinh(np.radians([self.south, self.north]))))
        return float(south), float(north)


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


def ranked_layers(places: Sequence[RankedPlace]) -> list[Spec]:
    """Numbered discs, for any measure. Each is a trace, so it covers a lower one's number too."""
    return [
        located([place.latitude], [place.longitude])
        | {
            "mode": "markers+text",
            "text": [str(rank)],
            "textfont": {"color": "#fff", "size": 11},
            "hovertext": [plain(place.about)],
            "hoverinfo": "text",
            "meta": "links",
            "customdata": [place.address],
            "marker": {
                "size": round(18 + 14 / rank**0.5),
                "color": place.colour,
                "line": {"color": "#fff", "width": 1.5},
            },
        }
        for rank, place in enumerate(places, 1)
    ][::-1]


def map_chart(
    about: str,
    layers: Sequence[Spec],
    *,
    tiles_url: str | None = None,
    roads_address: str | None = None,
    view: View | None = None,
    least_span_deg: float = 0.004,
    height_px: int = 460,
) -> Markup:
    """Opens on `view`, or all of `layers`. `roads_address` answers `?view=` with a picture."""
    x, y = (np.concatenate([np.array(layer[n], np.float64) for layer in layers]) for n in "xy")
    if view:
        x, y = np.array([view.west, view.east]), np.array([view.south, view.north])
    elif _span(x % 360) < _span(x) - 1:  # It lies across the 180th meridian.
        x %= 360
    spare = 0.0 if view else 0.15
    x_range, y_range = (_range(values, least_span_deg, spare) for values in (x, y))
    if x_range[0] < -180 or x_range[1] > 180:
        cut = sum(x_range) / 2 - 180
        layers = [
            layer | {"x": rounded(np.subtract(layer["x"], cut) % 360 + cut, DECIMALS)}
            for layer in layers
        ]
    hidden = {"visible": False, "automargin": False}
    layout = {
        "xaxis": hidden | {"range": x_range},
        "yaxis": hidden | {"range": y_range, "scaleanchor": "x"},
        "margin": dict.fromkeys("lrtb", 0),
        "showlegend": False,
        "dragmode": "pan",
        "hovermode": "closest",
    }
    plot = chart(about, layers, layout, height_px)
    values = {"plot": plot, "tiles_url": tiles_url, "roads_address": roads_address}
    values["credit"] = tiles_url and f"{OPEN_STREET_MAP}, tiles from {urlsplit(tiles_url).hostname}"
    return Markup(render("fleet_app.pages", "map.html", **values))


def _span(values: NDArray[np.float64]) -> float:
    return float(np.nanmax(values) - np.nanmin(values))


def _range(values: NDArray[np.float64], least_span: float, spare: float) -> list[float]:
    middle = float(np.nanmin(values)) + _span(values) / 2
    half = (0.5 + spare) * max(_span(values), least_span)
    return [middle - half, middle + half]
