"""Plotly figures as plain data. Its Python objects would take longer to build than a whole page."""

from collections.abc import Sequence
from html import escape
from typing import Any, TypeAlias

import msgspec
from markupsafe import Markup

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


def chart(about: str, traces: Sequence[Spec], layout: Spec, height_px: int = 300) -> Markup:
    """`about` is for those who cannot see it. charts.js draws it, and gives the layout defaults."""
    figure = msgspec.json.encode({"data": traces, "layout": layout}).decode()
    return Markup(
        '<div class="chart" role="img" aria-label="{}" style="height:{}px" data-figure="{}"></div>'
    ).format(about, height_px, figure)


def plain(text: str) -> str:
    """For users' text in a figure, where Plotly would take tags and %{} as its own."""
    return escape(text, quote=False).replace("%", "&#37;")
