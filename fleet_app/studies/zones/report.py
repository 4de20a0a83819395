"""report.html, and the summary for the terminal."""

from pathlib import Path

import numpy as np

from edge_app.core.zones import ZONE_NAMES
from fleet_app.studies.page import percent, write_page
from fleet_app.studies.results import REPORT_FILE, RESULTS_FILE
from fleet_app.studies.saved_model import FOLDER
from fleet_app.studies.zones import plots
from fleet_app.studies.zones.paper import HEADWAY, PREDICTORS
from fleet_app.studies.zones.results import BASELINE, HYBRIDS, SAVED, Results

FEW_TEST_INTERVALS = 30
UNLIKE_SHARE = 0.15


def write_report(results: Results, out: Path) -> None:
    write_page(
        "zones.html",
        out,
        results=results,
        cautions=cautions(results),
        split_names=plots.SPLIT_NAMES,
        splits_run=plots.splits_run(results),
        zone_names=ZONE_NAMES,
        predictor_names=PREDICTORS,
        headway=HEADWAY,
        hybrids=HYBRIDS,
        saved=SAVED,
        baseline=BASELINE,
        scores_plot=plots.plot_scores(results),
        confusion_plot=plots.plot_confusion(results),
        lime_plot=plots.plot_lime(results),
        learning_plot=plots.plot_learning(results),
    )


def cautions(results: Results) -> list[str]:
    found = ["A quick run: do not quote its figures."] if results.plan.quick else []
    found += [f"{name} is not used: {why}." for name, why in results.predictors_omitted.items()]
    for split, trial in results.splits.items():
        name = plots.SPLIT_NAMES[split]
        if trial.not_run:
            found.append(f"The {name} was not run: {trial.not_run}.")
            continue
        found += [
            f"The {name} tests {count} {zone} intervals: too few to judge that zone."
            for zone, count in zip(ZONE_NAMES, trial.intervals["test"], strict=True)
            if count < FEW_TEST_INTERVALS
        ]
        shares = {part: np.divide(counts, sum(counts)) for part, counts in trial.intervals.items()}
        train, test = shares["train"], shares["test"]
        zone = int(np.abs(train - test).argmax())
        if abs(train[zone] - test[zone]) > UNLIKE_SHARE:
            found.append(
                f"The {name} is uneven: {ZONE_NAMES[zone]} is {train[zone]:.0%} of training and "
                f"{test[zone]:.0%} of the test. Another seed may give very different scores."
            )
    return found


def summary(results: Results, out: Path) -> str:
    columns = plots.splits_run(results)
    if results.sequences.models:
        columns["sequences"] = results.sequences
    lines = [
        f"{results.intervals:,} intervals: test accuracy / F1 (mean of the zones), in %",
        " " * 14 + "".join(f"{name:>17}" for name in columns),
    ]
    for name in results.splits["random"].models:
        tests = (trial.models[name].test for trial in columns.values() if name in trial.models)
        cells = (f"{percent(test.accuracy)} / {percent(test.macro.f_measure)}" for test in tests)
        lines.append(f"  {name:<12}" + "".join(f"{cell:>17}" for cell in cells))
    wrote = f"Wrote {out / RESULTS_FILE}, {out / REPORT_FILE} and {out / FOLDER}"
    return "\n".join([*lines, *cautions(results), *results.notes, wrote])
