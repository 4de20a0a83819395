"""Scores by segment length (the paper's Table 6), and learning curves (its Figures 7 to 9)."""

from math import nan

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fleet_app.studies.colours import BLUE, GREEN, VERMILION
from fleet_app.studies.profiling.results import BASELINE, NETWORKS, Fit, Results, SplitName, Trial

SPLIT_NAMES: dict[SplitName, str] = {"stratified": "stratified", "by_driver": "by driver"}
COLOURS = {"DNN": BLUE, "RNN": VERMILION, "CNN": GREEN, BASELINE: "#666666"}
MEASURES = {"accuracy": "Test accuracy", "f_measure": "F-measure, mean of both classes"}


def plot_scores(results: Results) -> Figure:
    figure = Figure(figsize=(10, 7), layout="constrained")
    grid = figure.subplots(len(MEASURES), len(SPLIT_NAMES), sharex=True, sharey="row")
    for row, (measure, title) in zip(grid, MEASURES.items(), strict=True):
        for axes, split in zip(row, SPLIT_NAMES, strict=True):
            _draw_scores(axes, results, split, measure)
        row[0].set_ylabel(title)
    for top, bottom, name in zip(grid[0], grid[-1], SPLIT_NAMES.values(), strict=True):
        top.set_title(name.capitalize())
        bottom.set_xlabel("Segment length, s")
    figure.legend(*grid[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def plot_learning(trial: Trial) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    panels = figure.subplots(1, len(NETWORKS), sharey=True)
    for axes, name in zip(panels, NETWORKS, strict=True):
        if learning := trial.models[name].learning:
            epochs = range(1, len(learning.training_loss) + 1)
            axes.plot(epochs, learning.training_loss, color="#999999", label="training")
            axes.plot(epochs, learning.validation_loss, color=COLOURS[name], label="validation")
            axes.axvline(learning.best_epoch, color="black", linestyle=":", label="kept")
            axes.set(title=name, xlabel="Epoch")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            axes.legend()
    panels[0].set(ylabel="Cross-entropy", ylim=(0, None))
    return figure


def _draw_scores(axes: Axes, results: Results, split: SplitName, measure: str) -> None:
    trials = [trial for trial in results.trials if trial.split == split]
    lengths_s = [trial.segment_s for trial in trials]
    for name, colour in COLOURS.items():
        ours = [_measure(trial.models.get(name), measure) for trial in trials]
        axes.plot(lengths_s, ours, "o-", color=colour, markersize=4, label=name)
        if theirs := [entry for entry in results.paper_table_6 if entry.model == name]:
            axes.plot(
                [entry.segment_s for entry in theirs],
                [getattr(entry, measure) for entry in theirs],
                "--",
                color=colour,
                linewidth=1,
                label=f"{name}, paper (stratified)",
            )
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)


def _measure(fit: Fit | None, measure: str) -> float:
    """NaN leaves a hole in the line."""
    if fit is None:
        return nan
    value = fit.test.accuracy if measure == "accuracy" else fit.test.macro.f_measure
    return nan if value is None else value
