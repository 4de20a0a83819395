"""Catches against both nuisance rates, with the targets marked."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator, ScalarFormatter

from fleet_app.scorecard.contest import EARLY, NORMAL, TARGETS
from fleet_app.scorecard.drives import VIEW_TITLES
from fleet_app.scorecard.measures import Estimate
from fleet_app.scorecard.results import View

PLOTTED_VIEWS = ("recorded", "clipped_to_40_m")
NUISANCES = {
    "ordinary_per_100_km": "Alerts per 100 km of ordinary driving",
    "lead_up_per_100_km": "Alerts per 100 km in the lead-up to a conflict",
}
OUR_COLOURS = {NORMAL: "#0072b2", EARLY: "#d55e00"}
BASELINE_MARKERS = "os^vDPX"


def draw(views: dict[str, View], path: Path) -> None:
    figure = Figure(figsize=(11, 8.5), layout="constrained")
    rows = figure.subplots(len(PLOTTED_VIEWS), len(NUISANCES), sharex="col", sharey=True)
    for name, row in zip(PLOTTED_VIEWS, rows, strict=True):
        for (nuisance, label), axes in zip(NUISANCES.items(), row, strict=True):
            _panel(axes, views[name], nuisance)
            axes.set_title(VIEW_TITLES[name], loc="left", fontsize=11)
            axes.set_xlabel(label)
        row[0].set_ylabel("Conflicts caught, %")
    # Linear below 1, as a logarithm has no place for an algorithm that never nags.
    rows[0][0].set_xscale("symlog", linthresh=1, linscale=0.3)
    right = max(10.0, 1.2 * rows[0][0].dataLim.x1, 1.2 * rows[1][0].dataLim.x1)
    rows[0][0].set_xticks([0, *(m * 10**e for e in range(5) for m in (1, 2, 5))])
    rows[0][0].xaxis.set_major_formatter(ScalarFormatter())
    rows[0][0].xaxis.set_minor_locator(NullLocator())
    lowest_percent = min(axes.dataLim.y0 for axes in rows.flat)
    rows[0][0].set(xlim=(0, right), ylim=(max(0, (lowest_percent - 5) // 10 * 10), 100))
    rows[0][1].set_xlim(left=0)
    figure.suptitle("Catches against nuisance: up and left is better. Bars are 95% intervals.")
    figure.legend(
        *rows[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.savefig(path, dpi=110)


def _panel(axes: Axes, view: View, nuisance: str) -> None:
    for name, target in TARGETS.items():
        corner, height = (0, target.caught_percent), 100 - target.caught_percent
        area = Rectangle(corner, getattr(target, nuisance), height, label=f"Target for {name}")
        area.set(facecolor=(OUR_COLOURS[name], 0.12), edgecolor=OUR_COLOURS[name], linestyle="--")
        axes.add_patch(area)
    markers = iter(BASELINE_MARKERS)
    for name, measures in view.algorithms.items():
        ours = name in OUR_COLOURS
        colour, marker = (OUR_COLOURS[name], "*") if ours else ("#444444", next(markers))
        x: Estimate | None = getattr(measures, nuisance)
        y = measures.caught_percent
        if x is None or y is None:
            continue
        width, alpha = (1.2, 0.9) if ours else (0.8, 0.35)
        if x.low is not None and x.high is not None:
            axes.hlines(y.value, x.low, x.high, colour, linewidth=width, alpha=alpha)
        if y.low is not None and y.high is not None:
            axes.vlines(x.value, y.low, y.high, colour, linewidth=width, alpha=alpha)
        size, layer = (17, 3) if ours else (7, 4)  # A star must not hide a baseline.
        axes.plot(x.value, y.value, marker, color=colour, markersize=size, zorder=layer, label=name)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.tick_params(labelbottom=True)
    axes.spines[["top", "right"]].set_visible(False)
