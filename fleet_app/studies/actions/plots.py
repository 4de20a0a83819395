"""The paper's plots: a tree of box plots, 3-D scatters, a map, and actions over time."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from edge_app.core.geometry import offset_m
from fleet_app.studies.actions.clusters import BINS
from fleet_app.studies.actions.results import JUDGE_STEP_S, Cluster, Example, Results
from fleet_app.studies.colours import BLUE, GREEN, ORANGE, VERMILION

LABELS = {
    "accel_long_mps2": "Longitudinal, m/s²",
    "accel_lat_mps2": "Lateral, m/s²",
    "yaw_rate_dps": "Yaw rate, °/s",
}
CLUSTER_COLOURS = {"1": BLUE, "2": ORANGE, "3": GREEN}
BIN_COLOURS = dict(zip(BINS, ("#c9ced2", "#9aa5ac", "#5f6b73"), strict=True))
MOST, LEAST = VERMILION, BLUE
MOST_DOTS = 600
MAP_REACH_M = 50_000


def bin_titles(results: Results) -> dict[str, str]:
    low, high = results.speed_bin_edges_kmh
    spans = (f"under {low:g}", f"{low:g} to {high:g}", f"from {high:g}")
    return {name: f"{name.title()}: {span} km/h" for name, span in zip(BINS, spans, strict=True)}


def plot_tree(results: Results) -> Figure:
    """Figure 12: the speed bins branch into clusters, with each cluster's boxes below it."""
    rows = len(results.actions)
    figure = Figure(figsize=(10, 2 + 1.7 * rows), layout="constrained")
    tree, *panels = figure.subplots(1 + rows, sharex=True, height_ratios=[1.3] + [1] * rows)
    place = {cluster.name: float(x) for x, cluster in enumerate(results.clusters)}
    root = (len(place) - 1) / 2
    _node(tree, (root, 2), f"{len(results.trajectories):,} trajectories", None)
    for name, title in bin_titles(results).items():
        if own := [cluster for cluster in results.clusters if cluster.speed_bin == name]:
            middle = float(np.mean([place[cluster.name] for cluster in own]))
            _node(tree, (middle, 1), title.replace(": ", "\n"), (root, 2))
            for cluster in own:
                text = f"{cluster.name}\n{sum(cluster.trajectories.values()):,}"
                _node(tree, (place[cluster.name], 0), text, (middle, 1))
    tree.set(ylim=(-0.4, 2.3), xlim=(-0.6, len(place) - 0.4))
    tree.set_axis_off()
    for axes, action in zip(panels, results.actions, strict=True):
        for cluster in results.clusters:
            _box(axes, cluster, action, place[cluster.name])
        axes.set_ylabel(LABELS[action])
        axes.grid(axis="y", alpha=0.3)
    panels[-1].set_xticks(list(place.values()), list(place))
    return figure


def plot_scatter(results: Results) -> Figure:
    """Figure 13. With under three actions, speed and deviation take the empty axes."""
    names = [*results.clustered_on, "mean_speed_kmh", "deviation"][:3]
    labels = LABELS | {"mean_speed_kmh": "Speed, km/h", "deviation": "Deviation"}
    titles = bin_titles(results)
    bins = dict.fromkeys(cluster.speed_bin for cluster in results.clusters)
    figure = Figure(figsize=(11, 4.2))
    figure.subplots_adjust(left=0, right=0.94, bottom=0.1, top=0.92, wspace=0.2)
    for column, speed_bin in enumerate(bins, 1):
        axes: Any = figure.add_subplot(1, len(bins), column, projection="3d")
        for cluster in (each for each in results.clusters if each.speed_bin == speed_bin):
            members = [each for each in results.trajectories if each.cluster == cluster.name]
            points = [
                [each.means[name] if name in LABELS else getattr(each, name) for name in names]
                for each in members[:: 1 + len(members) // MOST_DOTS]
            ]
            colour, size = (
                CLUSTER_COLOURS[cluster.name[-1]],
                30 if len(results.trajectories) < 100 else 8,
            )
            axes.scatter(
                *np.array(points).T, s=size, color=colour, label=cluster.name, depthshade=False
            )
        for axis, name in zip((axes.xaxis, axes.yaxis, axes.zaxis), names, strict=True):
            axis.set_label_text(labels[name], fontsize=9)
            axis.set_major_locator(MaxNLocator(4))
        axes.tick_params(labelsize=8)
        axes.set_title(titles[speed_bin])
        axes.legend(loc="upper left", fontsize=8)
    return figure


def plot_map(results: Results) -> Figure | None:
    """Figure 15, of the busiest area. The paths draw the roads: no map tile is fetched."""
    examples = ((MOST, results.most_deviant), (LEAST, results.least_deviant))
    paths = [path for own in results.map_paths.values() for path in own]
    paths += [each.path for _, own in examples for each in own if each.path]
    if not paths:
        return None
    areas = [(round(path[0][0]), round(path[0][1])) for path in paths]
    origin = paths[areas.index(Counter(areas).most_common(1)[0][0])][0]
    figure = Figure(figsize=(10, 7), layout="constrained")
    axes = figure.subplots()

    def draw(path: list[list[float]], **style: Any) -> Any:
        points = np.array([offset_m((origin[0], origin[1]), (lat, lon)) for lat, lon in path])
        if not path or np.hypot(*points[0]) > MAP_REACH_M:
            return None
        axes.plot(*points.T / 1000, **style)
        return points[-1] / 1000

    for name, own in results.map_paths.items():
        for path in own:
            draw(path, color=BIN_COLOURS[name], linewidth=1.2)
    for colour, listed in examples[::-1]:
        for rank, each in enumerate(listed, 1):
            if (end := draw(each.path, color=colour, linewidth=2.2)) is not None:
                box = {"boxstyle": "circle,pad=0.15", "color": colour}
                axes.annotate(str(rank), end, color="white", fontsize=8, ha="center", bbox=box)
    key = {title: BIN_COLOURS[name] for name, title in bin_titles(results).items()}
    key |= {"Most deviant": MOST, "Least deviant": LEAST}
    lines = [Line2D([], [], color=colour, linewidth=2) for colour in key.values()]
    figure.legend(lines, list(key), loc="outside lower center", ncols=5)
    axes.set(xlabel=f"km east of {origin[1]:.4f}°", ylabel=f"km north of {origin[0]:.4f}°")
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def plot_over_time(examples: Sequence[tuple[str, Example]], actions: Sequence[str]) -> Figure:
    """Figure 16: a column for each trajectory, under its title."""
    figure = Figure(figsize=(11, 0.9 + 1.8 * len(actions)), layout="constrained")
    grid = figure.subplots(len(actions), len(examples), sharex="col", sharey="row", squeeze=False)
    for column, (title, each) in zip(grid.T, examples, strict=True):
        for axes, action in zip(column, actions, strict=True):
            time_s = JUDGE_STEP_S * np.arange(1, len(each.actual[action]) + 1)
            axes.plot(time_s, each.actual[action], ".-", color="#1c2226", ms=2, linewidth=1)
            axes.plot(time_s, each.recommended[action], color=MOST, linewidth=1.2)
            axes.grid(alpha=0.3)
        column[0].set_title(title, fontsize=10)
        column[-1].set_xlabel("Time, s")
    for axes, action in zip(grid[:, 0], actions, strict=True):
        axes.set_ylabel(LABELS[action])
    figure.legend(grid[0, 0].lines, ["Actual", "Recommended"], loc="outside lower center", ncols=2)
    return figure


def _node(axes: Axes, at: tuple[float, int], text: str, parent: tuple[float, int] | None) -> None:
    if parent:
        axes.plot(*zip(at, parent, strict=True), color="#79858c", linewidth=1)
    box = {"boxstyle": "round", "facecolor": "#f1f4f6", "edgecolor": "#79858c"}
    axes.text(*at, text, ha="center", va="center", fontsize=9, bbox=box)


def _box(axes: Axes, cluster: Cluster, action: str, place: float) -> None:
    if box := cluster.boxes.get(action):
        axes.bxp(
            [
                {
                    "whislo": box.low,
                    "q1": box.q1,
                    "med": box.median,
                    "q3": box.q3,
                    "whishi": box.high,
                }
            ],
            [place],
            widths=0.4,
            showfliers=False,
            manage_ticks=False,
            patch_artist=True,
            boxprops={"facecolor": CLUSTER_COLOURS[cluster.name[-1]]},
            medianprops={"color": "black"},
        )
