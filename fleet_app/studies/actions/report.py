"""The results for people: a page, and a few lines for the terminal."""

from math import isnan
from pathlib import Path

from fleet_app.studies.actions import plots
from fleet_app.studies.actions.results import JUDGE, JUDGE_STEP_S, NO_CHANGE, USUAL, Results
from fleet_app.studies.page import write_page
from fleet_app.studies.results import REPORT_FILE, RESULTS_FILE

PLOTTED = 2


def write_report(results: Results, out: Path) -> None:
    examples = [
        (f"{title} {rank} ({each.verdict.cluster or 'no cluster'})", each)
        for title, listed in (
            ("Most deviant", results.most_deviant),
            ("Least deviant", results.least_deviant),
        )
        for rank, each in enumerate(listed[:PLOTTED], 1)
    ]
    write_page(
        "actions.html",
        out,
        results=results,
        number=_number,
        labels=plots.LABELS,
        judge=JUDGE,
        baselines=(NO_CHANGE, USUAL),
        shown=next(trial for trial in results.trials if trial.step_s == JUDGE_STEP_S),
        fits=[fit for trial in results.trials for fit in trial.fits],
        months=sorted({month for cluster in results.clusters for month in cluster.by_month}),
        tree_plot=plots.plot_tree(results) if results.clusters else None,
        scatter_plot=plots.plot_scatter(results) if results.clusters else None,
        map_plot=plots.plot_map(results),
        time_plot=plots.plot_over_time(examples, results.actions) if examples else None,
    )


def summary(results: Results, out: Path) -> str:
    lines = [
        f"{len(results.trajectories):,} trajectories in {len(results.clusters)} clusters. "
        "Exact / acceptable test accuracy, in %"
    ]
    for trial in results.trials:
        scores = ", ".join(
            f"{name} {_number(100 * each.overall.exact, 1)} / "
            f"{_number(100 * each.overall.acceptable, 1)}"
            for name, each in trial.models.items()
        )
        lines.append(f"  {trial.step_s:g} s: {scores or f'not run, as {trial.not_run}'}")
    for each in results.most_deviant[:1]:
        lines.append(f"Most deviant: {each.verdict.trajectory!r}")
    wrote = f"Wrote {out / RESULTS_FILE} and {out / REPORT_FILE}"
    return "\n".join([*lines, *results.omissions, wrote])


def _number(value: float | None, decimals: int = 2) -> str:
    return "n/a" if value is None or isnan(value) else f"{value:z,.{decimals}f}"
