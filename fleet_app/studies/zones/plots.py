"""Scores (the paper's Figures 4 and 5), confusion matrices (its Figure 3), LIME and learning."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from edge_app.core.zones import ZONE_NAMES
from fleet_app.studies.colours import BLUE, ORANGE
from fleet_app.studies.zones.paper import PREDICTORS
from fleet_app.studies.zones.results import BASELINE, HYBRIDS, Results, Trial

SPLIT_NAMES = {"random": "random split", "by_driver": "split by driver", "by_trip": "split by trip"}
SPLIT_COLOURS = ("#9db8cc", "#0b4f7c")
ZONE_COLOURS = dict(zip(ZONE_NAMES, (BLUE, ORANGE, "#b2182b"), strict=True))
ZONE_TICKS = ("Normal", "Dangerous", "Avoidable")


def splits_run(results: Results) -> dict[str, Trial]:
    return {SPLIT_NAMES[name]: trial for name, trial in results.splits.items() if trial.models}


def plot_scores(results: Results) -> Figure:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = figure.subplots(1, 4, sharex=True, sharey=True)
    splits = splits_run(results)
    height = 0.8 / len(splits)
    for index, (name, trial) in enumerate(splits.items()):
        tests = [fit.test for fit in trial.models.values()]
        scores = [(t.accuracy, t.macro.precision, t.macro.recall, t.macro.f_measure) for t in tests]
        places = np.arange(len(tests)) - 0.4 + (index + 0.5) * height
        for axes, values in zip(panels, np.array(scores, float).T, strict=True):
            axes.barh(places, values, height, color=SPLIT_COLOURS[index], label=name)
    names = list(results.splits["random"].models)
    for axes, title in zip(panels, ("Accuracy", "Precision", "Recall", "F1"), strict=True):
        axes.set(title=title, xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), axisbelow=True)
        axes.set_yticks(range(len(names)), names)
        axes.set_xticks([0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", color="#dddddd")
        for last in (len(HYBRIDS), names.index(BASELINE)):
            axes.axhline(last - 0.5, color="#888888", linewidth=0.6)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def plot_confusion(results: Results) -> Figure:
    splits = splits_run(results)
    figure = Figure(figsize=(10, 2.7 * len(splits)), layout="constrained")
    grid = figure.subplots(len(splits), len(HYBRIDS), sharey=True, squeeze=False)
    for row, (split, trial) in zip(grid, splits.items(), strict=True):
        for axes, name in zip(row, HYBRIDS, strict=True):
            counts = np.array(trial.models[name].test.confusion)
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            axes.pcolormesh(range(3), range(3), shares, cmap="Blues", vmin=0, vmax=1)
            for (actual, predicted), count in np.ndenumerate(counts):
                colour = "white" if shares[actual, predicted] > 0.55 else "black"
                axes.text(predicted, actual, f"{count:,}", ha="center", va="center", color=colour)
            axes.set(title=f"{name}, {split}", xlabel="Predicted", ylim=(2.5, -0.5))
            axes.set_xticks(range(3), ZONE_TICKS)
            axes.set_yticks(range(3), ZONE_TICKS)
        row[0].set_ylabel("Actual")
    return figure


def plot_lime(results: Results) -> Figure:
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    panels = figure.subplots(1, len(HYBRIDS), sharey=True)
    places = np.arange(len(results.predictors))
    for axes, name in zip(panels, HYBRIDS, strict=True):
        lime = results.splits[results.main_split].models[name].lime
        assert lime
        for zone, explanation in lime.by_zone.items():
            offset = 0.27 * (ZONE_NAMES.index(zone) - 1)
            weights = list(explanation.mean_weight.values())
            axes.barh(places + offset, weights, 0.27, color=ZONE_COLOURS[zone], label=zone)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(title=name, xlabel="Mean weight", ylim=(len(places) - 0.5, -0.5))
        axes.set_yticks(places, [PREDICTORS[predictor] for predictor in results.predictors])
        axes.locator_params(axis="x", nbins=4)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def plot_learning(results: Results) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    panels = figure.subplots(1, len(HYBRIDS), sharey=True)
    for axes, name in zip(panels, HYBRIDS, strict=True):
        for colour, (split, trial) in zip(SPLIT_COLOURS, splits_run(results).items(), strict=False):
            learning = trial.models[name].learning
            assert learning
            axes.plot(learning.epochs, learning.validation_loss, color=colour, label=split)
            axes.plot(learning.kept_epoch, min(learning.validation_loss), "o", color=colour)
        axes.set(title=name, xlabel="Epoch")
    panels[0].set_ylabel("Validation loss")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
