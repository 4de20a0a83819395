"""The results for people: a page, and a few lines for the terminal."""

from pathlib import Path

from fleet_app.studies.page import percent, write_page
from fleet_app.studies.profiling.plots import SPLIT_NAMES, plot_learning, plot_scores
from fleet_app.studies.profiling.results import Results, Trial
from fleet_app.studies.results import REPORT_FILE, RESULTS_FILE

PAPER_BEST_S = 2


def write_report(results: Results, out: Path) -> None:
    shown = _headline_trial(results)
    fits = [fit for trial in results.trials for fit in trial.models.values()]
    epochs = [len(fit.learning.training_loss) for fit in fits if fit.learning]
    apart = [dataset.name for dataset in results.datasets if dataset.evaluation_only]
    has_apart = any(fit.evaluation_only for fit in shown.models.values())
    write_page(
        "profiling.html",
        out,
        results=results,
        paper={(entry.segment_s, entry.model): entry for entry in results.paper_table_6},
        split_names=SPLIT_NAMES,
        shown=shown,
        fits=len(epochs),
        unfinished_fits=epochs.count(results.plan.max_epochs),
        scored_apart=", ".join(apart) if has_apart else "",
        scores_plot=plot_scores(results),
        learning_plot=plot_learning(shown),
    )


def summary(results: Results, out: Path) -> str:
    segment_s = _headline_trial(results).segment_s
    lines = [f"{segment_s} s segments: test accuracy / F-measure (mean of both classes), in %"]
    for trial in results.trials:
        if trial.not_run:
            name = SPLIT_NAMES[trial.split]
            lines.append(f"  {name}, {trial.segment_s} s: not run, as {trial.not_run}")
        elif trial.segment_s == segment_s:
            scores = (
                f"{name} {percent(fit.test.accuracy)} / {percent(fit.test.macro.f_measure)}"
                for name, fit in trial.models.items()
            )
            lines.append(f"  {SPLIT_NAMES[trial.split]}: {', '.join(scores)}")
    return "\n".join([*lines, f"Wrote {out / RESULTS_FILE} and {out / REPORT_FILE}"])


def _headline_trial(results: Results) -> Trial:
    """The paper's choice of length, not our best: picking by test score would flatter us."""
    ran = (trial for trial in results.trials if trial.models)
    return min(ran, key=lambda t: (abs(t.segment_s - PAPER_BEST_S), t.split != "by_driver"))
