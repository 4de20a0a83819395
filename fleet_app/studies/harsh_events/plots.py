"""The clusters (the paper's Figures 2 and 3), importance (4, 5), scores (6, 8) and ROC (7, 9)."""

from math import nan

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from fleet_app.studies.colours import BLUE, GREEN, ORANGE, PINK, VERMILION
from fleet_app.studies.harsh_events.paper import MEASURES, TITLES
from fleet_app.studies.harsh_events.results import Clusters, Trial
from fleet_app.studies.harsh_events.trial import LENGTH_ALONE

GREY = "#999999"
COLOURS = {"RF": BLUE, "GB": VERMILION, "XGBoost": GREEN, "MLP": PINK, "kNN": ORANGE}
MEASURE_NAMES = ("Accuracy", "Precision", "Recall", "False\nalarms", "F1", "AUC")


def plot_clusters(name: str, clusters: Clusters, paper_threshold: float) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    axes, threshold = figure.subplots(), clusters.threshold_per_100km
    edges, trips = np.array(clusters.histogram_edges_per_100km), clusters.histogram_trips
    for cut, colour, label in (
        (np.inf, VERMILION, "Dangerous"),
        (threshold, BLUE, "Not dangerous"),
    ):
        axes.stairs(trips, np.minimum(edges, cut), fill=True, color=colour, label=label)
    axes.axvline(threshold, color="black", label=f"Threshold, {threshold:.2f}")
    axes.axvline(paper_threshold, color="black", linestyle=":", label="The paper's")
    on_axis = axes.get_xaxis_transform()
    centroids = clusters.centroids_per_100km
    axes.plot(centroids, (0.96, 0.96), "kv", transform=on_axis, label="Centroids")
    axes.set(xlabel=f"{TITLES[name]} per 100 km", ylabel="Trips", yscale="log")
    axes.set_ylim(0.5, 3 * max(trips))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.minorticks_off()
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def plot_importance(trial: Trial) -> Figure:
    figure = Figure(figsize=(10, 0.9 + 0.22 * len(trial.importance)), layout="constrained")
    axes = figure.subplots()
    colours = [BLUE if name in trial.predictors else GREY for name in trial.importance]
    bars = axes.barh(
        list(trial.importance), [100 * fall for fall in trial.importance.values()], color=colours
    )
    axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=8)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.margins(x=0.08, y=0.02)
    axes.invert_yaxis()
    axes.set_xlabel("Points of balanced accuracy lost when it is shuffled; blue ones are used")
    return figure


def plot_models(trial: Trial) -> Figure:
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    bars, curves = figure.subplots(1, 2, width_ratios=(3, 2))
    places = np.arange(len(MEASURES))
    for index, (name, fit) in enumerate(trial.models.items()):
        scores = [getattr(fit.test, measure) for measure in MEASURES]
        heights = [nan if score is None else score for score in scores]
        bars.bar(places + 0.16 * (index - 2), heights, 0.16, color=COLOURS[name])
        curves.plot(*zip(*fit.test.roc, strict=True), color=COLOURS[name], label=name)
    if alone := trial.baselines.get(LENGTH_ALONE):
        curves.plot(*zip(*alone.test.roc, strict=True), "k--", linewidth=1, label=LENGTH_ALONE)
    curves.plot((0, 1), (0, 1), ":", color=GREY, label="Chance")
    bars.set_xticks(places, MEASURE_NAMES)
    bars.set(ylim=(0, 1), title="Mean of both classes")
    curves.set(xlabel="False-alarm rate", ylabel="Recall", title="ROC, dangerous class")
    for axis in (bars.yaxis, curves.xaxis, curves.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=7, frameon=False)
    return figure
