"""The paper's kinds of plot, and a map of a fleet's squares."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from fleet_app.pages.charts import BLUE, GREEN, GREY, PURPLE, RED
from fleet_app.studies.cluster_scores import NOISE
from fleet_app.studies.locations.experiment import Clustered
from fleet_app.studies.locations.features import Vehicles
from fleet_app.studies.locations.naming import STYLES
from fleet_app.studies.locations.projection import KEPT_VARIANCE
from fleet_app.studies.locations.results import CHOSEN, METHODS, Dataset, Places

COLOURS = dict(zip(STYLES, (GREEN, BLUE, RED), strict=True))
MOST_DOTS = 3000
NUMBERED_PLACES = 10


def components(dataset: Dataset) -> Figure:
    figure = Figure((10, 4.4), layout="constrained")
    variance, circle = figure.subplots(1, 2)
    shares = 100 * np.array(dataset.projection.variance_shares)
    numbers = np.arange(1, len(shares) + 1)
    kept = numbers <= len(dataset.projection.components)
    variance.bar(numbers, shares, color=np.where(kept, BLUE, GREY).tolist())
    variance.plot(numbers, shares.cumsum(), "o-", color="black")
    variance.axhline(100 * KEPT_VARIANCE, color=RED, linestyle="--")
    variance.set(xticks=numbers, xlabel="Component (blue: kept)", ylabel="Variance explained, %")
    circle.add_patch(Circle((0, 0), 1, fill=False, color=GREY))
    for name, (x, y, *_) in zip(dataset.projection.features, dataset.loadings, strict=True):
        circle.plot([0, x], [0, y], "o-", markevery=[1], label=feature_label(name))
    circle.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect=1, xlabel="PC1", ylabel="PC2")
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure


def feature_label(name: str) -> str:
    return " ".join(name.split("_")[:-1])


def curves(dataset: Dataset) -> Figure:
    figure = Figure((10, 2.8), layout="constrained")
    elbow, distances = figure.subplots(1, 2)
    elbow.plot(range(1, len(dataset.elbow_sse) + 1), dataset.elbow_sse, "o-", color=BLUE)
    elbow.axvline(dataset.elbow_k, color=RED, linestyle="--")
    elbow.set(title=f"Elbow, at {dataset.elbow_k}", xlabel="Clusters", ylabel="Sum of squares")
    settings = dataset.fits["dbscan"].settings
    distances.plot(np.linspace(0, 100, len(dataset.k_distances)), dataset.k_distances, color=BLUE)
    distances.axhline(settings["epsilon"], color=RED, linestyle="--")
    distances.set(
        title=f"K-distance, k = {settings['min_points']:.0f}: epsilon {settings['epsilon']:.2f}",
        xlabel="Points, %",
        ylabel="Distance",
    )
    return figure


def by_method(dataset: Dataset, clustered: Clustered) -> Figure:
    every = np.arange(len(clustered.points))
    panels = [(title, method, every) for method, title in METHODS.items()]
    return _scatters(dataset, clustered, panels)


def by_class(dataset: Dataset, clustered: Clustered) -> Figure:
    panels = [
        (name.capitalize(), CHOSEN, np.flatnonzero(clustered.classes == name))
        for name in np.unique(clustered.classes).tolist()
    ]
    return _scatters(dataset, clustered, panels)


def _scatters(
    dataset: Dataset, clustered: Clustered, panels: list[tuple[str, str, np.ndarray]]
) -> Figure:
    figure = Figure((10, 3.2 if len(panels) > 1 else 4.4), dpi=130, layout="constrained")
    row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    legend = {}
    for axes, (title, method, rows) in zip(row, panels, strict=True):
        rows = rows[:: 1 + len(rows) // MOST_DOTS]
        keys = {NOISE: ("noise", "black")} | {
            cluster.label: (cluster.style, COLOURS[cluster.style])
            if cluster.style
            else (("unnamed, largest", GREY) if place == 0 else ("unnamed, others", PURPLE))
            for place, cluster in enumerate(dataset.fits[method].clusters)
        }
        for label, (name, colour) in keys.items():
            x, y = clustered.points[rows[clustered.labels[method][rows] == label], :2].T
            if len(x):
                legend[name] = axes.scatter(x, y, 7, colour, alpha=0.6, lw=0, rasterized=True)
        axes.set(title=title, xlabel="PC1")
    row[0].set_ylabel("PC2")
    look = {"ncols": len(legend), "frameon": False, "markerscale": 2.5}
    figure.legend(legend.values(), legend, loc="outside lower center", **look)
    return figure


def squares(places: Places, passes: Vehicles) -> Figure:
    """Each square at the mean of its passes, none of which is near a trip's end or stay."""
    figure = Figure((10, 6), dpi=130, layout="constrained")
    axes: Axes = figure.subplots()
    _, square, counts = np.unique(passes.names["cell"], return_inverse=True, return_counts=True)
    x, y = (np.bincount(square, passes.names[n]) / counts for n in ("longitude", "latitude"))
    axes.scatter(x, y, 4 + 60 * counts / counts.max(), "#b9c1c9", lw=0, rasterized=True)
    for number, place in reversed(list(enumerate(places.ranking[:NUMBERED_PLACES], 1))):
        disc = {"boxstyle": "circle", "color": RED if place.is_hot else "#5d6873"}
        look = {"ha": "center", "va": "center", "color": "white", "bbox": disc}
        axes.annotate(str(number), (place.longitude, place.latitude), **look)  # type: ignore[arg-type]
    axes.set_aspect(1 / np.cos(np.radians(y.mean())), adjustable="datalim")
    axes.ticklabel_format(useOffset=False)
    axes.set(xlabel="Longitude", ylabel="Latitude")
    return figure
