"""The results for people: a page, and a few lines for the terminal."""

from pathlib import Path

from fleet_app.studies.harsh_events import paper, plots
from fleet_app.studies.harsh_events.results import SPLIT_NAMES, Results
from fleet_app.studies.page import percent, write_page
from fleet_app.studies.results import REPORT_FILE, RESULTS_FILE


def write_report(results: Results, out: Path) -> None:
    write_page(
        "harsh_events.html",
        out,
        results=results,
        titles=paper.TITLES,
        measures=paper.MEASURES,
        split_names=SPLIT_NAMES,
        plots=plots,
    )


def summary(results: Results, out: Path) -> str:
    lines = []
    for name, target in results.targets.items():
        if clusters := target.clusters:
            lines.append(
                f"{paper.TITLES[name]}: dangerous above {clusters.threshold_per_100km:.2f} per "
                f"100 km ({clusters.dangerous_trips:,} of {clusters.trips:,} trips)"
            )
        if trial := target.headline:
            fits = trial.models | trial.baselines
            aucs = ", ".join(f"{model} {percent(fit.test.auc)}" for model, fit in fits.items())
            lines.append(f"  Predictors: {', '.join(trial.predictors)}")
            lines.append(f"  AUC in %, {SPLIT_NAMES[trial.split]}: {aucs}")
    lines += [f"Note: {notice}" for notice in results.notices]
    return "\n".join([*lines, f"Wrote {out / RESULTS_FILE} and {out / REPORT_FILE}"])
