"""The scorecard as Markdown."""

from collections.abc import Iterator, Sequence

from fleet_app.markdown_table import markdown_table
from fleet_app.scorecard.drives import VIEW_TITLES
from fleet_app.scorecard.measures import Estimate
from fleet_app.scorecard.results import Results, View
from fleet_app.scorecard.scenarios.outcomes import describe
from fleet_app.scorecard.scenarios.sensors import SENSORS
from fleet_app.scorecard.scenarios.trials import BRAKED, NHTSA, SILENT

DRIVES_KEY = (
    "Caught is in percent of the conflicts; the other columns are alerts per 100 km.\n"
    "Brackets hold 95% intervals, from a bootstrap over groups."
)
SCENARIO_SECTIONS = (
    ("NHTSA tests", "Trials warned in time, and the true TTC at the warning.", NHTSA),
    ("Silent cases", "Trials with no collision alert.", SILENT),
    (
        "Braking once warned",
        "Trials with no impact. In brackets: the mean impact speed over the Euro NCAP grids,\n"
        "and the weighted share for the real lead profiles. {cells} cells at 50% overlap are\n"
        "out of one beam's coverage, and are not run.",
        BRAKED,
    ),
)
VERDICTS = {True: "met", False: "not met", None: "not measured"}


def markdown(results: Results) -> str:
    blocks = ["# Collision-warning scorecard", *results.notes]
    if results.views:
        blocks.append(DRIVES_KEY)
        for name, view in results.views.items():
            blocks += [f"## {VIEW_TITLES[name]}", _table(_view_rows(results, view))]
        blocks += ["## Sounds of all kinds", _table(_sound_rows(results.views["recorded"]))]
    for title, key, families in SCENARIO_SECTIONS:
        blocks += [f"## {title}", key.format(cells=len(results.out_of_coverage))]
        blocks.append(_table(_scenario_rows(results, families)))
    blocks.append(f"The scenarios' seed is {results.seed}.")
    return "\n\n".join(blocks) + "\n"


def _view_rows(results: Results, view: View) -> Iterator[list[str]]:
    datasets = list(next(iter(view.algorithms.values())).ordinary_by_dataset)
    yield ["Algorithm", "Caught", "Ordinary", "Lead-up", *datasets]
    for name, measures in view.algorithms.items():
        yield [
            name,
            _interval(measures.caught_percent, 0),
            _interval(measures.ordinary_per_100_km, 1),
            _interval(measures.lead_up_per_100_km, 0),
            *(_interval(estimate, 1) for estimate in measures.ordinary_by_dataset.values()),
        ]
        if target := results.targets.get(name):
            yield [
                f"  target: {VERDICTS[view.targets_met[name]]}",
                f"{target.caught_percent:.0f} or more",
                f"{target.ordinary_per_100_km:.1f} or less",
                f"{target.lead_up_per_100_km:.0f} or less",
                *[""] * len(datasets),
            ]


def _sound_rows(view: View) -> Iterator[list[str]]:
    yield ["Algorithm", "Data set", "An hour", "In all"]
    for name, by_dataset in view.sounds.items():
        for dataset, sounds in by_dataset.items():
            kinds = ", ".join(f"{count} {kind}" for kind, count in sounds.by_kind.items())
            yield [name, dataset, _interval(sounds.per_hour, 1), kinds or "none"]


def _scenario_rows(results: Results, families: Sequence[str]) -> Iterator[list[str]]:
    ran = [f for f in families if any(f in tallies for tallies in results.scenarios.values())]
    yield ["Sensor", "Algorithm", *ran]
    for sensor in SENSORS:
        for name, tallies in results.scenarios.items():
            if ran[0] in tallies:
                yield [sensor, name, *(describe(f, tallies[f][sensor]) for f in ran)]


def _interval(estimate: Estimate | None, digits: int) -> str:
    if estimate is None:
        return "-"
    value = f"{estimate.value:.{digits}f}"
    if estimate.low is None or estimate.low == estimate.high:
        return value
    return f"{value} ({estimate.low:.{digits}f}-{estimate.high:.{digits}f})"


def _table(rows: Iterator[list[str]]) -> str:
    return markdown_table(next(rows), rows)
