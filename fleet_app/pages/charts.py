"""Plotly figures as plain data. Its Python objects would take longer to build than a whole page."""

from collections.abc import Sequence
from html import escape
from typing import Any, TypeAlias, cast

import msgspec
import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

Spec: TypeAlias = dict[str, Any]

BLUE, GREEN, AMBER, RED, PURPLE, GREY = (
    "#2563a8",
    "#2e8b57",
    "#d98e04",
    "#c4372f",
    "#7a52a6",
    "#8a94a0",
)
ZONE_COLOURS = (GREEN, AMBER, RED)
PHASE_COLOURS = {"baseline": GREY, "warnings": BLUE, "feedback": GREEN, "gamification": PURPLE}


def chart(
    about: str, traces: Sequence[Spec], layout: Spec, height_px: int = 300, on_sight: bool = False
) -> Markup:
    """`about` is for those who cannot see it. charts.js draws it, and gives the layout defaults.

    With `on_sight` it is drawn only once it is scrolled to, so that a page may hold hundreds.
    """
    figure = msgspec.json.encode({"data": traces, "layout": layout}).decode()
    return Markup(
        '<div class="chart"{} role="img" aria-label="{}" style="height:{}px" data-figure="{}">'
        "</div>"
    ).format(" data-on-sight" * on_sight, about, height_px, figure)


def plain(text: str) -> str:
    """For users' text in a figure, where Plotly would take tags and %{} as its own."""
    return escape(text, quote=False).replace("%", "&#37;")


def rounded(values: ArrayLike, decimals: int) -> list[float]:
    """Short in JSON, where NaN becomes null: a break in a line."""
    return cast(list[float], np.round(np.asarray(values, np.float64), decimals).tolist())
